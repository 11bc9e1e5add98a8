// Package filediff compares two states of a skill's files, for a person who must review the change.
package filediff

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/skilldriver/skilldriver/internal/validate"
)

// Past these sizes a diff names a file but does not compare it: one file's, and that of all together.
const (
	maxComparedFile = 2 << 20
	maxCompared     = 16 << 20
)

// A File is one state of a file.
type File struct {
	Path       string
	Size       int64
	Executable bool
	// Hash is equal for files with the same bytes.
	Hash []byte
	Read func() ([]byte, error)
}

// FileChange is how one file differs between two revisions.
type FileChange struct {
	Path   string `json:"path"`
	Status string `json:"status" enum:"added,removed,changed"`
	// Patch is a unified diff.
	Patch string `json:"patch,omitempty"`
	// Note says what Patch does not: a new mode, a new script, or why the bytes are not compared.
	Note string `json:"note,omitempty"`
	// NewScript is set for a script or program that is new, or was none before.
	NewScript bool `json:"new_script,omitempty"`
	// Invisible is set if an added line or a new path has characters that a reader does not see.
	Invisible bool `json:"invisible,omitempty"`
}

// Compare returns the files that differ, by path.
func Compare(before, after []File) ([]FileChange, error) {
	old, current := byPath(before), byPath(after)
	either := maps.Clone(old)
	maps.Copy(either, current)
	c := comparer{left: maxCompared}
	changes := []FileChange{}
	for _, path := range slices.Sorted(maps.Keys(either)) {
		if bytes.Equal(old[path].Hash, current[path].Hash) && old[path].Executable == current[path].Executable {
			continue
		}
		change, err := c.compare(old[path], current[path])
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func byPath(files []File) map[string]File {
	found := make(map[string]File, len(files))
	for _, file := range files {
		found[file.Path] = file
	}
	return found
}

type comparer struct {
	// left is how many bytes may still be read.
	left int64
}

// compare takes the zero File for one that is not there.
func (c *comparer) compare(old, current File) (FileChange, error) {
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
	// The first line only repeats the two names.
	_, change.Patch, _ = strings.Cut(string(diff.Diff(oldName, []byte(before), newName, []byte(after))), "\n")
	if change.Patch == "" && whyNot == "" && before != "" {
		whyNot = "only the encoding differs"
	}
	change.NewScript = isScript(current, after) && !isScript(old, before)
	change.Invisible = addsInvisible(change.Patch) || old.Path == "" && hasInvisible(current.Path)
	if change.NewScript {
		notes = append(notes, "new script")
	}
	if change.Invisible {
		notes = append(notes, "adds invisible characters")
	}
	if whyNot != "" {
		notes = append(notes, whyNot)
	}
	change.Note = strings.Join(notes, "; ")
	return change, err
}

// readTexts returns both files, or says why they cannot be compared.
func (c *comparer) readTexts(old, current File) (before, after, whyNot string, err error) {
	if bytes.Equal(old.Hash, current.Hash) {
		return "", "", "", nil
	}
	if max(old.Size, current.Size) > maxComparedFile || old.Size+current.Size > c.left {
		return "", "", "too large to compare", nil
	}
	before, wasText, err := readText(old)
	if err != nil {
		return "", "", "", err
	}
	after, isText, err := readText(current)
	if err != nil || !isText {
		return "", "", "binary", err
	}
	c.left -= old.Size + current.Size
	if !wasText {
		return "", after, "was binary", nil
	}
	return before, after, "", nil
}

func addsInvisible(patch string) bool {
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "+") && hasInvisible(line) {
			return true
		}
	}
	return false
}

func hasInvisible(line string) bool { return revealLine(line) != line }

// Revealed returns the change with each run of invisible characters spelled out, as in <U+200B>.
func (c FileChange) Revealed() FileChange {
	var patch strings.Builder
	for line := range strings.Lines(c.Patch) {
		patch.WriteString(revealLine(line))
	}
	c.Path, c.Patch = Reveal(c.Path), patch.String()
	return c
}

// revealLine leaves a CRLF, since a line's ending is no hidden text.
func revealLine(line string) string {
	if text, isCRLF := strings.CutSuffix(line, "\r\n"); isCRLF {
		return Reveal(text) + "\r\n"
	}
	return Reveal(line)
}

// Reveal spells out each run of invisible characters, as in <U+200B>.
func Reveal(text string) string {
	return validate.Reveal(text, func(words string) string { return "<" + words + ">" })
}
