package scan

import (
	"path"
	"strings"

	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// mayBePlugin reports whether a directory has what may be the manifest of a plugin or a marketplace.
func (w *walk) mayBePlugin(dir visitedDir, listed *skillfs.Dir) bool {
	return plugin.MayBeAt(func(name string) bool {
		first, second, isNested := strings.Cut(name, "/")
		return listed.Has(first) && (!isNested || w.Dir(skillfs.Join(dir.realPath, first)).Has(second))
	})
}

// pluginsAt returns the plugins that the manifests of one directory name.
func (w *walk) pluginsAt(dir visitedDir) ([]plugin.Plugin, []plugin.Failure) {
	manifests := plugin.Reader{Tree: w.Tree}
	plugins := manifests.Declared(dir.path)
	if plugin.MayBePortable(w.Dir(dir.realPath).Has) && manifests.IsPortable(dir.path) {
		plugins = append(plugins, plugin.Portable(dir.path))
	}
	return plugins, manifests.Failures
}

// declarePlugins adds to the search the places that a directory's manifests name.
func (w *walk) declarePlugins(dir visitedDir, listed *skillfs.Dir) {
	w.watch.need(dir.realPath)
	for _, name := range plugin.Dirs() {
		if first, _, _ := strings.Cut(name, "/"); listed.Has(first) && w.Dir(path.Join(dir.realPath, name)).Err == nil {
			w.watch.need(skillfs.Join(dir.realPath, name))
		}
	}
	plugins, failures := w.pluginsAt(dir)
	for _, failure := range failures {
		w.warn(problem.InvalidSkill, failure.Path,
			"the plugin manifest cannot be read, so only the plugin's skills/ is scanned: %v", failure.Err)
	}
	for _, declared := range plugins {
		for _, skillDir := range declared.SkillDirs {
			w.declared[skillDir] = true
		}
		realPath, _, err := w.Resolve(w.Root, declared.Root)
		isSkill := err == nil && skillfs.Within(realPath, w.Root) && w.Dir(realPath).Main.Name != ""
		if isSkill && declared.Root != "." {
			w.declared[declared.Root] = true
		}
	}
}
