package scan

import (
	"context"
	"io/fs"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// FindInRepo is [Find] for a commit of a [CodeRepo]. It also reads the manifests of nested plugins.
func FindInRepo(commit fs.FS) []string {
	tree := skillfs.NewTree(commit)
	tree.Committed = true
	w := newWalk(context.Background(), skillfs.NewReader(tree), Config{Layout: CodeRepo})
	w.run()
	paths := make([]string, len(w.found))
	for i, c := range w.found {
		paths[i] = c.path
	}
	return paths
}

// SearchesSubmodule reports whether a scan of a [CodeRepo] would look into a submodule at this path.
func (o *Order) SearchesSubmodule(dir string) bool {
	return o.isRootPlace(dir) || isTopProvider(dir) || o.leadsToDeclared(dir)
}
