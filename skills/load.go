package skills

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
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

// locate finds the real SKILL.md and the real directory of a candidate.
func (s *Scanner) locate(w *walk, c candidate, into *loaded) (*folder, error) {
	l := w.list(c.dir)
	f := &folder{tree: w.tree, dir: c.dir, main: join(c.dir, l.main), skip: w.skip, committed: s.cfg.Origin.Source == SourceGlobal}
	if s.cfg.Layout != ProvidersOnly && within(c.dir, w.root) {
		f.bound = w.root
	}
	if l.mainType.IsRegular() {
		return f, nil
	}
	target, mode, err := w.resolve(c.dir, l.main)
	if err == nil {
		into.linkedTo = path.Dir(target)
	} else if errors.Is(err, fs.ErrNotExist) {
		into.linkedTo = target
	}
	ownLink := s.cfg.FollowOutside && strings.EqualFold(path.Ext(target), ".md")
	if err == nil && !ownLink && !f.reaches(target) {
		err = errLinkLeaves
	}
	if err == nil && mode.IsRegular() && !ownLink && path.Base(target) != MainFile && (&ignorer{folder: f}).ignores(target, false) {
		err = errLinkToIgnored
	}
	if err != nil {
		return nil, &Error{Code: CodeBadLink, Message: linkProblem(c.path, err).Message}
	}
	if !mode.IsRegular() {
		return nil, errNotRegular
	}
	// A lone link to another skill's SKILL.md stands for that whole skill.
	if f.main = target; len(l.files)+len(l.links)+len(l.dirs) == 0 && path.Base(target) == MainFile {
		f.dir = path.Dir(target)
	}
	return f, nil
}

var errNotASkill = errors.New("a page about skills, not a skill")

func (s *Scanner) readMain(f *folder, c candidate, last *folder) error {
	f.readAt = time.Now()
	raw, info, err := f.read(f.main)
	if err != nil {
		return err
	}
	f.mainFile = File{Path: MainFile, Size: info.Size(), Executable: info.Mode()&0o100 != 0, ModTime: info.ModTime()}
	if f.sum = maphash.String(sumSeed, raw); last != nil && last.sum == f.sum {
		f.doc, f.lean = last.doc, last.lean
		return nil
	}
	name := dirName(c.path)
	if name == "." {
		name = path.Base(cmp.Or(s.cfg.Origin.Repo, f.root))
	}
	f.doc, err = parse(raw, name)
	if err == nil && !within(f.main, f.root) && !within(f.main, c.dir) && path.Base(f.main) != MainFile && f.doc.HasFault(FaultNoHeader, FaultNoDescription) {
		return &Error{Code: CodeBadLink, Message: linkProblem(c.path, errLinkLeaves).Message} // somebody's notes, not a skill
	}
	if path.Base(c.path) == MainFile {
		return err
	}
	// Documentation has pages called skill.md, so that spelling must prove itself.
	if err == nil && f.doc.HasFault(FaultNoHeader) || !inProvider(c.path) && (err != nil || f.doc.HasFault(FaultNoName, FaultNoDescription)) {
		return errNotASkill
	}
	return err
}

func (l *loaded) add(name string, err error) {
	p := ProblemOf(reason(err), CodeInvalidSkill, SeverityWarning)
	p.Path = name
	l.problems = append(l.problems, p)
}

// addFaults reports the faults after which the skill may not be what its
// author meant. Validation reports the others.
func (l *loaded) addFaults(main string) {
	for _, f := range l.content.doc.Faults {
		if f.Kind != FaultYAML && f.Kind != FaultComment && f.Kind != FaultFence {
			l.add(main, &Error{Code: CodeInvalidSkill, Line: f.Line, Message: f.Message})
		}
	}
}

// inspect checks the skill's other files, where the listings show a reason to.
func (l *loaded) inspect(w *walk) {
	var quick census
	if quick.count(w.listings, l.content.dir, 0); quick.doubtful() {
		found, err := l.content.survey(w.ctx)
		if CodeOf(err) == CodeTooLarge {
			l.content = nil
			l.add(MainFile, err)
			return
		}
		l.problems = append(l.problems, found.problems...)
	}
	if w.list(l.content.dir).flow {
		flow, err := LoadFlow(w.ctx, l.content)
		if err != nil {
			l.add(FlowFile, err)
			l.problems[len(l.problems)-1].Message += fmt.Sprintf(" (the skill is served as %s)", KindKnowledge)
			return
		}
		l.isFlow, l.tools = true, flow.Tools()
	}
}
