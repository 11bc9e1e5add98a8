package globalskills

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/filediff"
	"github.com/skilldriver/skilldriver/skills"
)

// A Change is a difference between two locks. Old is nil for a skill that was added, and New for one that was removed.
type Change struct {
	Old *LockedSkill `json:"old,omitempty"`
	New *LockedSkill `json:"new,omitempty"`
	// Files is set by [LockOptions.Diff], unless the skill was removed. Invisible characters are spelled out.
	Files []FileChange `json:"files,omitempty"`
	// OldUnavailable says why the pinned content can no longer be had. Files then has every new file as added.
	OldUnavailable string `json:"old_unavailable,omitempty"`

	// sameFiles is set if the digests differ only because the old one is of version 1.
	sameFiles bool
}

// A FileChange is how the file at Path differs, with a unified Patch.
type FileChange = filediff.FileChange

// IsDrift reports whether the skill differs, and not only the revision that has it.
func (c Change) IsDrift() bool {
	if c.Old == nil || c.New == nil || c.Old.Path != c.New.Path {
		return true
	}
	return c.Old.Digest != c.New.Digest && !c.sameFiles
}

func (c Change) isNone() bool {
	return !c.IsDrift() && c.Old.Commit == c.New.Commit && c.Old.Locator == c.New.Locator
}

// Diff returns what differs in next, sorted by spec and path. It only compares entries,
// so a digest of version 1 may differ for the same files; [EditLock] tells those apart.
func (l *Lock) Diff(next *Lock) []Change {
	type identity struct {
		spec skills.Spec
		path string
	}
	identify := func(skill LockedSkill) identity {
		spec, _ := ParseSpec(skill.Spec) // it parsed when the lock was made
		if skill.isOneOfAll(spec) {
			return identity{spec.Canonical(), skill.Path}
		}
		return identity{spec: spec.Canonical()}
	}
	before := map[identity]*LockedSkill{}
	for _, skill := range l.Skills() {
		before[identify(skill)] = &skill
	}
	changes := []Change{}
	for _, skill := range next.Skills() {
		id := identify(skill)
		change := Change{Old: before[id], New: &skill}
		if !change.isNone() {
			changes = append(changes, change)
		}
		delete(before, id)
	}
	for _, old := range before {
		changes = append(changes, Change{Old: old})
	}
	slices.SortFunc(changes, func(a, b Change) int {
		x, y := cmp.Or(a.New, a.Old), cmp.Or(b.New, b.Old)
		return cmp.Or(strings.Compare(x.Spec, y.Spec), strings.Compare(x.Path, y.Path))
	})
	return changes
}
