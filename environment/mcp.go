package environment

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	mcpFile = ".mcp.json"
	// MaxMCPConfigSize is the largest .mcp.json that is read, in bytes.
	MaxMCPConfigSize = 1 << 20
)

// An MCPServer is a server that a repository declares. Its fields are safe to
// log and report: any argument, value or URL path can be a secret, so those are
// only in [MCPServer.Launch].
type MCPServer struct {
	Name string `json:"name"`
	// Transport is "stdio", "http", "sse", or whatever else the file says.
	Transport string `json:"transport"`
	// File is the .mcp.json that declares it.
	File string `json:"file"`
	// Program is the first word of the command.
	Program string `json:"program,omitempty"`
	// Host is the scheme and host of the URL.
	Host        string   `json:"host,omitempty"`
	EnvNames    []string `json:"env_names,omitempty"`
	HeaderNames []string `json:"header_names,omitempty"`

	launch func() MCPLaunch // a function, which no formatting verb looks into
}

// MCPLaunch is how to start or reach a server, as written: ${VARIABLES} are not
// expanded. It comes from a cloned repository and may hold secrets.
type MCPLaunch struct {
	Command string
	Args    []string
	Env     map[string]string
	URL     string
	Headers map[string]string
}

// Launch returns the whole definition, for a harness that chooses to use it.
func (s MCPServer) Launch() MCPLaunch {
	if s.launch == nil {
		return MCPLaunch{}
	}
	return s.launch()
}

// MCPServers returns the servers in dir's .mcp.json, sorted by name, and starts
// none. A missing file is no problem, and one bad entry does not hide the others.
func MCPServers(dir string) ([]MCPServer, []skills.Problem) {
	var problems []skills.Problem
	report := func(err error) {
		problem := skills.ProblemOf(err, skills.CodeInvalidMCPConfig, skills.SeverityWarning)
		problem.Path = mcpFile
		problems = append(problems, problem)
	}
	data, err := readMCPFile(dir)
	var entries map[string]json.RawMessage
	if err == nil {
		entries, err = mcpEntries(data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		report(err)
	}
	var servers []MCPServer
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		server, err := parseMCPServer(entries[name])
		if err != nil {
			report(fmt.Errorf("the server %.80q %w", name, err))
			continue
		}
		server.Name, server.File = name, filepath.Join(dir, mcpFile)
		servers = append(servers, server)
	}
	return servers, problems
}

// readMCPFile follows no link out of dir.
func readMCPFile(dir string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	switch info, err := root.Stat(mcpFile); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > MaxMCPConfigSize:
		return nil, fmt.Errorf("it is larger than %d bytes", MaxMCPConfigSize)
	}
	return root.ReadFile(mcpFile)
}

// mcpEntries takes the servers from under "mcpServers", from under VS Code's
// "servers", or from the top, where a plugin has them.
func mcpEntries(data []byte) (map[string]json.RawMessage, error) {
	content, err := text.Decode(string(data))
	if err != nil || strings.TrimSpace(content) == "" {
		return nil, err
	}
	var entries map[string]json.RawMessage
	err = json.Unmarshal([]byte(content), &entries)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := text.LineAt(content, int(max(0, syntax.Offset-1)))
		message := "it is not valid JSON: " + syntax.Error()
		return nil, &skills.Error{Code: skills.CodeInvalidMCPConfig, Line: line, Message: message}
	}
	for _, key := range []string{"mcpServers", "servers"} {
		if list, ok := entries[key]; ok {
			entries = nil
			err = json.Unmarshal(list, &entries)
			break
		}
	}
	if err != nil {
		return nil, errors.New(`it must have the form {"mcpServers": {NAME: {…}}}`)
	}
	delete(entries, "$schema")
	return entries, nil
}

type mcpEntry struct {
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []scalar          `json:"args"`
	Env     map[string]scalar `json:"env"`
	URL     string            `json:"url"`
	Headers map[string]scalar `json:"headers"`
}

// A scalar is a string, or a number or boolean that stands for its text.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if bytes.ContainsAny(data[:1], `"[{n`) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

func parseMCPServer(data []byte) (MCPServer, error) {
	var e mcpEntry
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(data, &e)); ok {
		return MCPServer{}, fmt.Errorf("has the wrong type of value for %s", cmp.Or(wrong.Field, "its definition"))
	}
	server := MCPServer{
		EnvNames: slices.Sorted(maps.Keys(e.Env)), HeaderNames: slices.Sorted(maps.Keys(e.Headers)), launch: e.launch,
	}
	switch words := strings.Fields(e.Command); {
	case len(words) > 0:
		server.Transport = cmp.Or(e.Type, "stdio")
		if !strings.ContainsAny(words[0], "=@") { // as in TOKEN=secret program
			server.Program = words[0]
		}
	case e.URL != "":
		server.Transport = cmp.Or(e.Type, "http")
		if u, err := url.Parse(e.URL); err == nil && u.Host != "" {
			server.Host = u.Scheme + "://" + u.Host
		}
	default:
		return MCPServer{}, errors.New(`needs a "command" or a "url"`)
	}
	return server, nil
}

func (e mcpEntry) launch() MCPLaunch {
	launch := MCPLaunch{Command: e.Command, URL: e.URL, Env: plainStrings(e.Env), Headers: plainStrings(e.Headers)}
	for _, arg := range e.Args {
		launch.Args = append(launch.Args, string(arg))
	}
	return launch
}

func plainStrings(values map[string]scalar) map[string]string {
	plain := make(map[string]string, len(values))
	for name, value := range values {
		plain[name] = string(value)
	}
	return plain
}
