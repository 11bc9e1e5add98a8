package scan

import (
	"context"
	"io/fs"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// FindUnder returns the path of every SKILL.md at or below dir that a scan of a
// [Collection] would try to load, by [Order.Rank] and then by path. It reads only
// directories on the way to those, links and the root's plugin manifests.
func FindUnder(fsys fs.FS, dir string) ([]string, []problem.Problem) {
	w := newWalk(context.Background(), skillfs.NewReader(skillfs.NewTree(fsys)), Config{})
	w.under = dir
	w.run()
	return w.paths(), w.problems
}

// FindInRepo is [FindUnder] for a commit of a [CodeRepo]. It also reads the manifests of nested plugins.
func FindInRepo(commit fs.FS) []string {
	tree := skillfs.NewTree(commit)
	tree.Committed = true
	w := newWalk(context.Background(), skillfs.NewReader(tree), Config{Layout: CodeRepo})
	w.run()
	return w.paths()
}

func (w *walk) paths() []string {
	paths := make([]string, 0, len(w.found))
	for _, c := range w.found {
		if skillfs.Within(c.path, w.under) {
			paths = append(paths, c.path)
		}
	}
	return paths
}

// SearchesSubmodule reports whether a scan of a [CodeRepo] would look into a submodule at this path.
func (o *Order) SearchesSubmodule(dir string) bool {
	return o.isRootPlace(dir) || isTopProvider(dir) || o.leadsToDeclared(dir)
}
