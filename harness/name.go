package harness

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/skilldriver/skilldriver/skills"
)

// maxNameBytes leaves room for our prefixes and suffixes in a file name of 255.
const maxNameBytes = 200

// DirName returns the directory in which a skill of this name is put: the name
// itself, unless some file system or shell would refuse or misread it. Then it
// is the harmless part of the name and a hash, so that different names stay apart.
func DirName(name string) string {
	safe := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || r == unicode.ReplacementChar || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '-'
		}
		return r
	}, name)
	safe = strings.Trim(strings.ToValidUTF8(safe[:min(len(safe), maxNameBytes)], ""), ".- ")
	if safe == "" || isDeviceName(safe) {
		safe = strings.TrimSuffix("skill-"+safe, "-")
	}
	if safe == name {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", safe, sum[:4])
}

// isDeviceName reports whether Windows reserves the name.
func isDeviceName(name string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(name), ".")
	stem = strings.TrimRight(stem, " ")
	if len(stem) == 4 && unicode.IsDigit(rune(stem[3])) {
		return stem[:3] == "com" || stem[:3] == "lpt"
	}
	return slices.Contains([]string{"con", "prn", "aux", "nul"}, stem)
}

// unshadowed leaves out each skill whose ShadowedBy is in the list. Namesakes
// that remain, which no single view gives, cannot share a directory: the first stays.
func unshadowed(list []skills.Skill) []skills.Skill {
	listed, taken := make(map[string]bool, len(list)), make(map[string]bool, len(list))
	for _, skill := range list {
		listed[skill.ID] = true
	}
	var kept []skills.Skill
	for _, skill := range list {
		name := skills.FoldName(skill.Name)
		shadowed := skill.ShadowedBy != "" && listed[skill.ShadowedBy]
		if !shadowed && !taken[name] {
			kept, taken[name] = append(kept, skill), true
		}
	}
	return kept
}
