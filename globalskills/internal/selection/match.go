package selection

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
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

// failure returns the error that says why there is no skill, or nil.
func (m *match) failure() *skills.Problem {
	for i, problem := range m.Problems {
		if problem.Severity == skills.SeverityError {
			return &m.Problems[i]
		}
	}
	return nil
}

func (m *match) addToError(note string) {
	if failure := m.failure(); failure != nil && note != "" {
		failure.Message += " (" + note + ")"
	}
}

// A discovery is the result of a search of one directory and all below it.
type discovery struct {
	mains    []string // best first
	problems []skills.Problem
	pending  bool
	// orderGuessed is set while the order depends on missing plugin manifests.
	orderGuessed bool
}

func (t *Tree) discover(dir string) *discovery {
	if found := t.found[dir]; found != nil {
		return found
	}
	t.checkpoint(true)
	found := &discovery{}
	found.mains, found.problems = scan.FindUnder(t.FS, dir)
	found.pending = t.checkpoint(true)
	if count := len(found.mains); found.pending && count > 0 {
		t.order.Rank(found.mains[count-1])
		found.orderGuessed = t.checkpoint(true)
	}
	t.found[dir] = found
	return found
}

func (t *Tree) match(ctx context.Context, selector string) *match {
	spec, layout := splitSelector(selector)
	spec.URL = t.Name
	var m *match
	switch {
	case layout != nil:
		return t.matchInPlugin(ctx, spec, *layout)
	case spec.IsAll():
		m = t.matchUnder(spec)
	case spec.IsPath():
		m = t.matchPath(spec)
	default:
		return t.matchName(ctx, spec, t.discover("."))
	}
	switch {
	case m.Paths != nil:
		return m
	case spec.Fallback() == "":
		listed := t.orListedPlugin(ctx, spec, m)
		listed.pending = listed.pending || m.pending
		return listed
	case m.pending:
		return m
	}
	spec.Skill = spec.Fallback()
	return t.matchName(ctx, spec, t.discover("."))
}

// matchUnder answers * and DIR/*, and tells what they do not reach.
func (t *Tree) matchUnder(spec skills.Spec) *match {
	m := t.matchAll(spec, t.discover(spec.Dir()))
	if spec.Dir() != "." {
		if _, _, err := t.reader.Resolve(".", path.Join(spec.Dir(), skills.MainFile)); isInSubmodule(err) {
			return inSubmodule(spec.Dir(), err)
		}
		return m
	}
	var notes []skills.Problem
	if note := t.unsearched(); note != "" {
		notes = append(notes, warning(skills.CodeSubmodule, "", "%s", note))
	}
	notes = append(notes, PluginsLeftOut(&plugin.Reader{Tree: t.reader.Tree})...)
	t.checkpoint(true)
	at := len(m.Problems)
	if m.Paths == nil {
		at-- // the error stays last
	}
	m.Problems = slices.Insert(m.Problems, at, notes...)
	return m
}

func (t *Tree) matchAll(spec skills.Spec, found *discovery) *match {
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
	if m.Paths == nil {
		m.Problems = append(m.Problems, WhyMissing(t.Noun, spec, nil, nil))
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
	case isInSubmodule(err):
		return inSubmodule(spec.Dir(), err)
	}
	found := t.discover(".")
	var places []*skills.Skill
	for _, main := range found.mains {
		places = append(places, placeholder("", main))
	}
	return noMatch(WhyMissing(t.Noun, spec, places, found.problems), found.pending)
}

func isInSubmodule(err error) bool { return errors.Is(err, skillfs.ErrInSubmodule) }

func inSubmodule(dir string, err error) *match {
	problem := warning(skills.CodeSubmodule, dir, "the path %v; %s", err, SubmoduleAdvice)
	problem.Severity = skills.SeverityError
	return noMatch(problem, false)
}

// SubmoduleAdvice says what to do about a skill in a submodule.
const SubmoduleAdvice = "submodules are not fetched, so name the submodule's own repo in the spec"

// conclude drops the skills that cannot be served, and adds the problems of all.
func (m *match) conclude(selector string, stored, digested layout) {
	m.Paths = slices.DeleteFunc(m.Paths, func(main string) bool {
		skill := stored[main]
		m.pending = m.pending || skill.pending || digested[main].pending
		for _, problem := range skill.problems {
			if skill.files == nil && problem.Path == main && !IsAll(selector) {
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
