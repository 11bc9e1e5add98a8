package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// A match is what one selector has come to so far.
type match struct {
	source.Match
	// pending is set while the outcome depends on missing content. Paths then holds the likely outcome.
	pending bool
}

func matchOf(main string, pending bool) *match {
	return &match{source.Match{Paths: []string{main}}, pending}
}

func noMatch(problem skills.Problem, pending bool) *match {
	return &match{source.Match{Problems: []skills.Problem{problem}}, pending}
}

// A discovery is the result of a search of the whole tree.
type discovery struct {
	mains    []string // best first
	problems []skills.Problem
	pending  bool
	// orderGuessed is set while the order depends on missing plugin manifests.
	orderGuessed bool
}

func (t *Tree) discover() *discovery {
	if t.found != nil {
		return t.found
	}
	t.checkpoint(true)
	found := &discovery{}
	found.mains, found.problems = scan.Find(t.FS)
	found.pending = t.checkpoint(true)
	if count := len(found.mains); found.pending && count > 0 {
		t.order.Rank(found.mains[count-1])
		found.orderGuessed = t.checkpoint(true)
	}
	t.found = found
	return found
}

func (t *Tree) match(ctx context.Context, selector string) *match {
	spec := skills.Spec{URL: t.Name, Skill: selector}
	switch {
	case spec.IsAll():
		return t.matchAll(spec)
	case spec.IsPath():
		found := t.matchPath(spec)
		if found.Paths != nil || found.pending || spec.Fallback() == "" {
			return found
		}
		spec.Skill = spec.Fallback()
	}
	return t.matchName(ctx, spec)
}

func (t *Tree) matchAll(spec skills.Spec) *match {
	found := t.discover()
	// A skill.md may be a page of documentation, whose neighbours must not be fetched.
	isCertain := func(main string) bool { return path.Base(main) == skills.MainFile }
	complete := t.readHeaders(slices.DeleteFunc(slices.Clone(found.mains), isCertain))
	m := &match{source.Match{Problems: slices.Clone(found.problems)}, found.pending || !complete}
	for _, main := range t.oncePerDirectory(found.mains) {
		if header := t.Headers[main]; isCertain(main) || header.Name != "" {
			m.Paths = append(m.Paths, main)
		} else {
			m.Problems = append(m.Problems, header.Problems...)
		}
	}
	if note := t.unsearched(); note != "" {
		m.Problems = append(m.Problems, warning(skills.CodeSubmodule, "", "%s", note))
	}
	if m.Paths == nil {
		m.Problems = append(m.Problems, WhyMissing(spec, nil, nil))
	}
	return m
}

// oncePerDirectory keeps one of the paths that links lead to the same directory:
// the best, and among equals the one without a link.
func (t *Tree) oncePerDirectory(mains []string) (kept []string) {
	position := map[string]int{}
	for _, main := range mains {
		realDir, _, _ := t.reader.Resolve(".", path.Dir(main))
		at, seen := position[realDir]
		if !seen {
			position[realDir] = len(kept)
			kept = append(kept, main)
		} else if realDir == path.Dir(main) && !t.outranks(kept[at], main) {
			kept[at] = main
		}
	}
	return kept
}

func (t *Tree) outranks(main, other string) bool { return t.order.Rank(main) < t.order.Rank(other) }

// matchPath also finds a skill where no search looks.
func (t *Tree) matchPath(spec skills.Spec) *match {
	realDir, mode, err := t.reader.Resolve(".", spec.Dir())
	if err == nil && mode.IsDir() {
		if name := t.reader.Dir(realDir).Main.Name; name != "" {
			return matchOf(path.Join(spec.Dir(), name), false)
		}
		_, _, err = t.reader.Resolve(realDir, skills.MainFile)
	}
	switch {
	case errors.Is(err, skillfs.ErrNotFetched):
		return &match{pending: true}
	case errors.Is(err, skillfs.ErrInSubmodule):
		problem := warning(skills.CodeSubmodule, spec.Dir(), "the path %v; %s", err, SubmoduleAdvice)
		problem.Severity = skills.SeverityError
		return noMatch(problem, false)
	}
	found := t.discover()
	var places []*skills.Skill
	for _, main := range found.mains {
		places = append(places, placeholder("", main))
	}
	return noMatch(WhyMissing(spec, places, found.problems), found.pending)
}

// SubmoduleAdvice says what to do about a skill in a submodule.
const SubmoduleAdvice = "submodules are not fetched, so name the submodule's own repo in the spec"

// matchName tries each directory of that name, with only the skills that could
// win against it. If none holds the name, any skill could.
func (t *Tree) matchName(ctx context.Context, spec skills.Spec) *match {
	found, name := t.discover(), text.FoldName(spec.Skill)
	for i, main := range found.mains {
		if t.dirName(main) != name {
			continue
		}
		rivals := i
		for rivals > 0 && !t.outranks(found.mains[rivals-1], main) {
			rivals--
		}
		contenders := append(slices.Clone(found.mains[:rivals]), main)
		if found.orderGuessed && !strings.Contains("/"+main, "/skills/") {
			// It is probably in no plugin, so any plugin's skill may turn out to win against it.
			t.readHeaders(found.mains)
		}
		if !t.readHeaders(contenders) {
			return matchOf(main, true)
		}
		if text.FoldName(t.Headers[main].Name) == name {
			return t.matchAmong(ctx, spec, contenders)
		}
	}
	if !t.readHeaders(found.mains) {
		return &match{pending: true}
	}
	return t.matchAmong(ctx, spec, found.mains)
}

// dirName returns the folded name of a skill's directory.
func (t *Tree) dirName(main string) string {
	dir := path.Dir(main)
	if dir == "." {
		dir = t.Name
	}
	return text.FoldName(path.Base(dir))
}

// matchAmong applies a name to contenders whose headers are known.
func (t *Tree) matchAmong(ctx context.Context, spec skills.Spec, contenders []string) *match {
	var list []*skills.Skill
	problems := slices.Clone(t.found.problems)
	for _, main := range contenders {
		if header := t.Headers[main]; header.Name != "" {
			list = append(list, placeholder(header.Name, main))
		} else {
			problems = append(problems, header.Problems...)
		}
	}
	if chosen := spec.Select(list); chosen != nil {
		return matchOf(chosen[0].Path, t.found.pending)
	}
	problem := WhyMissing(spec, list, problems)
	missing := noMatch(problem, t.found.pending)
	if problem.Code == skills.CodeSkillNotFound {
		missing.PassedOver = t.passedOver(ctx, spec)
		if note := cmp.Or(missing.PassedOver, t.unsearched()); note != "" {
			missing.Problems[0].Message += " (" + note + ")"
		}
	}
	return missing
}

// conclude drops the skills that cannot be served, and adds the problems of all.
func (m *match) conclude(selector string, stored, digested layout) {
	m.Paths = slices.DeleteFunc(m.Paths, func(main string) bool {
		skill := stored[main]
		m.pending = m.pending || skill.pending || digested[main].pending
		for _, problem := range skill.problems {
			if skill.files == nil && problem.Path == main && selector != "*" {
				problem.Severity = skills.SeverityError
			}
			m.Problems = append(m.Problems, problem)
		}
		return skill.files == nil
	})
}

func warning(code skills.Code, file, format string, args ...any) skills.Problem {
	message := fmt.Sprintf(format, args...)
	return skills.Problem{Code: code, Severity: skills.SeverityWarning, Path: file, Message: message}
}
