package globalskills

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// A Change is a difference between two locks. Old is nil for a skill that was added, and New for one that was removed.
type Change struct {
	Old *LockedSkill `json:"old,omitempty"`
	New *LockedSkill `json:"new,omitempty"`
}

// IsDrift reports whether the skill differs, and not only the commit that has it.
func (c Change) IsDrift() bool {
	return c.Old == nil || c.New == nil || c.Old.Path != c.New.Path || c.Old.Digest != c.New.Digest
}

// Diff returns what differs in next, sorted by spec and path.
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
		if change.IsDrift() || change.Old.Commit != skill.Commit {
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
