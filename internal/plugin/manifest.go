// Package plugin reads the manifests of plugins and marketplaces: those of Claude
// Code, Codex and Cursor, and Agent Plugins 1.0. It says where a plugin lives and
// which skills it has. It runs nothing and makes no request.
package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/skilldriver/skilldriver/internal/jsonc"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// MaxManifestSize is the largest manifest that is read, in bytes.
const MaxManifestSize = 16 << 20

const (
	claudeDir = skillfs.PluginManifestDir
	codexDir  = ".codex-plugin"
	cursorDir = ".cursor-plugin"
	// codexMarketplaceDir lies in the directory that Codex shares with other agents.
	codexMarketplaceDir = ".agents/plugins"

	manifestFile    = "plugin.json"
	marketplaceFile = "marketplace.json"
	skillsDir       = "skills"
	// portableSchema tells the plugin.json of Agent Plugins from the many other files of that name.
	portableSchema = "https://agent-plugins.org/schemas/"
)

// Dirs returns the directories below a plugin or marketplace that hold its manifests.
func Dirs() []string { return []string{claudeDir, codexDir, cursorDir, codexMarketplaceDir} }

// MayBeAt reports whether a directory may be a plugin or a marketplace. has tells whether it holds a path.
func MayBeAt(has func(name string) bool) bool {
	return slices.ContainsFunc(Dirs(), has) || MayBePortable(has)
}

// MayBePortable is [MayBeAt] for Agent Plugins alone.
func MayBePortable(has func(name string) bool) bool {
	return has(manifestFile) && (has(skillsDir) || has("mcp.json"))
}

// A Reader reads the manifests of one tree.
type Reader struct {
	Tree *skillfs.Tree
	// Failures gathers the manifests that exist, but cannot be read.
	Failures []Failure
}

// A Failure is why a manifest cannot be read.
type Failure struct {
	// Path counts from the tree's root.
	Path string
	Err  error
}

// Pending reports whether a manifest was asked for that is not fetched yet.
func (r *Reader) Pending() bool {
	return slices.ContainsFunc(r.Failures, func(f Failure) bool { return errors.Is(f.Err, skillfs.ErrNotFetched) })
}

// decode reports whether the file exists. A field of the wrong type costs only that field.
func (r *Reader) decode(dir, name string, into any) (exists bool) {
	realDir, mode, err := r.Tree.Resolve(r.Tree.Root, dir)
	if err != nil && !errors.Is(err, skillfs.ErrNotFetched) || err == nil && !mode.IsDir() {
		return false
	}
	var content string
	if err == nil {
		content, err = r.Tree.ReadLinkedUpTo(realDir, name, MaxManifestSize)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, skillfs.ErrInSubmodule) {
		return false
	}
	if err == nil {
		err = jsonc.Unmarshal([]byte(content), into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		switch {
		case wrong.Field == "":
			err = errors.New("it is not a JSON object")
		case wrong.Field == "plugins" && wrong.Type.Kind() == reflect.Slice:
			err = errors.New(`its "plugins" is not a list`)
		default:
			err = nil
		}
	}
	if syntax, ok := errors.AsType[*jsonc.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", syntax.Line, err)
	}
	if err != nil {
		r.Failures = append(r.Failures, Failure{path.Join(dir, name), skillfs.Cause(err)})
	}
	return true
}

// A Manifest is a plugin's own description for one agent.
type Manifest struct {
	// File counts from the tree's root.
	File string
	// Skills are the places that it names, from the plugin's root.
	Skills []string
	// MCPServers is its "mcpServers": definitions, the path of a file with them, or a list of either.
	MCPServers json.RawMessage
}

// IsEntry reports whether it is the plugin's entry in a marketplace.
func (m Manifest) IsEntry() bool { return path.Base(m.File) == marketplaceFile }

type manifestJSON struct {
	Schema     string          `json:"$schema"`
	Name       string          `json:"name"`
	Skills     pathList        `json:"skills"`
	MCPServers json.RawMessage `json:"mcpServers"`
}

// Manifests returns those of the plugin in a directory. There are none if it is no plugin.
func (r *Reader) Manifests(dir string) (manifests []Manifest) {
	for _, agentDir := range []string{claudeDir, codexDir, cursorDir} {
		var written manifestJSON
		if name := path.Join(agentDir, manifestFile); r.decode(dir, name, &written) {
			manifests = append(manifests, Manifest{path.Join(dir, name), written.Skills, written.MCPServers})
		}
	}
	return manifests
}

// IsPortable reports whether a directory is a plugin by Agent Plugins. Its manifest can name no places.
func (r *Reader) IsPortable(dir string) bool {
	var written manifestJSON
	quiet := Reader{Tree: r.Tree} // a broken plugin.json is most likely another program's
	quiet.decode(dir, manifestFile, &written)
	return IsPortableSchema(written.Schema) || written.Schema == "" && written.Name != ""
}

// IsPortableSchema reports whether a "$schema" is one of Agent Plugins.
func IsPortableSchema(schema string) bool {
	return strings.HasPrefix(schema, portableSchema)
}

// pathList is a path or a list of paths. Any other value names nothing.
type pathList []string

func (p *pathList) UnmarshalJSON(data []byte) error {
	var many []json.RawMessage
	if json.Unmarshal(data, &many) != nil {
		many = []json.RawMessage{data}
	}
	for _, value := range many {
		var name string
		if json.Unmarshal(value, &name) == nil && name != "" {
			*p = append(*p, withSlashes(name))
		}
	}
	return nil
}

func withSlashes(name string) string { return strings.ReplaceAll(strings.TrimSpace(name), `\`, "/") }
