package library

import (
	"maps"
	"slices"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Find returns a skill, deleted or not, or nil.
func Find(tx *store.Tx, id string) (*store.Skill, error) {
	if s, err := tx.Skill(id); s != nil || err != nil {
		return s, err
	}
	return tx.DeletedSkill(id)
}

// Past returns a skill whose history the human may see. It may be a deleted one.
func (h Human) Past(id string) (*store.Skill, error) { return h.ifVisible(Find(h.tx, id)) }

// Deleted lists the deleted skills that the human can see, the last to be deleted first.
func (h Human) Deleted() ([]store.Skill, error) {
	list, err := h.tx.DeletedSkills()
	return slices.DeleteFunc(list, func(s store.Skill) bool { return !h.Sees(&s.Rights) }), err
}

// MayRestore reports whether the human may bring back a revision. Undoing a delete takes the
// right to delete as well.
func (h Human) MayRestore(s *store.Skill) bool {
	mayUndelete := !s.Deleted || s.Access(h.id) == store.Manage
	return h.administrator || s.MayEdit(h.id) && mayUndelete
}

// Restore brings back a version, if the human may.
func (h Human) Restore(id string, version int64) (*store.Skill, error) {
	s, err := h.Past(id)
	switch {
	case err != nil:
		return nil, err
	case !h.MayRestore(s):
		return nil, skills.Errorf(skills.CodeForbidden,
			"you may not restore %q; ask the registry's administrator", s.Name)
	}
	return Restore(h.tx, s, version)
}

// Restore makes a new revision with the files of an earlier one, without asking who may.
// A deleted skill comes back with its id and rights.
func Restore(tx *store.Tx, old *store.Skill, version int64) (*store.Skill, error) {
	from, err := revisionOf(tx, old, version)
	if err != nil {
		return nil, err
	}
	if from.Action == store.Deleted {
		return nil, skills.Errorf(skills.CodeInvalidParameter,
			"version %d is the deletion of %q; restore one before it", version, old.Name)
	}
	if version == old.Revision {
		return old, nil
	}
	s := old.Clone()
	files, err := readRevision(tx, s, from)
	if err != nil {
		return nil, err
	}
	if old.Deleted {
		old = nil // the feeds get a new skill
		if err := undelete(tx, s); err != nil {
			return nil, err
		}
	}
	return s, save(tx, old, s, store.Revision{Action: store.Restored, RestoredFrom: version}, files)
}

func revisionOf(tx *store.Tx, s *store.Skill, version int64) (*store.Revision, error) {
	r, err := tx.Revision(s.ID, version)
	if err == nil && r == nil {
		return nil, skills.Errorf(skills.CodeNotFound, "%q has no version %d; its history lists them", s.Name, version)
	}
	return r, err
}

// readRevision gives s the header and the flow of a revision, and returns that revision's files.
func readRevision(tx *store.Tx, s *store.Skill, r *store.Revision) ([]store.File, error) {
	files, text, err := tx.FilesAndText(s.ID, r.Version)
	if err != nil {
		return nil, err
	}
	doc, err := skills.Parse([]byte(text), "")
	if err != nil {
		return nil, err
	}
	var c Content
	if flow := store.FindFile(files, skills.FlowFile); flow != nil {
		data, err := tx.ReadFile(*flow)
		if err != nil {
			return nil, err
		}
		if err := c.readFlow(data); err != nil {
			return nil, err
		}
	}
	s.Name, s.Description, s.Tags = doc.Name, doc.Description, doc.Tags
	s.Steps, s.Parameters, s.Dir = c.steps, c.parameters, r.Dir
	return files, nil
}

// undelete fits a deleted skill into the workspace as it is now.
func undelete(tx *store.Tx, s *store.Skill) error {
	humans, err := tx.Humans()
	if err != nil {
		return err
	}
	isGone := func(id string) bool {
		return !slices.ContainsFunc(humans, func(h store.Human) bool { return h.ID == id })
	}
	maps.DeleteFunc(s.Grants, func(id string, _ store.Access) bool { return isGone(id) })
	if isGone(s.OwnerID) {
		s.OwnerID = ""
	}
	for _, id := range slices.Clone(s.Subscriptions) {
		exists, err := tx.HasSubscription(id)
		if err != nil {
			return err
		}
		if !exists {
			s.Leave(id)
		}
	}
	successor, err := tx.SkillInNamespace(s.Namespace, s.Slug)
	if err != nil {
		return err
	}
	if successor != nil {
		s.Namespace = s.ID // slugs never change
	}
	s.Deleted = false
	return tx.ForgetDeletedSkill(s.ID)
}

// Purged is what a purge removed.
type Purged struct {
	ID       string  `json:"id"`
	Versions []int64 `json:"versions"`
	// Kept has the paths of the files whose bytes stay, because a revision that was not purged has them too.
	Kept []string `json:"kept,omitempty"`
}

// Purge removes earlier versions of a skill for good or, given none, the skill with all its versions.
func Purge(tx *store.Tx, s *store.Skill, versions []int64) (purged Purged, err error) {
	for _, version := range versions {
		if _, err := revisionOf(tx, s, version); err != nil {
			return Purged{}, err
		}
		if version == s.Revision {
			return Purged{}, skills.Errorf(skills.CodeConflict,
				"version %d is the latest of %q; first replace it, or purge the whole skill", version, s.Name)
		}
	}
	if len(versions) == 0 {
		if versions, err = forget(tx, s); err != nil {
			return Purged{}, err
		}
	}
	purged = Purged{ID: s.ID, Versions: slices.Compact(slices.Sorted(slices.Values(versions)))}
	purged.Kept, err = tx.PurgeRevisions(s.ID, purged.Versions)
	return purged, err
}

// forget leaves only a skill's revisions, and returns their versions.
func forget(tx *store.Tx, s *store.Skill) (versions []int64, err error) {
	if !s.Deleted {
		if err := tx.DeleteSkill(s); err != nil {
			return nil, err
		}
	}
	revisions, err := tx.Revisions(s.ID)
	if err != nil {
		return nil, err
	}
	for _, r := range revisions {
		versions = append(versions, r.Version)
	}
	return versions, tx.ForgetDeletedSkill(s.ID)
}
