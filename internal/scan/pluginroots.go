package scan

import (
	"context"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// pluginDepth is how deep a plugin that no marketplace lists may lie, as in plugins/NAME.
const pluginDepth = 2

// PluginRoots returns the sorted paths of a checkout's plugins, from its root:
// those that its manifests name, and those near the root that have a manifest.
func PluginRoots(dir string) []string {
	tree, err := skillfs.DiskTree(dir, nil)
	if err != nil {
		return nil
	}
	w := newWalk(context.Background(), skillfs.NewReader(tree), Config{Layout: CodeRepo})
	roots := w.pluginRoots(visitedDir{path: ".", realPath: tree.Root})
	slices.Sort(roots)
	return slices.Compact(roots)
}

func (w *walk) pluginRoots(dir visitedDir) (roots []string) {
	hasManifest := skillfs.Exists(w.ToOS(skillfs.Join(dir.realPath, pluginDir)))
	if !hasManifest && dir.depth == pluginDepth {
		return nil
	}
	listed := w.admit(&dir)
	if listed == nil || dir.excluded != "" {
		return nil
	}
	if hasManifest {
		plugins, _ := readPlugins(w.Tree, dir.realPath, dir.path) // the scan reports a bad manifest
		for _, plugin := range plugins {
			roots = append(roots, path.Clean(plugin.root))
		}
	}
	for _, entry := range listed.Entries {
		if below, wanted := w.step(dir, entry.Name); wanted && entry.Type.IsDir() && below.depth <= pluginDepth {
			roots = append(roots, w.pluginRoots(below)...)
		}
	}
	return roots
}
