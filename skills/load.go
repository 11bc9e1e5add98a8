package skills

import (
	"cmp"
	"errors"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// loaded is what a scan made of one real directory with a SKILL.md.
type loaded struct {
	// content is nil if the skill could not be loaded.
	content *folder
	tools   []string
	isFlow  bool
	// linkedTo is the real directory that a linked SKILL.md is, or should be, in.
	linkedTo string
	// problems have paths that are relative to the skill's directory.
	problems []Problem
	// skills holds the value for each path that reaches this directory.
	skills map[string]*Skill
}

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
	inParallel(len(firsts), func(i int) { results[i] = s.loadOne(w, firsts[i], dirty, lean) })

	problems := w.problems
	s.loaded = make(map[string]*loaded, len(firsts))
	for i, c := range firsts {
		s.loaded[c.dir] = results[i]
		for _, p := range results[i].problems {
			p.Path = path.Join(path.Dir(c.path), p.Path)
			problems = append(problems, p)
		}
		if results[i].linkedTo != "" {
			w.watch.need(results[i].linkedTo)
		}
	}
	return s.rank(w.found), problems
}

func inParallel(n int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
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
	var last *folder
	before := s.loaded[c.dir]
	if before != nil && before.content != nil && before.content.main == content.main && before.content.dir == content.dir {
		last = before.content
		if !dirty.covers(content.main) && !dirty.above[content.dir] {
			return before
		}
	}
	if dirty.all && last != nil && len(before.problems) == 0 && last.untouched() {
		content.snapshot = last.snapshot
	} else if err := s.readMain(content, c, last); errors.Is(err, errNotASkill) {
		return l
	} else if err != nil {
		l.add(main, err)
		if last == nil {
			return l
		}
		l.problems[0].Message += " (the last good copy is served)"
		content.snapshot = last.snapshot
	}
	if lean && (last == nil || last.doc != content.doc) {
		content.shed()
	}
	l.content = content
	l.addFaults(main)
	l.inspect(w)
	if last != nil && last.doc == content.doc && !dirty.above[content.dir] &&
		slices.Equal(l.problems, before.problems) && slices.Equal(l.tools, before.tools) && l.isFlow == before.isFlow {
		return before
	}
	return l
}
