package web

import (
	"net/http"
	"slices"

	"github.com/skilldriver/skilldriver/registry/internal/fleet"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

// usageOf covers every agent for an administrator, and for another human their own.
func usageOf(v *visit, tx *store.Tx, skillID string) (fleet.Usage, error) {
	filter := fleet.Filter{SkillID: skillID}
	if !v.Caller.Human.Administrator {
		filter.OwnerID = v.Caller.Human.ID
	}
	return fleet.UsageOf(tx, filter)
}

func (s *Site) readUsage(v *visit) (usage fleet.Usage, reviewer library.Human, err error) {
	err = s.read(v, func(tx *store.Tx, h library.Human) (err error) {
		reviewer = h
		usage, err = usageOf(v, tx, "")
		return err
	})
	return usage, reviewer, err
}

func (s *Site) usage(v *visit) error {
	usage, reviewer, err := s.readUsage(v)
	if err != nil {
		return err
	}
	visible, err := s.Lister.IDs(v.r.Context(), v.Caller.Workspace, reviewer.Sees)
	if err != nil {
		return err
	}
	err = s.read(v, func(_ *store.Tx, reviewer library.Human) error {
		deleted, err := reviewer.Deleted() // an agent may still have one
		for _, skill := range deleted {
			visible[skill.ID] = true
		}
		return err
	})
	if err != nil {
		return err
	}
	onlyUnused := v.Query("unused") != ""
	shown := slices.DeleteFunc(usage.Skills, func(u fleet.SkillUsage) bool {
		isHidden := u.ID != "" && !visible[u.ID]
		return isHidden || onlyUnused && u.Loads > 0
	})
	page, err := pageOf(v, shown)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "usage", "Usage", page)
}

func (s *Site) agents(v *visit) error {
	usage, _, err := s.readUsage(v)
	if err != nil {
		return err
	}
	page, err := pageOf(v, usage.Agents)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "agents", "Usage", page)
}

// holders is one skill's usage, with a page of the agents that have it.
type holders struct {
	Usage fleet.SkillUsage
	paged[fleet.Holder]
}

func readHolders(v *visit, tx *store.Tx, s *store.Skill) (h holders, err error) {
	usage, err := usageOf(v, tx, s.ID)
	if err != nil {
		return h, err
	}
	if len(usage.Skills) > 0 {
		h.Usage = usage.Skills[0]
	}
	h.paged, err = pageOf(v, h.Usage.Holders)
	return h, err
}
