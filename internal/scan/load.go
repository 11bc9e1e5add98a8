package scan

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/flow"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
)

// maxKeptTexts is the size of the largest scan on disk that keeps each SKILL.md
// in memory, so that the text agrees with the listing even while the file is
// being saved. A larger one reads the text when it is asked for.
const maxKeptTexts = 1000

// Skill is a skill at one of the paths that reach it. It does not change.
type Skill struct {
	// Path is that of SKILL.md, from the root.
	Path    string
	Content *Content
	// IsFlow is true for a flow template, and Tools holds the tools that its steps name.
	IsFlow bool
	Tools  []string
	// ExplicitOnly is true if the skill's [document.PolicyFile] keeps it from the model.
	ExplicitOnly bool

	// misnamed is 1 if the directory is not named like the skill, and else 0.
	misnamed int
}

// loadedDir is what a scan made of one real directory with a SKILL.md.
type loadedDir struct {
	// content is nil if the skill could not be loaded.
	content *Content
	isFlow  bool
	tools   []string
	// explicitOnly is [Skill.ExplicitOnly].
	explicitOnly bool
	// flowIsLink is true if the flow file can change without a change in the skill's directory.
	flowIsLink bool
	// linkDirs lists the real directories that links to SKILL.md and to the flow file lead through.
	linkDirs []string
	// problems have paths that are relative to the skill's directory.
	problems []problem.Problem
	// skills has one element for each path that reaches this directory.
	skills []*Skill
}

// load turns what a walk found into skills, in order of precedence.
func (s *Scanner) load(w *walk, dirty changes) ([]*Skill, []problem.Problem) {
	var best []candidate // the best path to each real directory
	loaded := make(map[string]*loadedDir, len(w.found))
	for _, c := range w.found {
		if _, seen := loaded[c.realDir]; !seen {
			loaded[c.realDir] = nil
			best = append(best, c)
		}
	}
	canReadAgain := w.OnDisk() || s.files.partial != nil
	mains := &parser{repo: s.cfg.Repo, dropsTexts: canReadAgain && len(best) > maxKeptTexts}
	results := make([]*loadedDir, len(best))
	parallel.Each(len(best), func(i int) { results[i] = s.loadDir(w, best[i], dirty, mains) })

	problems := w.problems
	for i, c := range best {
		loaded[c.realDir] = results[i]
		for _, p := range results[i].problems {
			p.Path = path.Join(path.Dir(c.path), p.Path)
			problems = append(problems, p)
		}
		for _, dir := range results[i].linkDirs {
			w.watchLinked(dir)
		}
	}
	s.loaded = loaded
	return s.inOrder(w.found), withoutRepeats(problems)
}

// withoutRepeats reports a file that is left out once, although a skill inside another shares its files with that.
func withoutRepeats(problems []problem.Problem) []problem.Problem {
	seen := map[string]bool{}
	return slices.DeleteFunc(problems, func(p problem.Problem) bool {
		if p.Code != problem.BadLink && p.Code != problem.SecretFile {
			return false
		}
		repeated := seen[p.Path]
		seen[p.Path] = true
		return repeated
	})
}

// inOrder makes a skill of each candidate that loaded, and sorts them.
func (s *Scanner) inOrder(found []candidate) []*Skill {
	type rankedSkill struct {
		*Skill
		rank int
	}
	ranked := make([]rankedSkill, 0, len(found))
	for _, c := range found {
		if dir := s.loaded[c.realDir]; dir.content != nil {
			ranked = append(ranked, rankedSkill{dir.skillAt(c.path), c.rank})
		}
	}
	slices.SortFunc(ranked, func(a, b rankedSkill) int {
		return cmp.Or(a.rank-b.rank, a.misnamed-b.misnamed, strings.Compare(a.Path, b.Path))
	})
	skills := make([]*Skill, len(ranked))
	for i, r := range ranked {
		skills[i] = r.Skill
	}
	return skills
}

func (d *loadedDir) skillAt(main string) *Skill {
	if at := slices.IndexFunc(d.skills, func(skill *Skill) bool { return skill.Path == main }); at >= 0 {
		return d.skills[at]
	}
	skill := &Skill{Path: main, Content: d.content, IsFlow: d.isFlow, Tools: d.tools, ExplicitOnly: d.explicitOnly}
	if text.FoldName(d.content.main.doc.Name) != text.FoldName(path.Base(path.Dir(main))) {
		skill.misnamed = 1
	}
	d.skills = append(d.skills, skill)
	return skill
}

// loadDir returns what the last scan made of a directory if that still holds, and else loads it.
func (s *Scanner) loadDir(w *walk, c candidate, dirty changes, mains *parser) *loadedDir {
	dir := &loadedDir{}
	if w.ctx.Err() != nil {
		return dir
	}
	mainName := w.Dir(c.realDir).Main.Name
	folder, err := w.LocateIn(c.realDir, c.path, dir.dependOn)
	if err != nil {
		dir.report(mainName, err)
		return dir
	}
	before := s.loaded[c.realDir]
	last := before.contentAt(folder)
	if last != nil && !before.isOutdated(dirty) {
		before.linkDirs = dir.linkDirs
		return before
	}

	content := &Content{Folder: folder, files: s.files}
	if dirty.all && last != nil && len(before.problems) == 0 && last.isUntouched() {
		content.main = last.main
	} else {
		err = content.readMain(mains, last)
	}
	switch {
	case errors.Is(err, errTextLink):
		return s.loadDir(w, c, dirty, mains)
	case errors.Is(err, errNotASkill):
		return dir
	case err != nil && last == nil:
		dir.report(mainName, err)
		return dir
	case err != nil && last.main.textDropped:
		dir.report(mainName, err).Message += " (the skill stays listed, but cannot be loaded until this is mended)"
		content.main = last.main
	case err != nil:
		dir.report(mainName, err).Message += " (the last good copy is served)"
		content.main = last.main
	}
	sameDocument := last != nil && last.main.doc == content.main.doc
	dir.content = content
	dir.reportFaults(mainName)
	dir.checkFiles(w)
	if sameDocument && !dirty.above[folder.Dir] && dir.sameFindings(before) {
		before.linkDirs = dir.linkDirs
		return before
	}
	return dir
}

// contentAt returns the content, if there is one and it is at the same real paths as folder. d may be nil.
func (d *loadedDir) contentAt(folder *skillfs.Folder) *Content {
	if d == nil || d.content == nil || d.content.Folder.Main != folder.Main || d.content.Folder.Dir != folder.Dir {
		return nil
	}
	return d.content
}

func (d *loadedDir) isOutdated(dirty changes) bool {
	folder := d.content.Folder
	problemsMayBeGone := dirty.gitRules && len(d.problems) > 0
	return dirty.above[folder.Dir] || dirty.covers(folder.Main) || d.flowIsLink || problemsMayBeGone
}

func (d *loadedDir) sameFindings(other *loadedDir) bool {
	sameFlow := d.isFlow == other.isFlow && d.flowIsLink == other.flowIsLink && slices.Equal(d.tools, other.tools)
	return sameFlow && d.explicitOnly == other.explicitOnly && slices.Equal(d.problems, other.problems)
}

func (d *loadedDir) dependOn(dir string) { d.linkDirs = append(d.linkDirs, dir) }

// report adds a warning about one of the skill's files, and returns it.
func (d *loadedDir) report(name string, err error) *problem.Problem {
	p := problem.Of(skillfs.Cause(err), problem.InvalidSkill, problem.SeverityWarning)
	p.Path = name
	d.problems = append(d.problems, p)
	return &d.problems[len(d.problems)-1]
}

// reportFaults reports the faults after which the skill may not be what its
// author meant. Validation reports the others.
func (d *loadedDir) reportFaults(mainName string) {
	for _, f := range d.content.main.doc.Faults {
		if f.Kind != document.FaultYAML && f.Kind != document.FaultComment && f.Kind != document.FaultFence {
			d.report(mainName, &problem.Error{Code: problem.InvalidSkill, Line: f.Line, Message: f.Message})
		}
	}
}

// checkFiles looks at the skill's other files, and drops a skill that is too large.
func (d *loadedDir) checkFiles(w *walk) {
	folder := d.content.Folder
	problems, err := w.Check(w.ctx, folder)
	if err != nil {
		d.content = nil
		d.report(document.FileName, err)
		return
	}
	d.problems = append(d.problems, problems...)
	if w.Dir(folder.Dir).Has(path.Dir(document.PolicyFile)) {
		policy, _ := w.ReadLinked(folder.Dir, document.PolicyFile) // most skills have none
		d.explicitOnly = document.ForbidsImplicitUse([]byte(policy))
	}
	entry, exists := w.Dir(folder.Dir).Lookup(flow.FileName)
	if !exists || entry.Type.IsDir() {
		return
	}
	if entry.Type == fs.ModeSymlink {
		d.flowIsLink = true
		_, _, _ = w.Trace(folder.Dir, flow.FileName, d.dependOn) // a bad link has been reported
	}
	if err := d.readFlow(w); err != nil {
		d.report(flow.FileName, err).Message += " (the skill is served as knowledge)"
	}
}

func (d *loadedDir) readFlow(w *walk) error {
	listed, err := w.Find(w.ctx, d.content.Folder, flow.FileName, skillfs.Options{})
	if err != nil {
		return err
	}
	file, err := listed.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	parsed, err := flow.Read(file)
	if err != nil {
		return err
	}
	d.isFlow, d.tools = true, parsed.Tools()
	return nil
}
