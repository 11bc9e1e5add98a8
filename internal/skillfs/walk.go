package skillfs

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/problem"
)

// walker gathers the files of one skill.
type walker struct {
	*Reader
	options Options
	folder  *Folder
	base    string
	done    <-chan struct{}
	// only, if not nil, is the segments of the one path to follow.
	only []string

	// trail is the real directories that are being listed, outermost first.
	trail   []string
	rules   *ignorer
	pending bool
}

// place is a file or directory of a skill.
type place struct {
	path, realPath string
	// owners is the other skills in which it lies.
	owners []Owner
}

func newWalker(r *Reader, f *Folder, options Options) *walker {
	options.Owners = options.Owners || options.Withhold != nil
	return &walker{Reader: r, options: options, folder: f, base: f.base()}
}

func (w *walker) mainFile() File {
	return File{Path: document.FileName, Real: w.folder.Main, folder: w.folder}
}

func (w *walker) cancelled() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// addDir adds what a directory holds, in order of name.
func (w *walker) addDir(g *group, dir place) {
	dir.owners = w.withOwnerOf(dir.realPath, dir.owners)
	if w.withholds(dir.owners) {
		return
	}
	entries := w.entriesOf(dir.realPath)
	w.trail = append(w.trail, dir.realPath)
	defer func() { w.trail = w.trail[:len(w.trail)-1] }()
	w.reportUnsafeNames(g, dir)
	for _, entry := range entries {
		if g.tooLarge() || w.cancelled() {
			return
		}
		isMain := dir.path == "." && (entry.Name == document.FileName || entry.Name == path.Base(w.folder.Path))
		at := place{path: Join(dir.path, entry.Name), realPath: Join(dir.realPath, entry.Name), owners: dir.owners}
		switch {
		case isMain:
		case w.leavesOut(at.realPath, entry.Type):
			g.leftOut = append(g.leftOut, at.path)
		default:
			w.add(g, at, entry.Type)
		}
	}
}

// entriesOf drops the error of a directory: what cannot be listed cannot be served either.
func (w *walker) entriesOf(dir string) []Entry {
	if w.only == nil {
		return w.Dir(dir).Entries
	}
	if depth := len(w.trail); depth < len(w.only) {
		if entry, ok := w.lookup(dir, w.only[depth]); ok {
			return []Entry{entry}
		}
	}
	return nil
}

func (w *walker) reportUnsafeNames(g *group, dir place) {
	if w.OnDisk() {
		return
	}
	entry, inGit := w.lstat(dir.realPath).(gitEntry)
	if !inGit {
		return
	}
	for _, name := range entry.UnsafeNames() {
		if g.entries++; !g.tooLarge() {
			g.warn(problem.InvalidSkill, dir.path, "%.100q is left out: it is not a safe name for a file", name)
		}
	}
}

// leavesOut reports whether an entry is one that nobody takes for a part of the skill.
func (w *walker) leavesOut(realPath string, mode fs.FileMode) bool {
	if w.options.LockV1 {
		return path.Base(realPath) == "node_modules" || path.Base(realPath) == ".DS_Store"
	}
	if w.excludesName(realPath) || w.ignores(realPath, mode.IsDir()) {
		return true
	}
	if mode.IsDir() && w.only == nil {
		w.Dir(realPath) // it is about to be read anyway, and then answers all that excludesDir asks
	}
	return mode.IsDir() && w.excludesDir(realPath)
}

// ignores applies git's rules. Those that ignore the skill itself do not count
// for its own files, nor for any file if they ignore the whole root.
func (w *walker) ignores(realPath string, isDir bool) bool {
	if w.Committed {
		return false
	}
	if !Within(realPath, w.folder.Dir) && !w.ignorerOf(w.Root).excludes(w.Root, true) {
		return w.Ignores(realPath, isDir)
	}
	if w.rules == nil {
		w.rules = w.ignorerOf(w.folder.Dir).sparing(Join(w.folder.Dir, document.FileName))
	}
	return w.rules.ignores(realPath, isDir)
}

// add adds a file, or a directory with all that it holds, or what a link leads to.
func (w *walker) add(g *group, at place, mode fs.FileMode) {
	g.entries++
	found := at.realPath
	if mode == fs.ModeSymlink {
		to := w.follow(at.realPath)
		if errors.Is(to.err, ErrNotFetched) {
			w.pending = true
			return
		}
		if to.err != nil {
			g.problems = append(g.problems, LinkProblem(at.path, to.err))
			return
		}
		at.realPath, mode, at.owners = to.realPath, to.mode, w.withOwnersAbove(to.realPath, at.owners)
	}
	if mode.IsRegular() {
		at.owners = w.ownersOfFile(at)
	}
	switch {
	case w.withholds(at.owners):
	case mode.IsRegular() && w.isSecret(found, at.realPath):
		g.warn(problem.SecretFile, at.path, "%s is left out: it looks like a secret, and git does not track it; "+
			"move it out of the skill, or have git ignore it", at.path)
	case w.isHiddenOutside(at):
	case mode.IsRegular() && w.isOfAnotherDownload(at):
	case mode.IsRegular():
		g.files = append(g.files, File{Path: at.path, Real: at.realPath, Owners: at.owners, folder: w.folder})
	case !mode.IsDir():
	case !w.OnDisk() && isSubmodule(w.lstat(at.realPath)):
		g.warn(problem.Submodule, at.path, "%s is left out: it is a submodule, and submodules are not fetched", at.path)
	case len(w.trail) >= MaxDepth:
		g.warn(problem.TooLarge, at.path, "the directory is left out: it is nested deeper than %d", MaxDepth)
	default:
		w.addDir(g, at)
	}
}

// follow resolves a link, and fails if the skill may not have what it leads to.
func (w *walker) follow(link string) resolved {
	to := w.resolve(parentOf(link), path.Base(link))
	isBelowTarget := func(dir string) bool { return Within(dir, to.realPath) }
	switch {
	case to.err != nil:
	case w.folder.reaches(to.realPath) && slices.ContainsFunc(w.trail, isBelowTarget):
		to.err = ErrLinkLoop
	default:
		to.err = w.checkTarget(to.realPath, to.mode)
	}
	return to
}

// checkTarget judges a real path that a link or a reference leads to, as if the walk had gone there step by step.
func (w *walker) checkTarget(realPath string, mode fs.FileMode) error {
	switch {
	case !w.folder.reaches(realPath):
		return ErrLinkLeaves
	case w.options.LockV1:
		return nil
	case Within(w.folder.Dir, realPath):
		return ErrLinkLoop
	case w.ignores(realPath, mode.IsDir()):
		return errLinkToIgnored
	}
	for isDir := mode.IsDir(); !Within(w.folder.Dir, realPath); realPath, isDir = parentOf(realPath), true {
		if w.excludesName(realPath) || isDir && w.excludesDir(realPath) {
			return errLinkToExcluded
		}
	}
	return nil
}

// isSecret reports whether a file is an untracked secret, by the name under which it was found or by what it really is.
func (w *walker) isSecret(found, realPath string) bool {
	if w.Committed {
		return false
	}
	return (namesSecret(path.Base(found)) || w.looksSecret(realPath)) && !w.tracks(realPath)
}
