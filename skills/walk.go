package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// Layout says where in a tree skills are looked for.
type Layout int

// The layouts.
const (
	// Collection looks everywhere.
	Collection Layout = iota
	// CodeRepo looks in provider directories at any depth, in a top-level
	// skills/, in what plugin manifests name, and at a SKILL.md in the root.
	CodeRepo
	// ProvidersOnly looks in the root's own provider directories.
	ProvidersOnly
)

// Find returns the path of every SKILL.md in fsys that a scan would try to
// load, ordered as by [Outranks] and then by path. It reads only directories,
// links and, for [CodeRepo], plugin manifests.
func Find(fsys fs.FS, layout Layout) ([]string, []Problem) {
	w := newWalk(context.Background(), newListings(tree{fsys: fsys, root: "."}), layout)
	w.run()
	paths := make([]string, len(w.found))
	for i, c := range w.found {
		paths[i] = c.path
	}
	return paths, w.problems
}

// candidate is a SKILL.md that a walk found.
type candidate struct {
	path  string // as seen from the root, through any links
	place place
	dir   string // the real directory that holds it
}

// spot is a directory on the way down.
type spot struct {
	path, real string
	depth      int
	// open is true where a SKILL.md counts, and inSkill below one that did.
	open, inSkill bool
}

// maxEntriesByLink bounds how often links may lead a walk into one directory,
// which keeps a lattice of links from multiplying the work.
const maxEntriesByLink = 32

// walk visits a tree in a fixed order, following links.
type walk struct {
	*listings
	ctx           context.Context
	layout        Layout
	followOutside bool

	visits   int
	trail    []string // the real directories from the root to here
	entered  map[string]int
	declared map[string]bool // by plugin manifests

	found    []candidate
	problems []Problem
	watch    watchList
}

func newWalk(ctx context.Context, ls *listings, layout Layout) *walk {
	return &walk{listings: ls, ctx: ctx, layout: layout, entered: map[string]int{}, declared: map[string]bool{}}
}

func (w *walk) run() {
	w.visit(spot{path: ".", real: w.root, open: w.layout == Collection})
	slices.SortFunc(w.found, func(a, b candidate) int { return cmp.Or(a.place.compare(b.place), strings.Compare(a.path, b.path)) })
}

func (w *walk) warn(code Code, name, format string, args ...any) {
	w.problems = append(w.problems, Problem{Code: code, Severity: SeverityWarning, Path: name, Message: fmt.Sprintf(format, args...)})
}

func (w *walk) visit(at spot) {
	if !w.admit(at) {
		return
	}
	l := w.list(at.real)
	if l.published && at.depth > 0 {
		return
	}
	if l.plugin && w.layout == CodeRepo {
		w.readManifests(at)
	}
	at.open = at.open || w.declared[at.path]
	if l.err != nil && (at.open || at.depth == 0) {
		w.warn(CodeSourceFailed, at.path, "the directory cannot be read: %v", reason(l.err))
	}
	before := len(w.found)
	if l.main != "" && (at.open || at.depth == 0 && w.layout == CodeRepo) {
		file := join(at.path, l.main)
		w.found = append(w.found, candidate{path: file, place: placeOf(file), dir: at.real})
		at.inSkill = at.depth > 0
	}
	w.trail = append(w.trail, at.real)
	for _, name := range l.dirs {
		if below, ok := w.step(at, name); ok {
			w.visit(below)
		}
	}
	for _, name := range l.links {
		w.followLink(at, name)
	}
	w.trail = w.trail[:len(w.trail)-1]
	w.watch.consider(at, len(w.found) > before)
}

// admit applies the limits.
func (w *walk) admit(at spot) bool {
	w.visits++
	switch {
	case w.visits == MaxDirectories+1:
		w.warn(CodeTooLarge, at.path, "the scan stops here, after %d directories; name a smaller directory", MaxDirectories)
	case at.depth > MaxDepth && at.open:
		w.warn(CodeTooLarge, at.path, "directories nested deeper than %d are not scanned", MaxDepth)
	}
	return w.visits <= MaxDirectories && at.depth <= MaxDepth && !w.skip[at.real] && w.ctx.Err() == nil
}

// step returns the spot of an entry of at, and whether to go there.
func (w *walk) step(at spot, name string) (spot, bool) {
	below := spot{path: join(at.path, name), real: join(at.real, name), depth: at.depth + 1, open: at.open, inSkill: at.inSkill}
	if !below.open && name == skillsDir {
		below.open = providerRank(at.path) >= 0 || at.depth == 0 && w.layout == CodeRepo
	}
	return below, below.open || w.layout == CodeRepo || below.depth <= 2 && providerRank(below.path) >= 0
}

func (w *walk) followLink(at spot, name string) {
	below, ok := w.step(at, name)
	expected := below.open || w.declared[below.path] || providerRank(below.path) >= 0
	if !ok || !expected {
		return
	}
	target, mode, err := w.trace(at.real, name, w.watchLinked)
	if err == nil && !w.followOutside && !gitsyntax.Within(target, w.root) {
		err = errLinkLeaves
	}
	if err != nil {
		// A skill's own links are reported when it is loaded.
		holdsSkills := path.Base(at.path) == skillsDir || name == skillsDir || at.depth == 0 && at.open && w.list(at.real).main == ""
		if !at.inSkill && (holdsSkills || slices.Contains(providers, name)) {
			w.problems = append(w.problems, linkProblem(below.path, err))
		}
		return
	}
	leaves := !gitsyntax.Within(target, w.root) && !gitsyntax.Within(target, at.real)
	loops := slices.ContainsFunc(w.trail, func(above string) bool { return gitsyntax.Within(above, target) })
	if !mode.IsDir() || loops || leaves && at.inSkill || w.skipped(target) {
		return
	}
	if w.entered[target]++; w.entered[target] <= maxEntriesByLink {
		below.real = target
		w.visit(below)
	}
}

// watchLinked watches a directory that a link leads through, if links may go there.
func (w *walk) watchLinked(dir string) {
	if w.followOutside || gitsyntax.Within(dir, w.root) {
		w.watch.need(dir)
	}
}

func (w *walk) skipped(target string) bool {
	for dir := range w.skip {
		if gitsyntax.Within(target, dir) && !gitsyntax.Within(w.root, dir) {
			return true
		}
	}
	return false
}

// pick stands in for a walk when the paths are already known.
func (w *walk) pick(paths []string) {
	for _, file := range paths {
		dir, _, err := w.resolve(w.root, path.Dir(file))
		if err == nil && !w.followOutside && !gitsyntax.Within(dir, w.root) {
			err = errLinkLeaves
		}
		if err == nil && w.list(dir).main == "" {
			err = errors.New("there is no such file")
		}
		if err != nil {
			w.warn(CodeInvalidSkill, file, "the skill cannot be read: %v", reason(err))
			continue
		}
		w.watch.need(dir)
		w.found = append(w.found, candidate{path: file, place: placeOf(file), dir: dir})
	}
}
