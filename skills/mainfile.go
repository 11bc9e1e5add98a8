package skills

import (
	"cmp"
	"errors"
	"hash/maphash"
	"path"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// locate finds the real SKILL.md and the real directory of a candidate.
func (s *Scanner) locate(w *walk, c candidate, into *loaded) (*folder, error) {
	l := w.list(c.dir)
	f := &folder{tree: w.tree, dir: c.dir, main: join(c.dir, l.main), skip: w.skip, git: s.cfg.Git, committed: s.cfg.Origin.Source == SourceGlobal}
	if s.cfg.Layout != ProvidersOnly && gitsyntax.Within(c.dir, w.root) {
		f.bound = w.root
	}
	if l.mainType.IsRegular() {
		return f, nil
	}
	target, mode, err := w.trace(c.dir, l.main, into.dependOn)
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
	if err == nil && !gitsyntax.Within(f.main, f.root) && !gitsyntax.Within(f.main, c.dir) && path.Base(f.main) != MainFile && f.doc.HasFault(FaultNoHeader, FaultNoDescription) {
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
