package registry

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/skilldriver/skilldriver/registry/internal/httpapi"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	defaultAuditEntries = 100
	maxAuditEntries     = 10_000
)

// AuditRequest selects a page of the audit trail.
type AuditRequest struct {
	// Before, if set, leaves out the entries with this Number or a higher one.
	Before int64 `json:"before,omitempty"`
	// Limit is 100 by default, and at most 10,000.
	Limit int `json:"limit,omitempty"`
}

type (
	diffInput struct {
		Skill string `json:"skill"`
		From  int64  `json:"from"`
		To    int64  `json:"to"`
	}
	restoreInput struct {
		Skill   string `json:"skill"`
		Version int64  `json:"version"`
	}
	purgeInput struct {
		Skill    string  `json:"skill"`
		Versions []int64 `json:"versions,omitempty" doc:"Without any, the whole skill."`
	}
)

var (
	deletedOp = listing("skill.deleted", "List the deleted skills", (*store.Tx).DeletedSkills)
	historyOp = query("skill.history", "List a skill's revisions, newest first", history)
	diffOp    = query("skill.diff", "Compare two versions of a skill", diff)
	restoreOp = change("skill.restore", "Bring back a version of a skill, also of a deleted one", restore)
	purgeOp   = declare(httpapi.Operation{Name: "skill.purge", Summary: "Remove revisions for good"}, purge)
	auditOp   = query("audit", "List who changed what, newest first", audit)
)

// DeletedSkills lists those that can be restored, the last to be deleted first.
func (a *Admin) DeletedSkills(ctx context.Context) ([]Skill, error) {
	return deletedOp.call(ctx, a, none{})
}

// History lists the revisions of a skill, deleted or not, newest first.
func (a *Admin) History(ctx context.Context, skill string) ([]Revision, error) {
	return historyOp.call(ctx, a, skillInput{skill})
}

func history(tx *store.Tx, in skillInput) ([]Revision, error) {
	s, err := findPastSkill(tx, in.Skill)
	if err != nil {
		return nil, err
	}
	return tx.Revisions(s.ID)
}

// Diff lists the files that differ between two versions of a skill. Version 0 has no files.
func (a *Admin) Diff(ctx context.Context, skill string, from, to int64) ([]FileChange, error) {
	return diffOp.call(ctx, a, diffInput{skill, from, to})
}

func diff(tx *store.Tx, in diffInput) ([]FileChange, error) {
	s, err := findPastSkill(tx, in.Skill)
	if err != nil {
		return nil, err
	}
	return library.Diff(tx, s, in.From, in.To)
}

// Restore makes a new revision with the files of an earlier version. A deleted skill comes back with
// its id, and with those of its owner, grants and subscriptions that still exist.
func (a *Admin) Restore(ctx context.Context, skill string, version int64) (*Skill, error) {
	return restoreOp.call(ctx, a, restoreInput{skill, version})
}

func restore(tx *store.Tx, in restoreInput) (*Skill, error) {
	s, err := findPastSkill(tx, in.Skill)
	if err != nil {
		return nil, err
	}
	return library.Restore(tx, s, in.Version)
}

// Purge removes earlier versions of a skill for good or, given none, the skill with all its versions.
// A SQLite file is then written anew, so that nothing is left in it; other writers wait for that.
func (a *Admin) Purge(ctx context.Context, skill string, versions ...int64) (Purged, error) {
	return purgeOp.call(ctx, a, purgeInput{skill, versions})
}

func purge(ctx context.Context, a *Admin, in purgeInput) (Purged, error) {
	purged, err := written(ctx, a, func(tx *store.Tx) (Purged, error) {
		s, err := findPastSkill(tx, in.Skill)
		if err != nil {
			return Purged{}, err
		}
		return library.Purge(tx, s, in.Versions)
	})
	// What is not found may be gone through a purge that was cut short, which this one completes.
	notFound := skills.CodeOf(err) == skills.CodeSkillNotFound || skills.CodeOf(err) == skills.CodeNotFound
	if err != nil && !notFound {
		return Purged{}, err
	}
	if failure := a.db.Scrub(context.WithoutCancel(ctx)); failure != nil {
		return Purged{}, skills.Errorf(skills.CodeConflict,
			"purged bytes are still in the database's files (%v); repeat the purge", failure)
	}
	return purged, err
}

// findPastSkill is findSkill, and else looks among the deleted ones.
func findPastSkill(tx *store.Tx, ref string) (*Skill, error) {
	s, err := findSkill(tx, ref)
	if skills.CodeOf(err) != skills.CodeSkillNotFound {
		return s, err
	}
	deleted, err := tx.DeletedSkills()
	if err != nil {
		return nil, err
	}
	return onlySkill(ref, slices.DeleteFunc(deleted, func(s Skill) bool { return s.ID != ref && s.Slug != ref }))
}

// Audit returns a page of the workspace's audit trail, newest first.
func (a *Admin) Audit(ctx context.Context, r AuditRequest) ([]AuditEntry, error) {
	return auditOp.call(ctx, a, r)
}

func audit(tx *store.Tx, r AuditRequest) ([]AuditEntry, error) {
	if r.Limit < 0 || r.Limit > maxAuditEntries {
		return nil, skills.Errorf(skills.CodeInvalidParameter, "the limit must be from 1 to %d", maxAuditEntries)
	}
	return tx.AuditTrail(cmp.Or(r.Before, math.MaxInt64), cmp.Or(r.Limit, defaultAuditEntries))
}
