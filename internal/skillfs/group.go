package skillfs

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/problem"
)

// group is files that count against one limit: a skill's own, or those that it names.
type group struct {
	limit    int
	entries  int
	size     int64
	files    []File
	leftOut  []string
	problems []problem.Problem
}

func (g *group) tooLarge() bool {
	return len(g.files) > g.limit || g.entries > 2*g.limit || g.size > MaxSize
}

func (g *group) warn(code problem.Code, name, format string, args ...any) {
	g.problems = append(g.problems, Warning(code, name, format, args...))
}

// checkSkill tells why a skill with these own files cannot be served.
func (g *group) checkSkill() error {
	if g.tooLarge() {
		return problem.Errorf(problem.TooLarge,
			"the skill has more than %d files or %d MiB; move what it does not need out of its directory",
			MaxFiles, MaxSize>>20)
	}
	for _, p := range g.problems {
		if p.Path == document.FileName {
			return &problem.Error{Code: p.Code, Message: p.Message}
		}
	}
	return nil
}

// dropCollisions keeps the first of the files that would be one file on some system.
func (g *group) dropCollisions(base string) {
	var taken PathSet
	g.files = slices.DeleteFunc(g.files, func(file File) bool {
		name := file.Path
		if IsOutside(name) {
			name = path.Join(base, name)
		}
		err := taken.Add(name)
		if err != nil && !errors.Is(err, ErrRepeated) {
			g.warn(problem.InvalidSkill, file.Path,
				"%s is left out: where letter case is ignored, another file has its place; rename one", file.Path)
		}
		return err != nil
	})
}

func (g *group) sorted() []File {
	slices.SortFunc(g.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return g.files
}

// measure fills in the sizes, asks for the blobs, and drops the files that cannot be served.
// It comes after the count, since in a git tree each file costs a download.
func (w *walker) measure(g *group) {
	kept := g.files[:0]
	for _, file := range g.files {
		if err := w.checkPath(file.Path); err != nil {
			g.warn(problem.InvalidSkill, file.Path, "the file is left out: %v; rename it", err)
			continue
		}
		if w.options.NamesOnly && w.OnDisk() {
			kept = append(kept, file)
			continue
		}
		info := w.lstat(file.Real)
		if info == nil {
			if file.Real == w.folder.Main {
				kept = append(kept, file) // a scan still holds its text
			}
			continue
		}
		file.Size, file.Executable, file.ModTime = info.Size(), IsExecutable(info.Mode()), info.ModTime()
		g.size += file.Size
		if entry, inGit := info.(gitEntry); !inGit || w.needBlob(g, file, entry) {
			kept = append(kept, file)
		}
	}
	g.files = kept
}

func (w *walker) checkPath(name string) error {
	isOutside := IsOutside(name)
	fromRoot := name
	if w.Committed || isOutside {
		fromRoot = path.Join(w.base, name)
	}
	switch {
	case w.Committed && (len(fromRoot) > MaxPathBytes || !isStorable(fromRoot)):
		return CheckPath(fromRoot) // a fetched file is stored under its whole path in the repo
	case w.options.LockV1:
		return nil
	case isOutside:
		return CheckPath(fromRoot)
	}
	return CheckPath(name)
}

// needBlob asks for a file of a git tree, and reports whether it stays in the listing.
func (w *walker) needBlob(g *group, file File, entry gitEntry) bool {
	err := entry.Need()
	if errors.Is(err, ErrNotFetched) {
		w.pending = true
		return true
	}
	if err != nil {
		g.warn(problem.InvalidSkill, file.Path, "%s is left out: it cannot be read: %v", file.Path, err)
		return false
	}
	if file.Size >= gitsyntax.MaxPointerSize {
		return true
	}
	if content, _, _ := w.Read(file.Real); !gitsyntax.IsLFSPointer([]byte(content)) {
		return true
	}
	g.warn(problem.LFSPointer, file.Path, "%s is left out: it is a Git LFS pointer, and LFS files are not fetched; "+
		"commit the file itself, or use the repo as an environment repo", file.Path)
	return false
}
