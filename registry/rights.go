package registry

import (
	"context"
	"strings"

	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Skills lists every skill of the workspace or, if one is named, of a subscription, by slug.
func (a *Admin) Skills(ctx context.Context, subscription string) ([]Skill, error) {
	return read(ctx, a, func(tx *store.Tx) ([]Skill, error) {
		if subscription == "" {
			return tx.SkillsOf(store.Everything)
		}
		if err := checkSubscription(tx, subscription); err != nil {
			return nil, err
		}
		return tx.SkillsOf(store.Subscribers(subscription))
	})
}

// SetSkill changes a skill's owner, its visibility or both. An empty value keeps the old one.
func (a *Admin) SetSkill(ctx context.Context, skill, owner string, visibility Visibility) error {
	return a.changeSkill(ctx, skill, func(tx *store.Tx, s *Skill) error {
		if visibility != "" {
			s.Visibility = visibility
		}
		err := checkChoice("visibility", s.Visibility, VisibilityPrivate, VisibilityWorkspace)
		if err != nil || owner == "" {
			return err
		}
		human, err := must("human", owner, tx.Human)
		if err != nil {
			return err
		}
		return setOwner(tx, s, human.ID)
	})
}

// setOwner moves the slug too, unless it is a subscription's. If the new owner already has that
// slug, the skill gets a namespace of its own, since slugs never change.
func setOwner(tx *store.Tx, s *Skill, humanID string) error {
	if s.Namespace == s.OwnerID && s.OwnerID != humanID {
		namesake, err := tx.SkillInNamespace(humanID, s.Slug)
		if err != nil {
			return err
		}
		s.Namespace = humanID
		if namesake != nil {
			s.Namespace = s.ID
		}
	}
	s.OwnerID = humanID
	return nil
}

// Grant sets what a human, and so their agents, may do with a skill. AccessNone removes the grant.
// Only a grant of write or manage lets an agent change a skill that is in a subscription.
func (a *Admin) Grant(ctx context.Context, skill, human string, access Access) error {
	return a.changeSkill(ctx, skill, func(tx *store.Tx, s *Skill) error {
		found, err := must("human", human, tx.Human)
		if err != nil {
			return err
		}
		if access == AccessNone {
			delete(s.Grants, found.ID)
			return nil
		}
		if s.Grants == nil {
			s.Grants = map[string]Access{}
		}
		s.Grants[found.ID] = access
		return checkChoice("access", access, AccessRead, AccessWrite, AccessManage)
	})
}

// RemoveSkill deletes a skill, without an approval.
func (a *Admin) RemoveSkill(ctx context.Context, skill string) error {
	return a.write(ctx, func(tx *store.Tx) error {
		found, err := findSkill(tx, skill)
		if err != nil {
			return err
		}
		return library.Remove(tx, found)
	})
}

func (a *Admin) changeSkill(ctx context.Context, ref string, change func(*store.Tx, *Skill) error) error {
	return a.write(ctx, func(tx *store.Tx) error {
		old, err := findSkill(tx, ref)
		if err != nil {
			return err
		}
		s := old.Clone()
		if err := change(tx, s); err != nil {
			return err
		}
		return saveRights(tx, old, s)
	})
}

// changeAll changes the rights of every member of an audience.
func changeAll(tx *store.Tx, audience store.Audience, change func(*Skill) error) error {
	members, err := tx.SkillsOf(audience)
	if err != nil {
		return err
	}
	for _, old := range members {
		s := old.Clone()
		if err := change(s); err != nil {
			return err
		}
		if err := saveRights(tx, &old, s); err != nil {
			return err
		}
	}
	return nil
}

func saveRights(tx *store.Tx, old, s *Skill) error {
	tx.Audit("skill.rights", "skill", s.ID, "slug", s.Slug, "skill_owner", s.OwnerID, "visibility", s.Visibility,
		"grants", s.Grants, "subscriptions", s.Subscriptions)
	return tx.SaveSkill(old, s)
}

func findSkill(tx *store.Tx, ref string) (*Skill, error) {
	if s, err := tx.Skill(ref); s != nil || err != nil {
		return s, err
	}
	found, err := tx.SkillsWithSlug(ref)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, skills.Errorf(skills.CodeSkillNotFound, "the workspace has no skill with the id or slug %q", ref)
	case len(found) == 1:
		return &found[0], nil
	}
	var ids []string
	for _, s := range found {
		ids = append(ids, s.ID)
	}
	return nil, skills.Errorf(skills.CodeConflict,
		"several skills have the slug %q; give one of their ids: %s", ref, strings.Join(ids, ", "))
}
