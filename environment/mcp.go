package environment

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/stringmap"
)

// An MCPServer is a server that a repository declares. Its fields are safe to
// log and report: any argument, value or URL path can be a secret, so those are
// only in [MCPServer.Launch].
type MCPServer struct {
	Name string `json:"name"`
	// Transport is "stdio", "http", "sse", or whatever else the file says.
	Transport string `json:"transport"`
	// File is the .mcp.json or plugin manifest that declares it.
	File string `json:"file"`
	// Plugin is the directory of the plugin that it belongs to, if any.
	Plugin string `json:"plugin,omitempty"`
	// Program is the first word of the command.
	Program string `json:"program,omitempty"`
	// Cwd is the directory to start it in, if the file names one.
	Cwd string `json:"cwd,omitempty"`
	// Host is the scheme and host of the URL.
	Host        string   `json:"host,omitempty"`
	EnvNames    []string `json:"env_names,omitempty"`
	HeaderNames []string `json:"header_names,omitempty"`

	launch func() MCPLaunch // a function, which no formatting verb looks into
}

// MCPLaunch is how to start or reach a server. It comes from a cloned repository
// and may hold secrets.
type MCPLaunch struct {
	Command string
	Args    []string
	Env     map[string]string
	// Cwd is the directory to start the command in: by default the checkout, or by Agent Plugins the plugin.
	Cwd     string
	URL     string
	Headers map[string]string
}

// Launch returns the whole definition, for a harness that chooses to use it. The
// variables that stand for the checkout or the plugin, such as
// ${CLAUDE_PLUGIN_ROOT}, are filled in. [MCPLaunch.Expand] fills in the others.
func (s MCPServer) Launch() MCPLaunch {
	if s.launch == nil {
		return MCPLaunch{}
	}
	return s.launch()
}

// Expand fills in ${NAME}, ${NAME:-DEFAULT} and ${env:NAME} from env, which has
// the form of [os.Environ]. It fails for a variable that has no value and no default.
func (l MCPLaunch) Expand(env []string) (MCPLaunch, error) {
	values := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	var err error
	expanded := l.replace(func(v variable) string {
		value, isSet := values[v.name]
		if !isSet && !v.hasDefault {
			err = cmp.Or(err, fmt.Errorf("it needs the variable %.80q, which is not set", v.name))
		}
		return cmp.Or(value, v.fallback)
	})
	return expanded, err
}

// A variable is one ${…} in a definition.
type variable struct {
	written, name, fallback string
	hasDefault              bool
}

var variablePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:env:)?((?:input:)?[A-Za-z_][\w-]*)(:-([^{}]*))?\}`)
})

// replace returns a copy with each variable replaced by its value.
func (l MCPLaunch) replace(valueOf func(variable) string) MCPLaunch {
	fill := func(text string) string {
		return variablePattern().ReplaceAllStringFunc(text, func(written string) string {
			parts := variablePattern().FindStringSubmatch(written)
			return valueOf(variable{written: written, name: parts[1], fallback: parts[3], hasDefault: parts[2] != ""})
		})
	}
	filled := MCPLaunch{
		Command: fill(l.Command), Cwd: fill(l.Cwd), URL: fill(l.URL),
		Env: stringmap.Map(l.Env, fill), Headers: stringmap.Map(l.Headers, fill),
	}
	for _, arg := range l.Args {
		filled.Args = append(filled.Args, fill(arg))
	}
	return filled
}

type mcpEntry struct {
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []scalar          `json:"args"`
	Env     map[string]scalar `json:"env"`
	Cwd     string            `json:"cwd"`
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

// mcpPlaces are the directories that a definition can name. plugin is "" outside a plugin.
type mcpPlaces struct {
	checkout, plugin string
	// startsInPlugin is the rule of Agent Plugins for a server without a cwd.
	startsInPlugin bool
}

// valueOf leaves a variable that is no place as it is written.
func (p mcpPlaces) valueOf(v variable) string {
	switch v.name {
	case "CLAUDE_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "PLUGIN_ROOT":
		return cmp.Or(p.plugin, p.checkout)
	case "CLAUDE_PROJECT_DIR", "workspaceFolder":
		return p.checkout
	}
	return v.written
}

func (p mcpPlaces) launch(e mcpEntry) MCPLaunch {
	written := MCPLaunch{
		Command: e.Command, Cwd: e.Cwd, URL: e.URL,
		Env: stringmap.Map(e.Env, strings.Clone), Headers: stringmap.Map(e.Headers, strings.Clone),
	}
	for _, arg := range e.Args {
		written.Args = append(written.Args, string(arg))
	}
	launch := written.replace(p.valueOf)
	base := cmp.Or(p.plugin, p.checkout)
	if strings.HasPrefix(launch.Command, "./") && p.plugin != "" {
		launch.Command = filepath.Join(base, launch.Command)
	}
	switch {
	case launch.Command == "":
	case launch.Cwd == "" && p.startsInPlugin:
		launch.Cwd = base
	case launch.Cwd == "":
		launch.Cwd = p.checkout
	case !filepath.IsAbs(launch.Cwd) && !strings.HasPrefix(launch.Cwd, "${"):
		launch.Cwd = filepath.Join(base, launch.Cwd)
	}
	return launch
}

func parseMCPServer(data []byte, places mcpPlaces) (MCPServer, error) {
	var e mcpEntry
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(data, &e)); ok {
		return MCPServer{}, fmt.Errorf("has the wrong type of value for %s", cmp.Or(wrong.Field, "its definition"))
	}
	server := MCPServer{
		Plugin: places.plugin, EnvNames: slices.Sorted(maps.Keys(e.Env)),
		HeaderNames: slices.Sorted(maps.Keys(e.Headers)), launch: func() MCPLaunch { return places.launch(e) },
	}
	switch words := strings.Fields(e.Command); {
	case len(words) > 0:
		server.Transport = cmp.Or(e.Type, "stdio")
		if !strings.ContainsAny(words[0], "=@") { // as in TOKEN=secret program
			server.Program = places.launch(mcpEntry{Command: words[0]}).Command
		}
		if e.Cwd != "" {
			server.Cwd = server.Launch().Cwd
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
