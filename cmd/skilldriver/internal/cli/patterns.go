package cli

import (
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// patternFilter passes the skills that match an include pattern, if there is
// one, and no exclude pattern. Without patterns it is nil.
func patternFilter(include, exclude []string) (func(*skills.Skill) bool, error) {
	if len(include)+len(exclude) == 0 {
		return nil, nil
	}
	// FoldName turns slashes into hyphens, so that * matches across them.
	fold := func(patterns []string) (folded []string) {
		for _, pattern := range patterns {
			if strings.Contains(pattern, "/") && !strings.Contains(pattern, ":") {
				pattern += ":*" // a repo stands for its skills
			}
			folded = append(folded, skills.FoldName(strings.TrimSpace(pattern)))
		}
		return folded
	}
	for _, pattern := range slices.Concat(include, exclude) {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, usagef("%q is not a pattern: use *, ? and [a-z], and close each bracket", pattern)
		}
	}
	include, exclude = fold(include), fold(exclude)
	return func(s *skills.Skill) bool {
		name, id := skills.FoldName(s.Name), skills.FoldName(s.ID)
		matches := func(pattern string) bool {
			byName, _ := path.Match(pattern, name)
			byID, _ := path.Match(pattern, id)
			// An id starts with its repo, which a pattern for names must not match.
			return byName || byID && strings.Contains(pattern, ":")
		}
		return (len(include) == 0 || slices.ContainsFunc(include, matches)) && !slices.ContainsFunc(exclude, matches)
	}, nil
}
