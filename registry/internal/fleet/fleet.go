// Package fleet tells agents their global skills and the blocks, and keeps what they report.
package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	// visitDelay is how long visits gather before one write records them all.
	visitDelay   = time.Second
	visitTimeout = 10 * time.Second
)

// Service is safe for concurrent use.
type Service struct {
	db  *store.DB
	log *slog.Logger
	// stamps has the knownStamp of each agent that has asked.
	stamps sync.Map

	mu      sync.Mutex
	visited map[string]bool
	timer   *time.Timer // nil while nothing waits to be written
	writing sync.Mutex
}

// knownStamp is the stamp of an agent's steering for as long as the workspace has this stamp.
type knownStamp struct{ workspace, steering string }

// New returns the service of a database. Flush it before that is closed.
func New(db *store.DB, log *slog.Logger) *Service {
	return &Service{db: db, log: log, visited: map[string]bool{}}
}

// Steer notes that an agent was seen, and returns its steering unless it holds that already or has
// asked for none. While the workspace does not change, that costs no query.
func (s *Service) Steer(ctx context.Context, c *store.Caller, heldStamp string) (*feed.Steering, error) {
	if c.Agent.ID == "" {
		return nil, nil
	}
	s.noteVisit(c.Agent.ID)
	if known, _ := s.stamps.Load(c.Agent.ID); heldStamp == "" || known == (knownStamp{c.Workspace.Stamp, heldStamp}) {
		return nil, nil
	}
	steering := &feed.Steering{WantsUsage: true}
	err := s.db.Query(ctx, c.Workspace.ID, func(tx *store.Tx) error {
		blocks, err := tx.Blocks()
		if err != nil {
			return err
		}
		steering.Blocks = make([]feed.Block, len(blocks))
		for i, block := range blocks {
			steering.Blocks[i] = feed.Block{Pattern: block.Pattern, Reason: block.Reason}
		}
		steering.Specs, err = tx.Specs(c.Agent.ID)
		return err
	})
	if err != nil {
		return nil, err
	}
	content, _ := json.Marshal(steering) // it holds only texts
	steering.Stamp = fmt.Sprintf("%.16x", sha256.Sum256(content))
	s.stamps.Store(c.Agent.ID, knownStamp{c.Workspace.Stamp, steering.Stamp})
	if steering.Stamp == heldStamp {
		return nil, nil
	}
	return steering, nil
}

func (s *Service) noteVisit(agentID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.visited[agentID] = true
	if s.timer == nil {
		s.timer = time.AfterFunc(visitDelay, s.Flush)
	}
}

// Flush records the visits that have gathered. Those that it cannot write come again with the next polls.
func (s *Service) Flush() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	agentIDs := slices.Collect(maps.Keys(s.visited))
	clear(s.visited)
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	s.mu.Unlock()
	if len(agentIDs) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), visitTimeout)
	defer cancel()
	if err := s.db.Note(ctx, "", func(tx *store.Tx) error { return tx.NoteVisits(agentIDs, store.Now()) }); err != nil {
		s.log.Warn("it was not recorded when some agents were seen", "error", err)
	}
}

// BlockOf returns the first block that matches a skill's name, id or repo, or nil. Only an agent,
// which has the skill's files as they are served, can tell whether its digest is blocked.
func BlockOf(tx *store.Tx, skill *store.Skill) (*store.Block, error) {
	blocks, err := tx.Blocks()
	served := &skills.Skill{
		ID: string(skills.SourceCatalog) + ":" + skill.ID, Name: skill.Name,
		Origin: skills.Origin{Publisher: skill.Source},
	}
	hides := func(rule skills.Rule) bool { return rule.Hides(context.Background(), served) != "" }
	for _, block := range blocks {
		rules, _ := skills.BlockRules([]skills.Block{{Pattern: block.Pattern}}) // it was checked when it was added
		if slices.ContainsFunc(rules, hides) {
			return &block, nil
		}
	}
	return nil, err
}
