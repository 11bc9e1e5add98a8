package validate

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Exists reports whether a path, counted from an anchor of the skill, leads to something.
type Exists func(anchor skillfs.Anchor, name string) bool

// Named warns of each file that a skill's Markdown names and that does not exist.
// name is the Markdown file's path in the skill, and shownAs its path in the problems.
//
// SKILL.md is searched for links and for paths. Other files quote more than they
// name, so only their links count, and templates and examples are passed over.
func Named(shownAs, name, content string, exists Exists) []problem.Problem {
	first, _, _ := strings.Cut(name, "/")
	if slices.Contains([]string{"assets", "templates", "examples"}, first) {
		return nil
	}
	c := &fileCheck{path: shownAs}
	seen := map[string]bool{}
	number, inCode := 0, false
	hasPlaceholders := skillfs.MayHavePlaceholder(content)
	check := func(anchor skillfs.Anchor, target string) {
		if target = path.Clean(target); !seen[target] && !exists(anchor, target) {
			c.warn(number,
				"the text names %s, which the skill does not have; add the file, or correct the path", target)
			c.problems[len(c.problems)-1].Code = problem.FileNotFound
		}
		seen[target] = true
	}
	for line := range strings.Lines(content) {
		number++
		if start := strings.TrimSpace(line); strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~") {
			inCode = !inCode
		}
		for _, target := range linksIn(line) {
			if !inCode && !exists(skillfs.Nearby, target) {
				check(skillfs.SkillDir, path.Join(path.Dir(name), target))
			}
		}
		if name != "SKILL.md" {
			continue
		}
		if hasPlaceholders {
			checkPlaceholders(line, check)
		}
		for _, target := range skillfs.BarePaths(line) {
			dir, _, _ := strings.Cut(target, "/")
			// Any other directory is more likely one of the user's project.
			isSkills := dir == "references" || dir == "scripts" || dir == "assets" || exists(skillfs.SkillDir, dir)
			if isSkills && namesFile(target) {
				check(skillfs.Nearby, target)
			}
		}
		if inCode || !strings.Contains(line, "../") { // the pattern is slow, and few lines can match it
			continue
		}
		for _, match := range upwardMarkdown().FindAllStringSubmatch(line, -1) {
			check(skillfs.SkillDir, match[1])
		}
	}
	return c.problems
}

func checkPlaceholders(line string, check func(anchor skillfs.Anchor, target string)) {
	for p := range skillfs.Placeholders(line) {
		if p.Defined && p.Anchor != skillfs.ProjectDir && namesFile(p.Path) {
			check(p.Anchor, p.Path)
		}
	}
}

var (
	codeSpan = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("`[^`]*`") })
	// A target with a colon is a URL. One with brackets, $ or * is a pattern.
	relativeLink = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\]\(([^\s()<>{}$*:#?/~][^\s()<>{}$*:#?]*)(?:#[^\s)]*)?(?:\s+"[^"]*")?\)`)
	})
	upwardMarkdown = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?:^|[\\s`])((?:\\.\\./)+[\\w./-]+\\.(?:md|sh|py))\\b")
	})
)

// linksIn returns the files that the Markdown links of a line lead to.
func linksIn(line string) (targets []string) {
	if !strings.Contains(line, "](") {
		return nil
	}
	for _, match := range relativeLink().FindAllStringSubmatch(codeSpan().ReplaceAllString(line, ""), -1) {
		if target, err := url.PathUnescape(match[1]); err == nil && namesFile(target) {
			targets = append(targets, target)
		}
	}
	return targets
}

func namesFile(name string) bool { return len(path.Ext(name)) > len(".") }
