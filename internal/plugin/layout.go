package plugin

import (
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A Layout is what a marketplace says of a plugin's place in the tree that holds it.
type Layout struct {
	// Root is the plugin's directory.
	Root string `json:"root"`
	// Skills are the places that the entry names, from Root.
	Skills []string `json:"skills,omitempty"`
	// Standalone is "strict": false. The plugin's own manifests then do not count.
	Standalone bool `json:"standalone,omitempty"`
	// SharesRoot is set if Root is the marketplace's. Several plugins may lie there, so Skills is complete.
	SharesRoot bool `json:"shares_root,omitempty"`
	// Wrapped lets a plugin that is a single skill lie in a directory of Root, as archives have it.
	Wrapped bool `json:"wrapped,omitempty"`
}

// A place is a skill's directory or a directory of skills. It may be a pattern, as in Cursor's manifests.
type place struct {
	pattern string
	// deep is set if skills count at any depth, and not only directly below.
	deep bool
}

func placesOf(root string, written []string, deep bool) (places []place) {
	for _, name := range written {
		if skillfs.IsMain(name) {
			name = path.Dir(name)
		}
		name, _, anyDepth := strings.Cut(name, "**")
		places = append(places, place{path.Join(root, name), deep || anyDepth})
	}
	return places
}

// holds reports whether the place has the skill whose SKILL.md is main.
func (p place) holds(main string, isSkill map[string]bool) bool {
	dir := path.Dir(main)
	for depth := 0; depth <= 1 || p.deep; depth++ {
		if p.matches(dir) {
			return depth == 0 || !isSkill[dir] // a skill's own folders are no further skills
		}
		if dir == "." {
			break
		}
		dir = path.Dir(dir)
	}
	return false
}

func (p place) matches(dir string) bool {
	if !strings.Contains(p.pattern, "*") {
		return dir == p.pattern
	}
	matched, _ := path.Match(p.pattern, dir) // a bad pattern names nothing
	return matched
}

// Skills returns those of a tree's SKILL.md files that are the plugin's, in their order.
func (r *Reader) Skills(layout Layout, mains []string) []string {
	root := layout.Root
	listed := placesOf(root, layout.Skills, false)
	isComplete := layout.SharesRoot && !slices.Contains(listed, place{pattern: root})
	if found := heldBy(listed, mains); isComplete && found != nil {
		return found
	}
	places := slices.Concat(listed, placesOf(root, []string{skillsDir}, false))
	if !layout.Standalone {
		for _, manifest := range r.Manifests(root) {
			searchesDeep := path.Base(path.Dir(manifest.File)) == codexDir
			places = append(places, placesOf(root, append(manifest.Skills, skillsDir), searchesDeep)...)
		}
	}
	if found := heldBy(places, mains); found != nil {
		return found
	}
	// The plugin may be a single skill.
	return slices.DeleteFunc(slices.Clone(mains), func(main string) bool {
		return path.Dir(main) != root && (!layout.Wrapped || len(mains) > 1)
	})
}

func heldBy(places []place, mains []string) (held []string) {
	isSkill := make(map[string]bool, len(mains))
	for _, main := range mains {
		isSkill[path.Dir(main)] = true
	}
	for _, main := range mains {
		if slices.ContainsFunc(places, func(p place) bool { return p.holds(main, isSkill) }) {
			held = append(held, main)
		}
	}
	return held
}

// A Plugin is one that lies in a tree, as a scan needs to know it. Its paths count from the tree's root.
type Plugin struct {
	Root string
	// SkillDirs are its skills/, and the places that Manifests name.
	SkillDirs []string
	// Manifests are its own, or else its entry in a marketplace.
	Manifests []Manifest
}

// Declared returns the plugin that a directory is, and those that its marketplace lists in the same tree.
func (r *Reader) Declared(dir string) (plugins []Plugin) {
	if manifests := r.Manifests(dir); manifests != nil {
		plugins = append(plugins, pluginAt(dir, manifests...))
	}
	for _, entry := range r.Marketplace(dir).Entries {
		if entry.IsHere() {
			manifest := Manifest{entry.File, entry.Layout.Skills, entry.MCPServers}
			plugins = append(plugins, pluginAt(entry.Layout.Root, manifest))
		}
	}
	return plugins
}

// Portable returns the plugin in a directory for which [Reader.IsPortable] is true.
func Portable(dir string) Plugin { return pluginAt(dir) }

func pluginAt(root string, manifests ...Manifest) Plugin {
	plugin := Plugin{Root: root, SkillDirs: []string{path.Join(root, skillsDir)}, Manifests: manifests}
	for _, manifest := range manifests {
		for _, named := range placesOf(root, manifest.Skills, false) {
			dir := named.pattern
			if fixed, _, isPattern := strings.Cut(dir, "*"); isPattern {
				dir = path.Dir(fixed + "*")
			}
			plugin.SkillDirs = append(plugin.SkillDirs, dir)
		}
	}
	return plugin
}
