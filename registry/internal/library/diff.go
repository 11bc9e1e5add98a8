package library

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/skilldriver/skilldriver/registry/internal/store"
)

// Past these sizes a diff names a file but does not compare it: one file's, and that of all together.
const (
	maxComparedFile = 2 << 20
	maxCompared     = 16 << 20
)

// FileChange is how one file differs between two revisions.
type FileChange struct {
	Path   string `json:"path"`
	Status string `json:"status" enum:"added,removed,changed"`
	// Patch is a unified diff.
	Patch string `json:"patch,omitempty"`
	// Note says what Patch does not: a new mode, or why the bytes are not compared.
	Note string `json:"note,omitempty"`
}

// Diff compares two versions of a skill, by path. Version 0 has no files.
func Diff(tx *store.Tx, s *store.Skill, from, to int64) ([]FileChange, error) {
	before, err := filesByPath(tx, s, from)
	if err != nil {
		return nil, err
	}
	after, err := filesByPath(tx, s, to)
	if err != nil {
		return nil, err
	}
	either := maps.Clone(before)
	maps.Copy(either, after)
	c := comparer{tx: tx, left: maxCompared}
	changes := []FileChange{}
	for _, path := range slices.Sorted(maps.Keys(either)) {
		old, current := before[path], after[path]
		if bytes.Equal(old.Hash, current.Hash) && old.Executable == current.Executable {
			continue
		}
		change, err := c.compare(old, current)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func filesByPath(tx *store.Tx, s *store.Skill, version int64) (map[string]store.File, error) {
	byPath := map[string]store.File{}
	if version == 0 {
		return byPath, nil
	}
	if _, err := revisionOf(tx, s, version); err != nil {
		return nil, err
	}
	files, err := tx.FileList(s.ID, version)
	for _, f := range files {
		byPath[f.Path] = f
	}
	return byPath, err
}

type comparer struct {
	tx *store.Tx
	// left is how many bytes may still be read.
	left int64
}

// compare takes the zero File for one that is not there.
func (c *comparer) compare(old, current store.File) (FileChange, error) {
	change := FileChange{Path: cmp.Or(current.Path, old.Path), Status: "changed"}
	oldName, newName := "a/"+old.Path, "b/"+current.Path
	var notes []string
	switch {
	case current.Path == "":
		change.Status, newName = "removed", "/dev/null"
	case current.Executable && !old.Executable:
		notes = append(notes, "now executable")
	case old.Executable && !current.Executable:
		notes = append(notes, "no longer executable")
	}
	if old.Path == "" {
		change.Status, oldName = "added", "/dev/null"
	}
	before, after, whyNot, err := c.readTexts(old, current)
	if whyNot != "" {
		notes = append(notes, whyNot)
	}
	// The first line only repeats the two names.
	_, change.Patch, _ = strings.Cut(string(diff.Diff(oldName, before, newName, after)), "\n")
	change.Note = strings.Join(notes, "; ")
	return change, err
}

// readTexts returns both files, or says why they cannot be compared.
func (c *comparer) readTexts(old, current store.File) (before, after []byte, whyNot string, err error) {
	if bytes.Equal(old.Hash, current.Hash) {
		return nil, nil, "", nil
	}
	if max(old.Size, current.Size) > maxComparedFile || old.Size+current.Size > c.left {
		return nil, nil, "too large to compare", nil
	}
	c.left -= old.Size + current.Size
	if before, err = c.tx.ReadFile(old); err != nil {
		return nil, nil, "", err
	}
	if after, err = c.tx.ReadFile(current); err != nil {
		return nil, nil, "", err
	}
	if !store.IsText(string(before)) || !store.IsText(string(after)) {
		return nil, nil, "binary", nil
	}
	return before, after, "", nil
}
