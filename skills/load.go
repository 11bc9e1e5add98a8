package skills

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/parallel"
)

// loaded is what a scan made of one real directory with a SKILL.md.
type loaded struct {
	// content is nil if the skill could not be loaded.
	content *folder
	tools   []string
	isFlow  bool
	// linkedFlow is true if the flow file is a link, so that it can change
	// without a change in the skill's directory.
	linkedFlow bool
	// depends lists the real directories that links to those two files lead through.
	depends []string
	// problems have paths that are relative to the skill's directory.
	problems []Problem
	// skills holds the value for each path that reaches this directory.
	skills map[string]*Skill
}

func (l *loaded) dependOn(dir string) { l.depends = append(l.depends, dir) }

// load turns what a walk found into skills, in order of precedence.
func (s *Scanner) load(w *walk, dirty changes) ([]*Skill, []Problem) {
	var firsts []candidate // the best path to each real directory
	slot := make(map[string]int, len(w.found))
	for _, c := range w.found {
		if _, ok := slot[c.dir]; !ok {
			slot[c.dir] = len(firsts)
			firsts = append(firsts, c)
		}
	}
	lean := w.onDisk() && len(firsts) > maxKeptTexts
	results := make([]*loaded, len(firsts))
	parallel.Each(len(firsts), func(i int) { results[i] = s.loadOne(w, firsts[i], dirty, lean) })

	s.loaded = make(map[string]*loaded, len(firsts))
	problems := w.problems
	for i, c := range firsts {
		s.loaded[c.dir] = results[i]
		for _, p := range results[i].problems {
			p.Path = path.Join(path.Dir(c.path), p.Path)
			problems = append(problems, p)
		}
		for _, dir := range results[i].depends {
			w.watchLinked(dir)
		}
	}
	return s.rank(w.found), withoutRepeatedLinks(problems)
}

// withoutRepeatedLinks reports a bad link once, although a skill inside another
// shares its files with that.
func withoutRepeatedLinks(problems []Problem) []Problem {
	seen := map[string]bool{}
	return slices.DeleteFunc(problems, func(p Problem) bool {
		if p.Code != CodeBadLink {
			return false
		}
		repeated := seen[p.Path]
		seen[p.Path] = true
		return repeated
	})
}

// rank makes a skill of each candidate that loaded, and orders them.
func (s *Scanner) rank(found []candidate) []*Skill {
	type ranked struct {
		*Skill
		place     place
		misplaced int // 1 if the directory is not named like the skill
	}
	var list []ranked
	for _, c := range found {
		if l := s.loaded[c.dir]; l.content != nil {
			r := ranked{Skill: s.skillAt(c.path, l), place: c.place}
			if FoldName(r.Name) != FoldName(dirName(c.path)) {
				r.misplaced = 1
			}
			list = append(list, r)
		}
	}
	slices.SortFunc(list, func(a, b ranked) int {
		return cmp.Or(a.place.compare(b.place), a.misplaced-b.misplaced, strings.Compare(a.Path, b.Path))
	})
	skills := make([]*Skill, len(list))
	for i, r := range list {
		skills[i] = r.Skill
	}
	return skills
}

func (s *Scanner) skillAt(file string, l *loaded) *Skill {
	if skill, ok := l.skills[file]; ok {
		return skill
	}
	doc := l.content.doc
	skill := &Skill{
		ID: s.cfg.IDPrefix + ":" + FoldName(doc.Name), Name: doc.Name, Description: doc.Description, Kind: KindKnowledge,
		Tags: doc.Tags, Version: doc.Version, Origin: s.cfg.Origin, ModelHidden: doc.ModelHidden, Tools: l.tools, Content: l.content,
	}
	skill.Path = file
	if l.isFlow {
		skill.Kind = KindFlowTemplate
	}
	if l.content.onDisk() {
		skill.Dir = l.content.toOS(l.content.dir)
	}
	l.skills[file] = skill
	return skill
}

// loadOne returns what the last scan made of a directory, if that still holds.
// With lean, the text of SKILL.md is not kept.
func (s *Scanner) loadOne(w *walk, c candidate, dirty changes, lean bool) *loaded {
	l := &loaded{skills: map[string]*Skill{}}
	if w.ctx.Err() != nil {
		return l
	}
	main := w.list(c.dir).main
	content, err := s.locate(w, c, l)
	if err != nil {
		l.add(main, err)
		return l
	}
	before := s.loaded[c.dir]
	last := before.contentAt(content)
	if last != nil && !dirty.above[content.dir] && !dirty.covers(content.main) && !before.linkedFlow {
		before.depends = l.depends
		return before
	}

	if dirty.all && last != nil && len(before.problems) == 0 && last.untouched() {
		content.snapshot = last.snapshot
	} else if err := s.readMain(content, c, last); err != nil && !l.fallBack(main, err, content, last) {
		return l
	}
	if lean && (last == nil || last.doc != content.doc) {
		content.shed()
	}
	l.content = content
	l.addFaults(main)
	l.inspect(w)
	if last != nil && last.doc == content.doc && !dirty.above[content.dir] && l.sameFindings(before) {
		before.depends = l.depends
		return before
	}
	return l
}

// contentAt returns the content, if there is one, and it is at the same real paths as f.
func (l *loaded) contentAt(f *folder) *folder {
	if l == nil || l.content == nil || l.content.main != f.main || l.content.dir != f.dir {
		return nil
	}
	return l.content
}

// fallBack reports why SKILL.md could not be read, and whether the last good
// copy now stands in for it.
func (l *loaded) fallBack(main string, err error, content, last *folder) bool {
	if errors.Is(err, errNotASkill) {
		return false
	}
	if l.add(main, err); last == nil {
		return false
	}
	l.problems[0].Message += " (the last good copy is served)"
	content.snapshot = last.snapshot
	return true
}

func (l *loaded) sameFindings(other *loaded) bool {
	return slices.Equal(l.problems, other.problems) && slices.Equal(l.tools, other.tools) && l.isFlow == other.isFlow && l.linkedFlow == other.linkedFlow
}
