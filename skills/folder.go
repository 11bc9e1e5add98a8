package skills

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// folder is the [Content] of a scanned skill. Its files other than SKILL.md
// are read when asked for.
type folder struct {
	tree
	// dir and main are the real paths of the directory and of SKILL.md.
	dir, main string
	// bound is the real directory, besides dir, within which links may lead.
	bound string
	skip  map[string]bool
	git   Git
	// committed is true when every file came out of git.
	committed bool

	snapshot
}

func (f *folder) Files(ctx context.Context) ([]File, error) {
	found, err := f.survey(ctx)
	return found.files, err
}

func (f *folder) Open(_ context.Context, name string) (io.ReadCloser, error) {
	if name == MainFile {
		raw, err := f.raw()
		return io.NopCloser(strings.NewReader(raw)), err
	}
	notFound := Errorf(CodeFileNotFound, "the skill has no file %q", name)
	if !fs.ValidPath(name) || strings.Contains(name, `\`) {
		return nil, notFound
	}
	rules := &ignorer{folder: f}
	target, mode := f.dir, fs.ModeDir
	for segment := range strings.SplitSeq(name, "/") {
		info, err := fs.Lstat(f.fsys, join(target, segment))
		if err != nil {
			return nil, notFound
		}
		if target, mode, err = f.enter(rules, target, segment, info.Mode().Type()); err != nil {
			return nil, notFound
		}
	}
	if !mode.IsRegular() {
		return nil, notFound
	}
	return f.openFile(name, target)
}

func (f *folder) openFile(name, target string) (io.ReadCloser, error) {
	fenceDir := f.bound
	if gitsyntax.Within(target, f.dir) {
		fenceDir = f.dir
	}
	file, info, err := f.openWithin(fenceDir, target)
	if err != nil {
		return nil, Errorf(CodeFileNotFound, "the skill's file %q cannot be read: %w", name, reason(err))
	}
	if info.Size() >= gitsyntax.MaxPointerSize {
		return file, nil
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSkillSize))
	if gitsyntax.IsLFSPointer(data) {
		return nil, Errorf(CodeLFSPointer, "%q is a Git LFS pointer, not the file itself; install git-lfs and run `git lfs pull`", name)
	}
	return smallFile{bytes.NewReader(data)}, err
}

// smallFile can seek, as the file that it was read from can.
type smallFile struct{ *bytes.Reader }

func (smallFile) Close() error { return nil }

// reaches reports whether a link of the skill may lead to this real path.
func (f *folder) reaches(target string) bool {
	return gitsyntax.Within(target, f.dir) || f.bound != "" && gitsyntax.Within(target, f.bound)
}

var (
	errNotServed     = errors.New("not one of the skill's files")
	errLinkToIgnored = errors.New("leads to a file that git ignores")
)

// enter decides whether an entry of a real directory belongs to the skill, and
// returns what it really is.
func (f *folder) enter(rules *ignorer, dir, name string, mode fs.FileMode) (string, fs.FileMode, error) {
	target := join(dir, name)
	if neverEntered(name) || name == ".DS_Store" || f.skip[target] || rules.ignores(target, mode.IsDir()) {
		return "", 0, errNotServed
	}
	if mode != fs.ModeSymlink {
		return target, mode, nil
	}
	target, mode, err := f.resolve(dir, name)
	switch {
	case err != nil:
		return "", 0, err
	case !f.reaches(target):
		return "", 0, errLinkLeaves
	case gitsyntax.Within(dir, target) || gitsyntax.Within(f.dir, target):
		return "", 0, errLinkLoop
	case rules.ignores(target, mode.IsDir()):
		return "", 0, errLinkToIgnored
	}
	return target, mode, nil
}

// survey is a list of a skill's files in the making.
type survey struct {
	*folder
	ctx   context.Context
	rules *ignorer
	trail []string // the real directories from the skill's to here
	dirs  int
	size  int64

	files    []File
	problems []Problem
}

func (f *folder) survey(ctx context.Context) (*survey, error) {
	s := &survey{folder: f, ctx: ctx, rules: &ignorer{folder: f}, files: []File{f.mainFile}, size: f.mainFile.Size}
	if err := s.add(".", f.dir); err != nil {
		return &survey{}, err
	}
	slices.SortFunc(s.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return s, nil
}

// add lists the real directory dir, which the skill has at the path at.
func (s *survey) add(at, dir string) error {
	if s.dirs++; s.dirs > MaxSkillFiles || len(s.trail) > MaxDepth {
		return Errorf(CodeTooLarge, "the skill has more than %d directories, or nests them deeper than %d", MaxSkillFiles, MaxDepth)
	}
	s.trail = append(s.trail, dir)
	defer func() { s.trail = s.trail[:len(s.trail)-1] }()
	// What cannot be listed cannot be served either, so the error is dropped.
	entries, _ := fs.ReadDir(s.fsys, dir)
	for _, entry := range entries {
		name := join(at, entry.Name())
		if name == MainFile || at == "." && join(dir, name) == s.main {
			continue
		}
		target, mode, err := s.enter(s.rules, dir, entry.Name(), entry.Type())
		if err == nil && slices.Contains(s.trail, target) {
			err = errLinkLoop
		}
		switch {
		case errors.Is(err, errNotServed):
			continue
		case err != nil:
			s.problems = append(s.problems, linkProblem(name, err))
			continue
		case mode.IsDir():
			err = s.add(name, target)
		case mode.IsRegular():
			err = s.addFile(name, target)
		}
		if err != nil {
			return err
		}
	}
	return s.ctx.Err()
}

func (s *survey) addFile(name, target string) error {
	if info, err := fs.Stat(s.fsys, target); err == nil {
		s.files = append(s.files, File{Path: name, Size: info.Size(), Executable: info.Mode()&0o100 != 0, ModTime: info.ModTime()})
		s.size += info.Size()
	}
	if len(s.files) > MaxSkillFiles || s.size > MaxSkillSize {
		return Errorf(CodeTooLarge, "the skill has more than %d files or %d MiB; move %s, or whatever else it does not need, out of its directory",
			MaxSkillFiles, MaxSkillSize>>20, path.Clean(name))
	}
	return nil
}
