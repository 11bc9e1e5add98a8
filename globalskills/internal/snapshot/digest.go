package snapshot

import (
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/skills"
)

// Digest returns the digest of the stored files of the skill whose SKILL.md is
// at main, or "" if there are none. The sums that it rests on were checked
// against the files, so an edited manifest cannot give a lock's digest to other content.
func (s *Snapshot) Digest(main string) string {
	var records []fileRecord
	for _, at := range s.manifest.Skills[main] {
		if at < 0 || at >= len(s.manifest.Files) {
			return ""
		}
		records = append(records, s.manifest.Files[at])
	}
	return digest(main, records)
}

// HoldsOnly reports whether the digests of these skills account for every file.
func (s *Snapshot) HoldsOnly(mains []string) bool {
	covered := make([]bool, len(s.manifest.Files))
	for _, main := range mains {
		for _, at := range s.manifest.Skills[main] {
			if at >= 0 && at < len(covered) {
				covered[at] = true
			}
		}
	}
	return !slices.Contains(covered, false)
}

// Digests are what a lock's pins for one skill are compared with.
type Digests struct {
	// Served covers the files that are served with the skill.
	Served string `json:"served,omitempty"`
	// V1 is that of lock file version 1, if it was asked for and covers other files.
	V1 string `json:"v1,omitempty"`
}

// DigestsOf reads a delivered skill's files. served is their digest if that is known, and else "".
func DigestsOf(main string, skill source.Skill, served string) (digests Digests, err error) {
	digests.Served = served
	if served == "" {
		digests.Served, err = digestFiles(main, skill.Files)
	}
	if err == nil && skill.Digested != nil {
		digests.V1, err = digestFiles(main, skill.Digested)
	}
	return digests, err
}

func digestFiles(main string, files []source.File) (string, error) {
	records, err := describe(files)
	return digest(main, records), err
}

// digest is that of lock files, and so can never change. It is [skills.Digest],
// from known sums, and with the files outside the skill under paths that start with "../".
func digest(main string, records []fileRecord) string {
	if len(records) == 0 {
		return ""
	}
	for i, record := range records {
		name, _ := filepath.Rel(path.Dir(main), record.Path) // both count from the root
		if record.Path == main {
			name = skills.MainFile
		}
		records[i].Path = filepath.ToSlash(name)
	}
	slices.SortStableFunc(records, func(a, b fileRecord) int { return strings.Compare(a.Path, b.Path) })
	sum := sha256.New()
	for _, record := range records {
		mode := "-"
		if record.Executable {
			mode = "x"
		}
		fmt.Fprintf(sum, "%s %s %s\x00", record.SHA256, mode, record.Path)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}
