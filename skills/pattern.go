package skills

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
)

// PatternRules returns the rules for include and exclude patterns. A skill must
// match a pattern of each include list that is not empty, and no exclude pattern.
//
// A pattern is a name (pdf-*), an id (home:*) or a repo (acme/*), with the
// wildcards of [path.Match]. A * also matches slashes, and case does not matter.
//
// A skill that is excluded by its id is hidden under every other id too. A
// pattern for a whole source, such as home:* or acme/kit, removes only that
// source, so an identical skill from elsewhere stays.
func PatternRules(include [][]string, exclude []string) ([]Rule, error) {
	var rules []Rule
	excluded, err := parsePatterns(exclude)
	if err != nil {
		return nil, err
	}
	ofSources := slices.DeleteFunc(slices.Clone(excluded), func(p pattern) bool { return !p.wholeSource })
	ofSkills := slices.DeleteFunc(excluded, func(p pattern) bool { return p.wholeSource })
	if len(ofSkills) > 0 {
		rules = append(rules, Rule{Hides: ofSkills.excludes, Fixed: true, AllCopies: true})
	}
	if len(ofSources) > 0 {
		rules = append(rules, Rule{Hides: ofSources.excludes, Fixed: true})
	}
	for _, list := range include {
		included, err := parsePatterns(list)
		if err != nil {
			return nil, err
		}
		if len(included) > 0 {
			rules = append(rules, includeRule(included, list))
		}
	}
	return rules, nil
}

func includeRule(included patterns, asWritten []string) Rule {
	reason := "it is filtered out, because it matches no include pattern of: " + strings.Join(asWritten, ", ")
	return Rule{Fixed: true, Hides: func(_ context.Context, skill *Skill) string {
		if included.firstMatch(skill) != nil {
			return ""
		}
		return reason
	}}
}

type pattern struct {
	// The globs are folded. The one for names is empty if the pattern is for ids.
	nameGlob string
	idGlobs  []string
	// wholeSource is true if the pattern says nothing of the skill, only of its source.
	wholeSource bool
	// reason is what an exclude rule answers.
	reason string
}

type patterns []pattern

func parsePatterns(texts []string) (patterns, error) {
	var parsed patterns
	for _, text := range texts {
		text = strings.TrimSpace(text)
		glob := foldKeepingSlashes(text)
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("%q is not a pattern: use *, ? and [a-z], and close each bracket", text)
		}
		p := pattern{reason: fmt.Sprintf("it is filtered out by the exclude pattern %q", text)}
		hasColon, hasSlash := strings.Contains(text, ":"), strings.Contains(text, "/")
		if hasColon {
			p.idGlobs = append(p.idGlobs, glob)
		}
		if hasSlash {
			// A repo stands for its skills. Its host may have a colon and a port.
			p.idGlobs = append(p.idGlobs, glob+":*")
		} else {
			p.nameGlob = glob
		}
		p.wholeSource = strings.HasSuffix(text, ":*") || hasSlash && !hasColon
		parsed = append(parsed, p)
	}
	return parsed, nil
}

// foldKeepingSlashes folds as [FoldName] does, but turns each slash into a NUL.
// Folding leaves no other NUL, and path.Match lets a * match one.
func foldKeepingSlashes(text string) string {
	segments := strings.Split(text, "/")
	for i, segment := range segments {
		segments[i] = FoldName(segment)
	}
	return strings.Join(segments, "\x00")
}

func (list patterns) excludes(_ context.Context, skill *Skill) (reason string) {
	if p := list.firstMatch(skill); p != nil {
		return p.reason
	}
	return ""
}

// firstMatch returns the first pattern that the skill matches, or nil.
func (list patterns) firstMatch(skill *Skill) *pattern {
	name, id := FoldName(skill.Name), ""
	for i := range list {
		p := &list[i]
		if matchesGlob(p.nameGlob, name) {
			return p
		}
		for _, glob := range p.idGlobs {
			if id == "" {
				id = foldKeepingSlashes(skill.ID)
			}
			if matchesGlob(glob, id) {
				return p
			}
		}
	}
	return nil
}

func matchesGlob(glob, text string) bool {
	matched, _ := path.Match(glob, text) // parsePatterns has checked the glob
	return matched
}
