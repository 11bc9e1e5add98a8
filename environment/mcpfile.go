package environment

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/jsonc"
	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	mcpFile = ".mcp.json"
	// MaxMCPConfigSize is the largest .mcp.json that is read, in bytes.
	MaxMCPConfigSize = 1 << 20
)

// MCPServers returns the servers that the checkout in dir declares, and starts
// none: those of its .mcp.json by name, and then those of each of its plugins. A
// missing file is no problem, and one bad entry does not hide the others.
func MCPServers(dir string) ([]MCPServer, []skills.Problem) {
	r := &mcpReader{places: mcpPlaces{checkout: dir}, read: map[string]bool{}, names: map[string]bool{}}
	var err error
	if r.root, err = os.OpenRoot(dir); err != nil {
		r.report(mcpFile, err)
		return nil, r.problems
	}
	defer r.root.Close()
	r.addFile(mcpFile)
	for _, found := range scan.Plugins(dir) {
		r.addPlugin(found)
	}
	return r.servers, r.problems
}

// mcpReader gathers the servers of one checkout. It follows no link out of it.
type mcpReader struct {
	root   *os.Root
	places mcpPlaces
	read   map[string]bool // by path
	// names are those of the current plugin's servers.
	names map[string]bool

	servers  []MCPServer
	problems []skills.Problem
}

func (r *mcpReader) report(file string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		problem := skills.ProblemOf(err, skills.CodeInvalidMCPConfig, skills.SeverityWarning)
		problem.Path = file
		r.problems = append(r.problems, problem)
	}
}

// addPlugin reads a plugin's usual files, and what its manifests declare. A plugin
// for several agents declares a server once for each, and the first counts.
func (r *mcpReader) addPlugin(found plugin.Plugin) {
	if !fs.ValidPath(found.Root) {
		return
	}
	r.places.plugin = filepath.Join(r.places.checkout, found.Root)
	if found.Root != "." { // the checkout's own file is that plugin's too
		r.names = map[string]bool{}
	}
	r.addFile(path.Join(found.Root, mcpFile))
	r.addFile(path.Join(found.Root, "mcp.json"))
	for _, manifest := range found.Manifests {
		r.addDeclared(found.Root, manifest)
	}
}

// addDeclared reads "mcpServers": definitions, the path of a file with them, or a list of either.
func (r *mcpReader) addDeclared(root string, manifest plugin.Manifest) {
	var values []json.RawMessage
	if declared := manifest.MCPServers; json.Unmarshal(declared, &values) != nil && declared != nil {
		values = []json.RawMessage{declared}
	}
	for _, value := range values {
		var named string
		if json.Unmarshal(value, &named) != nil {
			r.addServers(manifest.File, map[string]json.RawMessage{"mcpServers": value})
		} else if path.Ext(named) == ".json" { // and not a bundle
			r.addFile(path.Join(root, named))
		}
	}
}

func (r *mcpReader) addFile(file string) {
	if r.read[file] {
		return
	}
	r.read[file] = true
	object, err := r.readObject(file)
	r.report(file, err)
	r.addServers(file, object)
}

var errMCPForm = errors.New(`it must have the form {"mcpServers": {NAME: {…}}}`)

func (r *mcpReader) readObject(file string) (object map[string]json.RawMessage, err error) {
	switch info, err := r.root.Stat(file); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > MaxMCPConfigSize:
		return nil, fmt.Errorf("it is larger than %d bytes", MaxMCPConfigSize)
	}
	data, err := r.root.ReadFile(file)
	if err != nil {
		return nil, err
	}
	err = jsonc.Unmarshal(data, &object)
	if syntax, ok := errors.AsType[*jsonc.SyntaxError](err); ok {
		return nil, &skills.Error{Code: skills.CodeInvalidMCPConfig, Line: syntax.Line, Message: syntax.Message}
	}
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, errMCPForm
	}
	return object, err
}

// addServers takes the servers from under "mcpServers", from under VS Code's
// "servers", or from the top, where a plugin may have them.
func (r *mcpReader) addServers(file string, entries map[string]json.RawMessage) {
	var schema string
	_ = json.Unmarshal(entries["$schema"], &schema) // most files have none
	places := r.places
	places.startsInPlugin = plugin.IsPortableSchema(schema)
	for _, key := range []string{"mcpServers", "servers"} {
		if list, ok := entries[key]; ok {
			entries = nil
			if json.Unmarshal(list, &entries) != nil {
				r.report(file, errMCPForm)
			}
			break
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if strings.HasPrefix(name, "$") || r.names[name] { // $schema, $comment
			continue
		}
		server, err := parseMCPServer(entries[name], places)
		if err != nil {
			r.report(file, fmt.Errorf("the server %.80q %w", name, err))
			continue
		}
		r.names[name] = true
		server.Name, server.File = name, filepath.Join(r.places.checkout, file)
		r.servers = append(r.servers, server)
	}
}
