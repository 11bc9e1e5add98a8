package library

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/starter"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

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
	s := &store.Skill{ID: h.tx.NewSkillID(), Namespace: h.id, Rights: rights}
	files, err := content.apply(s, Header{Name: r.Name, Description: r.Description, Tags: r.Tags})
	if err != nil {
		return nil, err
	}
	if s.Slug, err = h.freeSlug(r.Slug, s.Name); err != nil {
		return nil, err
	}
	return h.commit(nil, s, store.Created, files)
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
	return NewContent([]store.File{store.TextFile(skills.MainFile, text)}, "")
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
	files, text, err := h.tx.FilesAndText(old.ID, old.Revision)
	if err != nil {
		return nil, err
	}
	return h.changeText(old, store.Updated, files, header, text)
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

// ReplaceText swaps a skill's SKILL.md for that of content, and keeps its other files. The skill
// takes the name, description and tags that the new one declares, and keeps those that it does not.
func (h Human) ReplaceText(id string, content *Content) (*client.Skill, error) {
	old, err := h.Editable(id)
	if err != nil {
		return nil, err
	}
	files, err := h.tx.FileList(old.ID, old.Revision)
	if err != nil {
		return nil, err
	}
	return h.changeText(old, store.Imported, files, content.header(headerOf(old)), content.text)
}

func (h Human) changeText(
	old *store.Skill, action store.Action, files []store.File, header Header, body string,
) (*client.Skill, error) {
	s := old.Clone()
	changed, err := compose(s, header, body, files)
	if err != nil {
		return nil, err
	}
	if sameFiles(files, changed) {
		return h.detail(old)
	}
	return h.commit(old, s, action, changed)
}

// Replace is ReplaceText for all of a skill's files. The answer names those that went.
func (h Human) Replace(id string, content *Content) (*client.Skill, error) {
	old, err := h.Editable(id)
	if err != nil {
		return nil, err
	}
	before, err := h.tx.FileList(old.ID, old.Revision)
	if err != nil {
		return nil, err
	}
	s := old.Clone()
	files, err := content.apply(s, content.header(headerOf(old)))
	if err != nil {
		return nil, err
	}
	view, err := h.commit(old, s, store.Imported, files)
	if err != nil {
		return nil, err
	}
	view.Removed = missingFrom(files, before)
	if len(view.Removed) > 0 {
		view.Warnings = []string{removalWarning(view.Removed, old.Revision)}
	}
	return view, nil
}

// missingFrom returns the paths of those files of before that after does not have.
func missingFrom(after, before []store.File) (paths []string) {
	has := make(map[string]bool, len(after))
	for _, f := range after {
		has[f.Path] = true
	}
	for _, f := range before {
		if !has[f.Path] {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func removalWarning(paths []string, version int64) string {
	named := strings.Join(paths[:min(len(paths), maxFaultsShown)], ", ")
	if len(paths) > maxFaultsShown {
		named += fmt.Sprintf(" and %d more", len(paths)-maxFaultsShown)
	}
	return fmt.Sprintf("removed, because the archive replaces all files: %s; version %d keeps them", named, version)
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
	return h.tx.DeleteSkill(s)
}

func (h Human) commit(old, s *store.Skill, action store.Action, files []store.File) (*client.Skill, error) {
	if err := save(h.tx, old, s, store.Revision{Action: action}, files); err != nil {
		return nil, err
	}
	return h.detail(s)
}

// save brings s to its next revision, with these files. old is nil if the feeds do not have the skill.
func save(tx *store.Tx, old, s *store.Skill, r store.Revision, files []store.File) error {
	s.Revision, s.UpdatedAt, s.Size = s.Revision+1, store.Now(), store.TotalSize(files)
	if s.CreatedAt.IsZero() {
		s.CreatedAt = s.UpdatedAt
	}
	if err := tx.SaveSkill(old, s); err != nil {
		return err
	}
	return tx.AddRevision(s, r, files)
}

// sameFiles compares two lists that are sorted by path.
func sameFiles(a, b []store.File) bool {
	return slices.EqualFunc(a, b, func(x, y store.File) bool {
		sameBytes := slices.Equal(x.Hash, y.Hash)
		return sameBytes && x.Path == y.Path && x.Executable == y.Executable && slices.Equal(x.Owners, y.Owners)
	})
}
