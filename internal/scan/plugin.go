package scan

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
)

const pluginDir = ".claude-plugin"

// pluginManifest is plugin.json, marketplace.json, or one plugin of the latter.
type pluginManifest struct {
	Source   pathList         `json:"source"`
	Skills   pathList         `json:"skills"`
	Plugins  []pluginManifest `json:"plugins"`
	Metadata struct {
		PluginRoot string `json:"pluginRoot"`
	} `json:"metadata"`
}

// pathList is a path or a list of paths. Any other value, such as the object
// that names a plugin in another repo, names nothing here.
type pathList []string

func (p *pathList) UnmarshalJSON(data []byte) error {
	var one string
	var many []string
	if json.Unmarshal(data, &one) == nil {
		*p = pathList{one}
	} else if json.Unmarshal(data, &many) == nil {
		*p = many
	}
	return nil
}

// plugin is where a manifest says that a plugin and its skills are, as paths from the tree's root.
type plugin struct {
	root      string
	skillDirs []string
}

// manifestFailure is a manifest that exists, but cannot be read.
type manifestFailure struct {
	path string
	err  error
}

// readPlugins returns the plugins that the manifests of one directory name.
func readPlugins(tree *skillfs.Tree, realDir, dir string) (plugins []plugin, failures []manifestFailure) {
	read := func(name string) (manifest pluginManifest, exists bool) {
		name = skillfs.Join(pluginDir, name)
		content, err := tree.ReadLinked(realDir, name)
		if errors.Is(err, fs.ErrNotExist) {
			return manifest, false
		}
		if err == nil {
			content, err = text.Decode(content)
		}
		if err == nil {
			err = json.Unmarshal([]byte(content), &manifest)
		}
		if err != nil {
			failures = append(failures, manifestFailure{skillfs.Join(dir, name), err})
		}
		return manifest, true
	}
	if manifest, exists := read("plugin.json"); exists {
		plugins = append(plugins, manifest.at(dir))
	}
	market, _ := read("marketplace.json")
	for _, listed := range market.Plugins {
		for _, source := range listed.Source {
			plugins = append(plugins, listed.at(path.Join(dir, source)))
			plugins = append(plugins, listed.at(path.Join(dir, market.Metadata.PluginRoot, source)))
		}
	}
	return plugins, failures
}

func (m pluginManifest) at(root string) plugin {
	p := plugin{root: root, skillDirs: []string{path.Join(root, skillsDir)}}
	for _, named := range m.Skills {
		if strings.EqualFold(path.Base(named), document.FileName) {
			named = path.Dir(named)
		}
		p.skillDirs = append(p.skillDirs, path.Join(root, named))
	}
	return p
}

// declarePlugins adds to the search the places that a directory's manifests name.
func (w *walk) declarePlugins(dir visitedDir) {
	w.watch.need(dir.realPath)
	w.watch.need(skillfs.Join(dir.realPath, pluginDir))
	plugins, failures := readPlugins(w.Tree, dir.realPath, dir.path)
	for _, failure := range failures {
		w.warn(problem.InvalidSkill, failure.path,
			"the plugin manifest cannot be read, so only the plugin's skills/ is scanned: %v",
			skillfs.Cause(failure.err))
	}
	for _, plugin := range plugins {
		for _, skillDir := range plugin.skillDirs {
			w.declared[skillDir] = true
		}
		realPath, _, err := w.Resolve(w.Root, plugin.root)
		isSkill := err == nil && skillfs.Within(realPath, w.Root) && w.Dir(realPath).Main.Name != ""
		if isSkill && plugin.root != "." {
			w.declared[plugin.root] = true
		}
	}
}
