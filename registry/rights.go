package registry

import (
	"cmp"
	"context"
	"strings"

	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

type (
	skillInput struct {
		Skill string `json:"skill"`
	}
	skillsInput struct {
		Subscription string `json:"subscription,omitempty"`
	}
	setSkillInput struct {
		Skill      string     `json:"skill"`
		Owner      string     `json:"owner,omitempty"`
		Visibility Visibility `json:"visibility,omitempty"`
	}
	grantInput struct {
		Skill  string `json:"skill"`
		Human  string `json:"human"`
		Access Access `json:"access" doc:"read, write or manage. Empty removes the grant."`
	}
)

var (
	skillsOp      = query("skill.list", "List the skills with whom they reach", listSkills)
	setSkillOp    = action("skill.set", "Change a skill's owner or visibility", setSkill)
	grantOp       = action("skill.grant", "Set what a human's agents may do with a skill", grant)
	removeSkillOp = action("skill.remove", "Delete a skill, without an approval", removeSkill)
)

// Skills lists every skill of the workspace or, if one is named, of a subscription, by slug.
func (a *Admin) Skills(ctx context.Context, subscription string) ([]Skill, error) {
	return skillsOp.call(ctx, a, skillsInput{subscription})
}

func listSkills(tx *store.Tx, in skillsInput) ([]Skill, error) {
	if in.Subscription == "" {
		return tx.SkillsOf(store.Everything)
	}
	if err := checkSubscription(tx, in.Subscription); err != nil {
		return nil, err
	}
	return tx.SkillsOf(store.Subscribers(in.Subscription))
}

// SetSkill changes a skill's owner, its visibility or both. An empty value keeps the old one.
func (a *Admin) SetSkill(ctx context.Context, skill, owner string, visibility Visibility) error {
	return setSkillOp.do(ctx, a, setSkillInput{skill, owner, visibility})
}

func setSkill(tx *store.Tx, in setSkillInput) error {
	return changeSkill(tx, in.Skill, func(s *Skill) error {
		s.Visibility = cmp.Or(in.Visibility, s.Visibility)
		err := checkChoice("visibility", s.Visibility, VisibilityPrivate, VisibilityWorkspace)
		if err != nil || in.Owner == "" {
			return err
		}
		human, err := must("human", in.Owner, tx.Human)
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
	return grantOp.do(ctx, a, grantInput{skill, human, access})
}

func grant(tx *store.Tx, in grantInput) error {
	return changeSkill(tx, in.Skill, func(s *Skill) error {
		found, err := must("human", in.Human, tx.Human)
		if err != nil {
			return err
		}
		if in.Access == AccessNone {
			delete(s.Grants, found.ID)
			return nil
		}
		if s.Grants == nil {
			s.Grants = map[string]Access{}
		}
		s.Grants[found.ID] = in.Access
		return checkChoice("access", in.Access, AccessRead, AccessWrite, AccessManage)
	})
}

// RemoveSkill deletes a skill, without an approval. Restore can bring it back.
func (a *Admin) RemoveSkill(ctx context.Context, skill string) error {
	return removeSkillOp.do(ctx, a, skillInput{skill})
}

func removeSkill(tx *store.Tx, in skillInput) error {
	found, err := findSkill(tx, in.Skill)
	if err != nil {
		return err
	}
	return tx.DeleteSkill(found)
}

func changeSkill(tx *store.Tx, ref string, change func(*Skill) error) error {
	old, err := findSkill(tx, ref)
	if err != nil {
		return err
	}
	s := old.Clone()
	if err := change(s); err != nil {
		return err
	}
	return library.SaveRights(tx, old, s)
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
		if err := library.SaveRights(tx, &old, s); err != nil {
			return err
		}
	}
	return nil
}

func findSkill(tx *store.Tx, ref string) (*Skill, error) {
	if s, err := tx.Skill(ref); s != nil || err != nil {
		return s, err
	}
	found, err := tx.SkillsWithSlug(ref)
	if err != nil {
		return nil, err
	}
	return onlySkill(ref, found)
}

// onlySkill returns the one skill that was found for ref.
func onlySkill(ref string, found []Skill) (*Skill, error) {
	switch len(found) {
	case 0:
		return nil, skills.Errorf(skills.CodeSkillNotFound, "the workspace has no skill with the id or slug %q", ref)
	case 1:
		return &found[0], nil
	}
	var ids []string
	for _, s := range found {
		ids = append(ids, s.ID)
	}
	return nil, skills.Errorf(skills.CodeConflict,
		"several skills have the slug %q; give one of their ids: %s", ref, strings.Join(ids, ", "))
}
