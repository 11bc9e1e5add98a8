package globalskills

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// A placed file is a blob and its path in the cache. Links are replaced by
// what they lead to, so the cache holds none and is the same on every platform.
type placed struct {
	path  string
	entry *gitwire.Entry
}

// A bundle is the files under one directory, as far as they are known.
type bundle struct {
	tree     *gitwire.Tree
	limit    int
	trail    []string // the real directories on the way down
	entries  int
	size     int64
	hadMedia bool // dropMedia left files out
	files    []placed
	named    []placed // of a skill: the files outside it that its text names
	problems []skills.Problem
	pending  bool
}

// gatherSkill lists the files of the skill whose SKILL.md is at main, that one
// first, and notes their blobs as needed. If the skill cannot be served, the
// bundle has no files and its problems say why.
func gatherSkill(tree *gitwire.Tree, main string) *bundle {
	b := &bundle{tree: tree, limit: skills.MaxSkillFiles}
	entry, source, ok := b.resolve(main, main)
	if ok && entry.IsDir() {
		b.problems = append(b.problems, warning(skills.CodeBadLink, main, "the link %s leads to a directory", main))
	}
	if !ok || entry.IsDir() {
		return b
	}
	dir, realDir, _ := tree.Resolve(path.Dir(main))
	// As on disk, a lone link to another skill's SKILL.md stands for that whole skill.
	if len(dir.Children()) == 1 && path.Base(source) == skills.MainFile {
		dir, realDir, _ = tree.Resolve(path.Dir(source))
	}
	b.files = []placed{{main, entry}}
	b.addDir(path.Dir(main), realDir, dir, path.Base(main))
	if b.need(); b.tooLarge() {
		b.files, b.problems = nil, []skills.Problem{warning(skills.CodeTooLarge, main,
			"the skill has more than %d files or %d MiB; move what it does not need out of its directory",
			skills.MaxSkillFiles, skills.MaxSkillSize>>20)}
	} else if len(b.files) == 0 || b.files[0].path != main {
		b.files = nil
	}
	return b
}

func (b *bundle) tooLarge() bool {
	return len(b.files) > b.limit || b.entries > 2*b.limit || b.size > skills.MaxSkillSize
}

// resolve follows the links in source, the repo's path of what the bundle has at name.
func (b *bundle) resolve(name, source string) (*gitwire.Entry, string, bool) {
	entry, source, err := b.tree.Resolve(source)
	switch {
	case errors.Is(err, gitwire.ErrNotFetched):
		b.pending = true
	case errors.Is(err, gitwire.ErrInSubmodule):
		b.leaveOut(skills.CodeSubmodule, name, "is a link, and "+err.Error())
	case errors.Is(err, fs.ErrNotExist):
		b.leaveOut(skills.CodeBadLink, name, "is a link that leads to no file of the repo")
	case err != nil:
		b.leaveOut(skills.CodeBadLink, name, "is a link that cannot be followed: "+err.Error())
	}
	return entry, source, err == nil
}

func (b *bundle) leaveOut(code skills.Code, name, why string) {
	b.problems = append(b.problems, warning(code, name, "%s is left out: it %s", name, why))
}

// addDir adds the entries of a directory, but for the one named except.
func (b *bundle) addDir(name, source string, dir *gitwire.Entry, except string) {
	b.trail = append(b.trail, source)
	defer func() { b.trail = b.trail[:len(b.trail)-1] }()
	for _, unsafe := range dir.UnsafeNames() {
		if b.entries++; !b.tooLarge() {
			b.problems = append(b.problems, warning(skills.CodeInvalidSkill, name, "%.100q in %s is left out: it is not a safe name for a file", unsafe, name))
		}
	}
	children := dir.Children()
	for i := 0; i < len(children) && !b.tooLarge(); i++ {
		if child := children[i].Name(); child != except && child != "node_modules" && child != ".DS_Store" {
			b.add(path.Join(name, child), path.Join(source, child), &children[i])
		}
	}
}

func (b *bundle) add(name, source string, entry *gitwire.Entry) {
	b.entries++
	if entry.Type() == fs.ModeSymlink {
		var ok bool
		if entry, source, ok = b.resolve(name, source); !ok {
			return
		}
		if slices.ContainsFunc(b.trail, func(above string) bool { return gitsyntax.Within(above, source) }) {
			b.leaveOut(skills.CodeBadLink, name, "is a link to a directory that holds it")
			return
		}
	}
	switch {
	case entry.IsSubmodule():
		b.leaveOut(skills.CodeSubmodule, name, "is a submodule, and submodules are not fetched")
	case !entry.IsDir():
		b.files = append(b.files, placed{name, entry})
	case len(b.trail) < skills.MaxDepth:
		b.addDir(name, source, entry, "")
	default:
		b.leaveOut(skills.CodeTooLarge, name, "is nested too deeply")
	}
}

// need asks for the blobs, unless there are too many, and drops the files that cannot be served.
func (b *bundle) need() {
	if b.tooLarge() {
		return
	}
	b.files = slices.DeleteFunc(b.files, func(file placed) bool {
		if _, err := filepath.Localize(file.path); err != nil || len(file.path) > maxPathBytes {
			b.leaveOut(skills.CodeInvalidSkill, file.path, "has a path that this system cannot store")
			return true
		}
		err := file.entry.Need()
		b.size += file.entry.Size()
		if errors.Is(err, gitwire.ErrNotFetched) {
			b.pending = true
		} else if err != nil {
			b.leaveOut(skills.CodeInvalidSkill, file.path, "cannot be read: "+err.Error())
			return true
		} else if problem, ok := asPointer(file.path, file.entry); ok {
			b.problems = append(b.problems, problem)
			return true
		}
		return false
	})
}

// maxPathBytes leaves room for the cache's own path within the 1,024 bytes that macOS allows.
const maxPathBytes = 768

// asPointer describes a fetched file that is only a Git LFS pointer.
func asPointer(name string, entry *gitwire.Entry) (skills.Problem, bool) {
	if entry == nil || entry.IsDir() || entry.Size() >= gitsyntax.MaxPointerSize {
		return skills.Problem{}, false
	}
	if data, _ := entry.Bytes(); !gitsyntax.IsLFSPointer(data) {
		return skills.Problem{}, false
	}
	return warning(skills.CodeLFSPointer, name,
		"%s is left out: it is a Git LFS pointer, and LFS files are not fetched; commit the file itself, or use the repo as an environment repo", name), true
}
