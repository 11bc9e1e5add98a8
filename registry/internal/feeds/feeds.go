// Package feeds answers the sync feed, for subscriptions and for each agent's own skills.
//
// A feed is the union of a few of the store's audiences. Their changes only say which skills to
// look at; what a page says of each is its state in the page's snapshot. So paging by version
// needs no session, and any replica can serve the next page.
package feeds

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"golang.org/x/sync/semaphore"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	pageChanges = 1000
	pageBytes   = 4 << 20
	// inFlightBytes bounds the pages being sent, for when a whole fleet fetches a large skill at once.
	inFlightBytes = 4 * feed.MaxSkillBytes
)

// Whole is the version to start after for the whole subscription.
const Whole = -1

// Service is safe for concurrent use.
type Service struct {
	db     *store.DB
	memory *semaphore.Weighted
}

// New returns the feeds of a database.
func New(db *store.DB) *Service {
	return &Service{db: db, memory: semaphore.NewWeighted(inFlightBytes)}
}

// Own returns the id of the subscription that holds what an agent can see.
func Own(agent store.Agent) string { return agent.ID }

// Page returns what changed after a version, for a caller who was just authenticated.
// The page counts against the memory bound until ctx ends, which the caller must see to.
func (s *Service) Page(
	ctx context.Context, c *store.Caller, subscription string, since int64,
) (page *feed.Page, err error) {
	if since >= c.Workspace.Version {
		err = s.db.Query(ctx, c.Workspace.ID, func(tx *store.Tx) error {
			audiences, err := audiencesOf(tx, c.Agent, subscription)
			if err != nil {
				return err
			}
			page = emptyPage(audiences, c.Workspace.Version)
			return stamp(tx, page, c.Workspace, since)
		})
		return page, err
	}
	// A first try finds out how much memory a large page needs. It then waits for that much
	// while it holds neither a connection nor other memory.
	for reserved := int64(pageBytes); ; {
		if err := s.memory.Acquire(ctx, reserved); err != nil {
			return nil, err
		}
		var p *plan
		err = s.db.Read(ctx, c.Workspace.ID, func(tx *store.Tx) error {
			p, err = planPage(tx, c, subscription, since)
			if err != nil || p.bytes > reserved {
				return err
			}
			if err := stamp(tx, p.page, p.workspace, since); err != nil {
				return err
			}
			return p.fill(tx)
		})
		if err == nil && p.bytes <= reserved {
			s.memory.Release(reserved - p.bytes)
			context.AfterFunc(ctx, func() { s.memory.Release(p.bytes) })
			return p.page, nil
		}
		s.memory.Release(reserved)
		if err != nil {
			return nil, err
		}
		reserved = p.bytes
	}
}

// audiencesOf returns none if the agent is not entitled, or is no agent.
func audiencesOf(tx *store.Tx, agent store.Agent, subscription string) ([]store.Audience, error) {
	if agent.ID == "" {
		return nil, nil
	}
	if subscription == Own(agent) {
		return []store.Audience{store.Everyone, store.Audience(agent.OwnerID), store.Audience(agent.ID)}, nil
	}
	if entitled, err := tx.Entitled(subscription, agent); !entitled {
		return nil, err
	}
	return []store.Audience{store.Subscribers(subscription)}, nil
}

func emptyPage(audiences []store.Audience, version int64) *feed.Page {
	page := &feed.Page{RemovedIDs: []string{}, Skills: []feed.Skill{}}
	if len(audiences) > 0 {
		page.Active, page.LatestVersion = true, version
	}
	return page
}

// stamp sets the page's stamps. It costs an unchanged poll no query.
func stamp(tx *store.Tx, page *feed.Page, w store.Workspace, since int64) (err error) {
	stampOf := func(version int64) (string, error) {
		if version == w.Version {
			return w.Stamp, nil
		}
		return tx.Stamp(version)
	}
	if !page.Active {
		return nil
	}
	if page.SinceStamp, err = stampOf(since); err != nil {
		return err
	}
	page.LatestStamp, err = stampOf(page.LatestVersion)
	return err
}

// plan is a page without its files, and the size that they will have.
type plan struct {
	page      *feed.Page
	bytes     int64
	workspace store.Workspace
}

func planPage(tx *store.Tx, c *store.Caller, subscription string, since int64) (*plan, error) {
	// The owner and the version must come from the same snapshot as the changes.
	c, err := tx.Refresh(c)
	if err != nil {
		return nil, err
	}
	audiences, err := audiencesOf(tx, c.Agent, subscription)
	if err != nil {
		return nil, err
	}
	changes, more, err := changesOf(tx, audiences, since)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(changes))
	for i, change := range changes {
		ids[i] = change.SkillID
	}
	current, err := tx.SkillsByID(ids)
	if err != nil {
		return nil, err
	}

	p := &plan{page: emptyPage(audiences, c.Workspace.Version), workspace: c.Workspace}
	seen := make(map[string]bool, len(ids))
	for i, id := range ids {
		switch s := current[id]; {
		case seen[id]:
		case !isMember(s, audiences):
			p.page.RemovedIDs = append(p.page.RemovedIDs, id)
		case p.bytes > 0 && p.bytes+weight(s) > pageBytes:
			p.page.HasMore, p.page.LatestVersion = true, changes[i-1].Version
			return p, nil
		default:
			p.page.Skills = append(p.page.Skills, describe(s, c.Workspace, subscription))
			p.bytes += weight(s)
		}
		seen[id] = true
	}
	if more {
		p.page.HasMore, p.page.LatestVersion = true, changes[len(changes)-1].Version
	}
	return p, nil
}

// changesOf merges the audiences' oldest changes. Each is read one past the page's length, so none
// can have an unread change that is older than the page's last.
func changesOf(tx *store.Tx, audiences []store.Audience, since int64) (changes []store.Change, more bool, err error) {
	for _, audience := range audiences {
		found, err := tx.Changes(audience, since, pageChanges+1, since == Whole)
		if err != nil {
			return nil, false, err
		}
		changes = append(changes, found...)
	}
	slices.SortFunc(changes, func(a, b store.Change) int { return cmp.Compare(a.Version, b.Version) })
	changes = slices.Compact(changes)
	return changes[:min(len(changes), pageChanges)], len(changes) > pageChanges, nil
}

// isMember is false for a nil skill, which was deleted.
func isMember(s *store.Skill, audiences []store.Audience) bool {
	return slices.ContainsFunc(s.Audiences(), func(a store.Audience) bool { return slices.Contains(audiences, a) })
}

func weight(s *store.Skill) int64 { return s.Size + int64(len(s.Steps)+len(s.Parameters)) }

func describe(s *store.Skill, w store.Workspace, subscription string) feed.Skill {
	return feed.Skill{
		ID: s.ID, Name: s.Name, Description: s.Description, Kind: string(s.Kind()), Tags: append([]string{}, s.Tags...),
		Version: strconv.FormatInt(s.Revision, 10), Source: cmp.Or(s.Source, w.Name), UpdatedAt: s.UpdatedAt,
		Precedence: precedence(s, subscription), Steps: s.Steps, Parameters: s.Parameters,
	}
}

// publishedElsewhere is above every place that a source can give, and below every time of creation.
const publishedElsewhere = 10_000_000

// precedence orders the namesakes of one feed. First come those that were published to the
// subscription, in their source's order; then other published ones; then the rest, oldest first.
func precedence(s *store.Skill, subscription string) int64 {
	switch {
	case s.Namespace == string(store.Subscribers(subscription)):
		return s.Precedence
	case s.IsPublished():
		return publishedElsewhere + s.Precedence
	}
	return s.CreatedAt.UnixMilli()
}

func (p *plan) fill(tx *store.Tx) error {
	ids := make([]string, len(p.page.Skills))
	for i, s := range p.page.Skills {
		ids[i] = s.ID
	}
	files, err := tx.Files(ids)
	for i := range p.page.Skills {
		s := &p.page.Skills[i]
		for _, f := range files[s.ID] {
			switch f.Path {
			case skills.MainFile:
				s.Content = string(f.Data)
			case skills.FlowFile:
			default:
				s.Files = append(s.Files, f)
			}
		}
	}
	return err
}
