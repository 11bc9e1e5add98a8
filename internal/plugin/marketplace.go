package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
)

// A Marketplace is the plugins that the marketplace files of one directory list.
type Marketplace struct {
	// Entries are in order of precedence: Claude Code's file, then Codex's, then Cursor's.
	Entries []Entry
	// renames gives the new name of a plugin by its former one.
	renames map[string]string
}

// An Entry is one plugin of a marketplace.
type Entry struct {
	Name string
	// Source is zero for a plugin in the marketplace's own tree.
	Source Source
	Layout Layout
	// MCPServers is as in a [Manifest], and File is the marketplace file.
	MCPServers json.RawMessage
	File       string
	// Err says why the plugin cannot be had, whatever its host would say.
	Err error
}

// IsHere reports whether the plugin is in the marketplace's own tree.
func (e Entry) IsHere() bool { return e.Source == Source{} && e.Err == nil }

type marketplaceJSON struct {
	Plugins  []entryJSON       `json:"plugins"`
	Renames  map[string]string `json:"renames"`
	Metadata struct {
		PluginRoot string `json:"pluginRoot"`
	} `json:"metadata"`
}

type entryJSON struct {
	Name       string          `json:"name"`
	Source     sourceJSON      `json:"source"`
	Skills     pathList        `json:"skills"`
	Strict     *bool           `json:"strict"`
	MCPServers json.RawMessage `json:"mcpServers"`
}

// Marketplace reads the marketplace in a directory. It has no entries if there is none.
func (r *Reader) Marketplace(dir string) Marketplace {
	market := Marketplace{renames: map[string]string{}}
	for _, agentDir := range []string{claudeDir, codexMarketplaceDir, cursorDir} {
		var written marketplaceJSON
		name := path.Join(agentDir, marketplaceFile)
		r.decode(dir, name, &written)
		for _, listed := range written.Plugins {
			entry := r.entryOf(listed, dir, withSlashes(written.Metadata.PluginRoot))
			entry.File = path.Join(dir, name)
			market.Entries = append(market.Entries, entry)
		}
		for former, next := range written.Renames {
			market.renames[former] = cmp.Or(market.renames[former], next)
		}
	}
	return market
}

func (r *Reader) entryOf(listed entryJSON, dir, pluginRoot string) Entry {
	entry := Entry{Name: strings.TrimSpace(listed.Name), MCPServers: listed.MCPServers}
	entry.Layout = Layout{Skills: listed.Skills, Standalone: listed.Strict != nil && !*listed.Strict}
	var root string
	entry.Source, root, entry.Err = listed.Source.parse()
	if entry.IsHere() {
		entry.Layout.Root = r.rootOf(root, dir, pluginRoot)
		entry.Layout.SharesRoot = entry.Layout.Root == dir
	} else {
		entry.Layout.Root = path.Clean(strings.TrimLeft(root, "/"))
		entry.Layout.Wrapped = entry.Source.Kind == Archive
	}
	if entry.Err == nil && (!fs.ValidPath(entry.Layout.Root) || skillfs.InGitDir(entry.Layout.Root)) {
		entry.Err = errLocalPath()
	}
	return entry
}

// rootOf applies metadata.pluginRoot. Claude Code applies it to a bare name only, and
// marketplaces are also written as if it applied to every path. The one that exists wins.
func (r *Reader) rootOf(written, dir, pluginRoot string) string {
	likely, other := path.Join(dir, written), path.Join(dir, pluginRoot, written)
	if !strings.HasPrefix(written, ".") {
		likely, other = other, likely
	}
	if likely != other && !r.exists(likely) && r.exists(other) {
		return other
	}
	return likely
}

func (r *Reader) exists(name string) bool {
	_, _, err := r.Tree.Resolve(r.Tree.Root, name)
	return err == nil || errors.Is(err, skillfs.ErrNotFetched)
}

// Find returns the plugin that has this name, or had it before it was renamed.
func (m Marketplace) Find(name string) (Entry, bool) {
	const maxRenames = 16
	for range maxRenames {
		folded := text.FoldName(name)
		at := slices.IndexFunc(m.Entries, func(entry Entry) bool { return text.FoldName(entry.Name) == folded })
		if at >= 0 {
			return m.Entries[at], true
		}
		name = m.renames[name]
		if name == "" {
			break
		}
	}
	return Entry{}, false
}

// Names returns the names of the wanted plugins, each once.
func (m Marketplace) Names(wanted func(Entry) bool) (names []string) {
	seen := map[string]bool{"": true}
	for _, entry := range m.Entries {
		if !seen[entry.Name] && wanted(entry) {
			names = append(names, entry.Name)
		}
		seen[entry.Name] = true
	}
	return names
}
