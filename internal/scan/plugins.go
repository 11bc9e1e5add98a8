package scan

import (
	"context"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// pluginDepth is how deep a plugin that no marketplace lists may lie, as in plugins/NAME.
const pluginDepth = 2

// Plugins returns a checkout's plugins, sorted by root: those that its marketplace lists,
// and those near the root that have a manifest. Each comes once, with all its manifests.
func Plugins(dir string) (merged []plugin.Plugin) {
	tree, err := skillfs.DiskTree(dir, nil)
	if err != nil {
		return nil
	}
	w := newWalk(context.Background(), skillfs.NewReader(tree), Config{Layout: CodeRepo})
	found := w.pluginsNear(visitedDir{path: ".", realPath: tree.Root})
	slices.SortStableFunc(found, func(a, b plugin.Plugin) int { return strings.Compare(a.Root, b.Root) })
	manifests := plugin.Reader{Tree: tree} // the scan reports its failures
	for _, next := range found {
		if realPath, _, err := w.Resolve(w.Root, next.Root); err != nil || !skillfs.Within(realPath, w.Root) {
			continue
		}
		if len(merged) == 0 || merged[len(merged)-1].Root != next.Root {
			merged = append(merged, plugin.Plugin{Root: next.Root, Manifests: manifests.Manifests(next.Root)})
		}
		last := &merged[len(merged)-1]
		last.SkillDirs = append(last.SkillDirs, next.SkillDirs...)
		for _, manifest := range next.Manifests {
			if manifest.IsEntry() {
				last.Manifests = append(last.Manifests, manifest)
			}
		}
	}
	return merged
}

func (w *walk) pluginsNear(dir visitedDir) (plugins []plugin.Plugin) {
	hasManifest := w.mayBePlugin(dir, w.Dir(dir.realPath))
	if !hasManifest && dir.depth == pluginDepth {
		return nil
	}
	listed := w.admit(&dir)
	if listed == nil || dir.excluded != "" {
		return nil
	}
	if hasManifest {
		plugins, _ = w.pluginsAt(dir)
	}
	for _, entry := range listed.Entries {
		if below, wanted := w.step(dir, entry.Name); wanted && entry.Type.IsDir() && below.depth <= pluginDepth {
			plugins = append(plugins, w.pluginsNear(below)...)
		}
	}
	return plugins
}
