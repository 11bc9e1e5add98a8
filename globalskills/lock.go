package globalskills

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/skilldriver/skilldriver/skills"
)

const lockVersion = 1

// A Lock pins global skills to commits and content. It is immutable. A nil *Lock pins nothing.
type Lock struct {
	list   []LockedSkill
	bySpec map[skills.Spec][]LockedSkill
}

// A LockedSkill is one skill of one spec. A spec that ends in * has several.
type LockedSkill struct {
	Spec string `json:"spec"`
	Repo string `json:"repo"`
	// Ref is the branch, tag or commit that the spec named, if it named one.
	Ref string `json:"ref,omitempty"`
	// Commit is the revision, as the kind of source names it.
	Commit string `json:"commit"`
	Name   string `json:"name"`
	Path   string `json:"path"`
	// Digest is the [skills.Digest] of the skill as its source stores it, together
	// with the files outside it that its text names. Which files it covers is part
	// of the lock file's version, and does not follow what later releases fetch.
	Digest string `json:"digest"`
	// Locator is what a source needs beside Commit and Path to find the skill again. Git needs none.
	Locator string `json:"locator,omitempty"`
}

type lockFile struct {
	Version int           `json:"version"`
	Skills  []LockedSkill `json:"skills"`
}

// ReadLock reads a lock file. If there is none, the error matches [fs.ErrNotExist].
func ReadLock(file string) (*Lock, error) {
	data, err := readJSON(file)
	var lock *Lock
	if err == nil {
		lock, err = parseLock(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read the lock file %s: %w", file, err)
	}
	return lock, nil
}

func parseLock(data []byte) (*Lock, error) {
	var head versioned
	if err := decodeJSON(data, &head); err != nil {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(head.Skills, []byte("{")):
		return nil, errors.New("it is a skills-lock.json of npm skills, which has no commits; " +
			"give it as a list of specs instead")
	case head.Version > lockVersion:
		return nil, fmt.Errorf("it has version %d, and this skilldriver reads version %d; upgrade skilldriver",
			head.Version, lockVersion)
	case head.Version != lockVersion:
		return nil, errors.New(`it has no "version": 1, so it is not a lock file; write one with "skilldriver lock"`)
	}
	var file lockFile
	if err := decodeJSON(data, &file); err != nil {
		return nil, err
	}
	return newLock(file.Skills)
}

func newLock(list []LockedSkill) (*Lock, error) {
	slices.SortStableFunc(list, func(a, b LockedSkill) int {
		return cmp.Or(strings.Compare(a.Spec, b.Spec), strings.Compare(a.Path, b.Path))
	})
	lock := &Lock{list: list, bySpec: map[skills.Spec][]LockedSkill{}}
	for _, skill := range list {
		spec, err := ParseSpec(skill.Spec)
		if err != nil {
			return nil, err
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
		return fmt.Errorf(`"commit" %w`, err)
	}
	if !fs.ValidPath(skill.Path) || !strings.EqualFold(path.Base(skill.Path), skills.MainFile) {
		return errors.New(`"path" must be that of a SKILL.md in the repo`)
	}
	if !strings.HasPrefix(skill.Digest, "sha256:") {
		return errors.New(`"digest" must be "sha256:" and a sum`)
	}
	key := spec.Canonical()
	if earlier := l.bySpec[key]; earlier != nil {
		last := earlier[len(earlier)-1]
		if !skill.isOneOfAll(spec) || last.Commit != skill.Commit || last.Path == skill.Path {
			return errors.New("it contradicts or repeats another, perhaps after a merge; remove one")
		}
	}
	l.bySpec[key] = append(l.bySpec[key], skill)
	return nil
}

// isOneOfAll reports whether the entry's spec names all the skills of its source.
func (s LockedSkill) isOneOfAll(spec skills.Spec) bool { return spec.WithRefs([]string{s.Ref}).IsAll() }

func (l *Lock) skillsOf(spec skills.Spec) []LockedSkill {
	if l == nil {
		return nil
	}
	return l.bySpec[spec.Canonical()]
}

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

// Write replaces the file in one step, so that a crash leaves the old lock or the new one.
func (l *Lock) Write(file string) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(lockFile{lockVersion, l.Skills()}); err != nil {
		return err
	}
	target, linkErr := filepath.EvalSymlinks(file)
	err := atomic.WriteFile(cmp.Or(target, file), &text)
	if err == nil && linkErr != nil {
		err = os.Chmod(file, 0o644) // a new file would be private, like the temporary one
	}
	if err != nil {
		return fmt.Errorf("write the lock file %s: %w", file, err)
	}
	return nil
}
