package globalskills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// A Lock pins global skills to commits and content. It is immutable. A nil *Lock pins nothing.
type Lock struct {
	list   []LockedSkill
	bySpec map[skills.Spec][]LockedSkill
}

// A LockedSkill is one skill of one spec. A spec that ends in * has several.
type LockedSkill struct {
	Spec string `json:"spec"`
	// Repo is the name of the source, of whatever kind.
	Repo string `json:"repo"`
	// Ref is the branch, tag or commit that the spec named, if it named one.
	Ref string `json:"ref,omitempty"`
	// Commit is the revision, as the kind of source names it.
	Commit string `json:"commit"`
	Name   string `json:"name"`
	Path   string `json:"path"`
	// Digest is the [skills.Digest] of the files that are served with the skill, also of those outside it.
	Digest string `json:"digest"`
	// DigestVersion is 1 for a pin that was made for a lock file of version 1, and
	// otherwise 0. Such a digest covers that version's choice of files.
	DigestVersion int `json:"digest_version,omitempty"`
	// Locator is what a source needs beside Commit and Path to find the skill again, such as a download's URL.
	Locator string `json:"locator,omitempty"`
}

func newLock(list []LockedSkill) (*Lock, error) {
	slices.SortStableFunc(list, func(a, b LockedSkill) int {
		return cmp.Or(strings.Compare(a.Spec, b.Spec), strings.Compare(a.Path, b.Path))
	})
	lock := &Lock{list: list, bySpec: map[skills.Spec][]LockedSkill{}}
	var spec skills.Spec
	for i, skill := range list {
		if i == 0 || skill.Spec != list[i-1].Spec { // a collection repeats its spec for each skill
			var err error
			if spec, err = ParseSpec(skill.Spec); err != nil {
				return nil, err
			}
		}
		if err := lock.add(spec, skill); err != nil {
			return nil, fmt.Errorf("the entry for %.200q: %w", spec, err)
		}
	}
	return lock, nil
}

// add takes entries in their sorted order.
func (l *Lock) add(spec skills.Spec, skill LockedSkill) error {
	if err := kindOf(skill.Spec).CheckRevision(skill.Commit); err != nil {
		if isGit(skill.Spec) {
			return fmt.Errorf(`"commit" %w`, err)
		}
		return fmt.Errorf(`"revision" %w`, err)
	}
	if !fs.ValidPath(skill.Path) || !skillfs.IsMain(skill.Path) {
		return errors.New(`"path" must be that of a SKILL.md in the source`)
	}
	if !strings.HasPrefix(skill.Digest, "sha256:") {
		return errors.New(`"digest" must be "sha256:" and a sum`)
	}
	if skill.DigestVersion != 0 && !skill.hasDigestV1() {
		return errors.New(`"digest_version" must be 1, or left out`)
	}
	key := spec.Canonical()
	if earlier := l.bySpec[key]; earlier != nil {
		last := earlier[len(earlier)-1]
		isSamePin := last.Spec == skill.Spec && last.Commit == skill.Commit
		if !skill.isOneOfAll(spec) || !isSamePin || last.Path == skill.Path {
			return errors.New("it contradicts or repeats another, perhaps after a merge; remove one")
		}
	}
	l.bySpec[key] = append(l.bySpec[key], skill)
	return nil
}

func (s LockedSkill) hasDigestV1() bool { return s.DigestVersion == 1 }

// isOneOfAll reports whether the entry's spec names all the skills of its source.
func (s LockedSkill) isOneOfAll(spec skills.Spec) bool { return spec.WithRefs([]string{s.Ref}).IsAll() }

// pins returns the entries by their canonical spec.
func (l *Lock) pins() map[skills.Spec][]LockedSkill {
	if l == nil {
		return nil
	}
	return l.bySpec
}

func (l *Lock) skillsOf(spec skills.Spec) []LockedSkill { return l.pins()[spec.Canonical()] }

// Commit returns the commit to which a spec is locked.
func (l *Lock) Commit(spec skills.Spec) (string, bool) {
	if locked := l.skillsOf(spec); locked != nil {
		return locked[0].Commit, true
	}
	return "", false
}

// Skills returns the entries, sorted by spec and path. It is never nil.
func (l *Lock) Skills() []LockedSkill {
	if l == nil {
		return []LockedSkill{}
	}
	return append([]LockedSkill{}, l.list...)
}

// Specs returns the locked specs, sorted.
func (l *Lock) Specs() []string {
	var specs []string
	for _, skill := range l.Skills() {
		specs = append(specs, skill.Spec)
	}
	return slices.Compact(specs)
}
