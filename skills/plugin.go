package skills

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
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

// readManifests opens to the walk the places that a directory's plugin
// manifests name.
func (w *walk) readManifests(at spot) {
	w.watch.need(at.real)
	w.watch.need(join(at.real, pluginDir))
	if plugin, ok := w.readManifest(at, "plugin.json"); ok {
		w.declare(at.path, plugin)
	}
	market, _ := w.readManifest(at, "marketplace.json")
	for _, plugin := range market.Plugins {
		for _, source := range plugin.Source {
			w.declare(path.Join(at.path, source), plugin)
			w.declare(path.Join(at.path, market.Metadata.PluginRoot, source), plugin)
		}
	}
}

func (w *walk) declare(pluginRoot string, plugin pluginManifest) {
	for _, place := range append(plugin.Skills, skillsDir) {
		w.declared[Spec{Skill: path.Join(pluginRoot, place)}.Dir()] = true
	}
	if dir, _, err := w.resolve(w.root, pluginRoot); err == nil && gitsyntax.Within(dir, w.root) && pluginRoot != "." && w.list(dir).main != "" {
		w.declared[pluginRoot] = true // the plugin is itself a skill
	}
}

func (w *walk) readManifest(at spot, name string) (manifest pluginManifest, ok bool) {
	name = join(pluginDir, name)
	text, err := w.readLinked(at.real, name)
	if err == nil {
		text, err = decodeText(text)
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &manifest)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.warn(CodeInvalidSkill, join(at.path, name), "the plugin manifest cannot be read, so only the plugin's skills/ is scanned: %v", reason(err))
	}
	return manifest, !errors.Is(err, fs.ErrNotExist)
}
