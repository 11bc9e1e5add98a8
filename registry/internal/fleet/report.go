package fleet

import (
	"context"
	"slices"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// maxNamedSize keeps a spec and a name within what PostgreSQL can index.
const maxNamedSize = 2000

// Report stores an agent's report, once however often it comes. What it tells of skills that this
// registry neither gave nor named is dropped.
func (s *Service) Report(ctx context.Context, c *store.Caller, usage feed.Usage) error {
	agentID := c.Agent.ID
	if agentID == "" {
		return skills.Errorf(skills.CodeForbidden, "only an agent reports its usage")
	}
	s.noteVisit(agentID)
	return s.db.Note(ctx, c.Workspace.ID, func(tx *store.Tx) error {
		if isNew, err := tx.NoteReport(agentID, usage.Run, usage.Sequence); !isNew {
			return err
		}
		held, err := updateHoldings(tx, agentID, usage)
		if err != nil {
			return err
		}
		for _, load := range usage.Loads {
			if load.ID != "" {
				load.Spec, load.Name = "", ""
			} else if !held[skillKey{spec: load.Spec, name: load.Name}] {
				continue
			}
			if err := tx.AddLoad(agentID, load); err != nil {
				return err
			}
		}
		return nil
	})
}

// updateHoldings returns the named skills that the agent had before the report or has now.
func updateHoldings(tx *store.Tx, agentID string, usage feed.Usage) (map[skillKey]bool, error) {
	var named []feed.NamedSkill
	if slices.ContainsFunc(usage.Loads, func(load feed.Load) bool { return load.ID == "" }) {
		before, err := tx.SeenAgents(agentID)
		if err != nil || len(before) == 0 {
			return nil, err
		}
		named = before[0].Holdings.Named
	}
	if usage.Holdings != nil {
		now, err := withoutStrangers(tx, agentID, *usage.Holdings)
		if err != nil {
			return nil, err
		}
		if err := tx.SetHoldings(agentID, now); err != nil {
			return nil, err
		}
		named = append(named, now.Named...)
	}
	held := map[skillKey]bool{}
	for _, skill := range named {
		held[skillKey{spec: skill.Spec, name: skill.Name}] = true
	}
	return held, nil
}

// withoutStrangers drops the skills whose spec is not one of the agent's.
func withoutStrangers(tx *store.Tx, agentID string, holdings feed.Holdings) (feed.Holdings, error) {
	if len(holdings.Named) == 0 {
		return holdings, nil
	}
	specs, err := tx.Specs(agentID)
	holdings.Named = slices.DeleteFunc(slices.Clone(holdings.Named), func(skill feed.NamedSkill) bool {
		return !slices.Contains(specs, skill.Spec) || len(skill.Spec)+len(skill.Name) > maxNamedSize
	})
	return holdings, err
}
