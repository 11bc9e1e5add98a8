// Package library is the skill service: what a human may see of a workspace's skills, and how
// they change. It knows nothing of agents, tokens or HTTP.
package library

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/starter"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Human is the skill service as one human uses it, within one transaction.
type Human struct {
	tx *store.Tx
	id string
	// These two are set only for a Reviewer.
	administrator bool
	subscriptions []string
}

// As returns the service for the human with this id, as their agents use it.
func As(tx *store.Tx, humanID string) Human { return Human{tx: tx, id: humanID} }

// Reviewer returns the service for a human in person, who also sees what subscriptions bring their
// agents. An administrator sees everything.
func Reviewer(tx *store.Tx, c *store.Caller) (Human, error) {
	subscriptions, err := tx.SubscriptionsOfHuman(c.Human.ID)
	return Human{tx: tx, id: c.Human.ID, administrator: c.Human.Administrator, subscriptions: subscriptions}, err
}

// ID is the human's.
func (h Human) ID() string { return h.id }

// Sees reports whether the human may read a skill with these rights.
func (h Human) Sees(r *store.Rights) bool {
	if h.administrator || r.Access(h.id) != store.None {
		return true
	}
	return slices.ContainsFunc(r.Subscriptions, func(id string) bool { return slices.Contains(h.subscriptions, id) })
}

func (h Human) visible(id string) (*store.Skill, error) { return h.ifVisible(h.tx.Skill(id)) }

// ifVisible answers for a hidden skill exactly as for a missing one.
func (h Human) ifVisible(s *store.Skill, err error) (*store.Skill, error) {
	if err == nil && (s == nil || !h.Sees(&s.Rights)) {
		return nil, skills.Errorf(skills.CodeSkillNotFound, "there is no such skill; list the skills for their ids")
	}
	return s, err
}

// Editable returns a skill whose text and files the human may change.
func (h Human) Editable(id string) (*store.Skill, error) {
	s, err := h.visible(id)
	switch {
	case err != nil || s.MayEdit(h.id):
		return s, err
	case s.Access(h.id) == store.Manage:
		return nil, skills.Errorf(skills.CodeForbidden,
			"%q reaches other agents through a subscription, so changing it needs a write grant; "+
				"ask the registry's administrator", s.Name)
	}
	return nil, skills.Errorf(skills.CodeForbidden,
		"the agent's owner may read %q but not change it; ask the registry's administrator for a write grant", s.Name)
}

// Manageable returns a skill that the human may delete.
func (h Human) Manageable(id string) (*store.Skill, error) {
	s, err := h.visible(id)
	if err == nil && s.Access(h.id) != store.Manage {
		return nil, skills.Errorf(skills.CodeForbidden,
			"deleting %q needs its owner or a manage grant; ask the registry's administrator", s.Name)
	}
	return s, err
}

// Get returns a skill or a starter template, with its content.
func (h Human) Get(id string) (*client.Skill, error) {
	if template, ok := starter.Get(id); ok {
		return &template, nil
	}
	s, err := h.visible(id)
	if err != nil {
		return nil, err
	}
	return h.detail(s)
}

func headerOf(s *store.Skill) Header {
	return Header{Name: s.Name, Description: s.Description, Tags: s.Tags}
}

func (h Human) summary(s *store.Skill) client.Skill {
	access := cmp.Or(s.Access(h.id), store.Read) // a reviewer sees more than they have access to
	view := client.Skill{
		ID: s.ID, Slug: s.Slug, Name: s.Name, Description: s.Description, Kind: string(s.Kind()),
		Tags: append([]string{}, s.Tags...), Version: strconv.FormatInt(s.Revision, 10),
		Visibility: string(s.Visibility), Access: string(access), CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
	}
	if access != store.Read {
		view.Subscriptions = s.Subscriptions
	}
	return view
}

func (h Human) detail(s *store.Skill) (*client.Skill, error) {
	files, text, err := h.tx.FilesAndText(s.ID, s.Revision)
	if err != nil {
		return nil, err
	}
	view := h.summary(s)
	view.Content, view.Steps, view.Parameters = text, s.Steps, s.Parameters
	for _, f := range files {
		view.Files = append(view.Files, client.File{Path: f.Path, Size: f.Size, Executable: f.Executable})
	}
	return &view, nil
}
