// Package library is the skill service: what a human may see of a workspace's skills, and how
// they change. It knows nothing of agents, tokens or HTTP.
package library

import (
	"strconv"
	"strings"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/starter"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Human is the skill service as one human uses it, within one transaction.
type Human struct {
	tx *store.Tx
	id string
}

// As returns the service for the human with this id.
func As(tx *store.Tx, humanID string) Human { return Human{tx, humanID} }

// visible answers for a hidden skill exactly as for a missing one.
func (h Human) visible(id string) (*store.Skill, error) {
	s, err := h.tx.Skill(id)
	if err == nil && (s == nil || s.Access(h.id) == store.None) {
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

// Create makes a private skill that the human owns.
func (h Human) Create(r client.CreateRequest) (*client.Skill, error) {
	if err := checkGiven(&r.Name, &r.Description); err != nil {
		return nil, err
	}
	content, err := firstContent(r)
	if err != nil {
		return nil, err
	}
	rights := store.Rights{OwnerID: h.id, Visibility: store.Private}
	s := &store.Skill{ID: store.NewID("sk"), Namespace: h.id, CreatedAt: store.Now(), Rights: rights}
	files, err := content.apply(s, Header{Name: r.Name, Description: r.Description, Tags: r.Tags})
	if err != nil {
		return nil, err
	}
	if s.Slug, err = h.freeSlug(r.Slug, s.Name); err != nil {
		return nil, err
	}
	if err := save(h.tx, "skill.create", nil, s, files); err != nil {
		return nil, err
	}
	return h.detail(s)
}

func firstContent(r client.CreateRequest) (*Content, error) {
	text := r.Content
	switch template, known := starter.Get(r.Template); {
	case r.Template != "" && text != "":
		return nil, skills.Errorf(skills.CodeInvalidParameter, "give content or a template, not both")
	case known:
		text = template.Content
	case r.Template != "":
		return nil, skills.Errorf(skills.CodeInvalidParameter,
			"there is no template %.80q; list them with the view \"templates\"", r.Template)
	case strings.TrimSpace(text) == "":
		text = "# " + strings.TrimSpace(r.Name) + "\n"
	}
	return NewContent([]feed.File{{Path: skills.MainFile, Data: []byte(text)}})
}

// Update changes the name, the description or both, in the listing and in SKILL.md.
func (h Human) Update(r client.UpdateRequest) (*client.Skill, error) {
	if err := checkGiven(r.Name, r.Description); err != nil {
		return nil, err
	}
	old, err := h.Editable(r.SkillID)
	if err != nil {
		return nil, err
	}
	header := headerOf(old)
	if r.Name != nil {
		header.Name = *r.Name
	}
	if r.Description != nil {
		header.Description = *r.Description
	}
	text, err := h.tx.Text(old.ID)
	if err != nil {
		return nil, err
	}
	s := old.Clone()
	data, err := compose(s, header, text)
	if err != nil {
		return nil, err
	}
	if string(data) == text {
		return h.detail(old)
	}
	s.Size += int64(len(data) - len(text))
	if err := CheckSize(1, s.Size); err != nil {
		return nil, err
	}
	if err := save(h.tx, "skill.update", old, s, nil); err != nil {
		return nil, err
	}
	if err := h.tx.SetText(s.ID, data); err != nil {
		return nil, err
	}
	return h.detail(s)
}

func checkGiven(name, description *string) error {
	switch {
	case name == nil && description == nil:
		return skills.Errorf(skills.CodeInvalidParameter, "give a name, a description or both")
	case name != nil && strings.TrimSpace(*name) == "":
		return skills.Errorf(skills.CodeInvalidParameter, "the name must not be blank")
	case description != nil && strings.TrimSpace(*description) == "":
		return skills.Errorf(skills.CodeInvalidParameter,
			"the description must not be blank; say what the skill does and when to use it")
	}
	return nil
}

// Replace swaps all of a skill's files. The skill takes the name, description and tags that the
// new SKILL.md declares, and keeps those that it does not.
func (h Human) Replace(id string, content *Content) (*client.Skill, error) {
	old, err := h.Editable(id)
	if err != nil {
		return nil, err
	}
	s := old.Clone()
	files, err := content.apply(s, content.header(headerOf(old)))
	if err != nil {
		return nil, err
	}
	if err := save(h.tx, "skill.import", old, s, files); err != nil {
		return nil, err
	}
	return h.detail(s)
}

// Delete removes a skill. One that is really gone counts as deleted; one that is only out of the
// human's reach does not. So it must be called only for a skill that the caller once knew.
func (h Human) Delete(id string) error {
	if s, err := h.tx.Skill(id); s == nil {
		return err
	}
	s, err := h.Manageable(id)
	if err != nil {
		return err
	}
	return Remove(h.tx, s)
}

// Remove deletes a skill without asking who may.
func Remove(tx *store.Tx, s *store.Skill) error {
	tx.Audit("skill.delete", "skill", s.ID, "slug", s.Slug)
	return tx.DeleteSkill(s)
}

// save stores a skill and, unless files is nil, replaces its files.
func save(tx *store.Tx, action string, old, s *store.Skill, files []feed.File) error {
	tx.Audit(action, "skill", s.ID, "slug", s.Slug, "version", s.Revision)
	if err := tx.SaveSkill(old, s); err != nil || files == nil {
		return err
	}
	return tx.SetFiles(s.ID, files)
}

func headerOf(s *store.Skill) Header {
	return Header{Name: s.Name, Description: s.Description, Tags: s.Tags}
}

func (h Human) summary(s *store.Skill) client.Skill {
	view := client.Skill{
		ID: s.ID, Slug: s.Slug, Name: s.Name, Description: s.Description, Kind: string(s.Kind()),
		Tags: append([]string{}, s.Tags...), Version: strconv.FormatInt(s.Revision, 10),
		Visibility: string(s.Visibility), Access: string(s.Access(h.id)), CreatedAt: s.CreatedAt,
		UpdatedAt: s.UpdatedAt,
	}
	if s.Access(h.id) != store.Read {
		view.Subscriptions = s.Subscriptions
	}
	return view
}

func (h Human) detail(s *store.Skill) (_ *client.Skill, err error) {
	view := h.summary(s)
	view.Steps, view.Parameters = s.Steps, s.Parameters
	if view.Content, err = h.tx.Text(s.ID); err != nil {
		return nil, err
	}
	view.Files, err = h.tx.FileList(s.ID)
	return &view, err
}
