package environment_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

const declared = `{
  "db": {"command": "npx", "args": ["-y", "postgres://me:hunter2@db.invalid", 5],
    "env": {"KEY": "hunter2", "PORT": 80}},
  "inline": {"command": "KEY=hunter2 serve"},
  "web": {"type": "sse", "url": "https://me:hunter2@mcp.invalid/s/hunter2?key=hunter2",
    "headers": {"Authorization": "hunter2"}}
}`

func discover(t *testing.T, content string) ([]environment.MCPServer, []skills.Problem) {
	return environment.MCPServers(filepath.Dir(gittest.WriteFile(t, t.TempDir(), ".mcp.json", content)))
}

func TestMCPServersAreReportedWithoutSecrets(t *testing.T) {
	usual := `{"mcpServers": ` + declared + `}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(usual)
	for _, content := range []string{
		usual, declared, `{"inputs": [], "servers": ` + declared + `}`, "\ufeff" + usual, utf16,
		"// Ours.\n{/* all */ \"mcpServers\": " + declared + ",\n}",
	} {
		servers, problems := discover(t, content)
		equal(t, len(problems), 0)
		for i := range servers {
			servers[i].File = ""
		}
		report, _ := json.Marshal(servers)
		equal(t, string(report),
			`[{"name":"db","transport":"stdio","file":"","program":"npx","env_names":["KEY","PORT"]},`+
				`{"name":"inline","transport":"stdio","file":""},`+
				`{"name":"web","transport":"sse","file":"","host":"https://mcp.invalid",`+
				`"header_names":["Authorization"]}]`)
		equal(t, strings.Contains(fmt.Sprintf("%+v %#v", servers, servers), "hunter2"), false)
		launch := servers[0].Launch()
		equal(t, fmt.Sprint(launch.Args, launch.Env), "[-y postgres://me:hunter2@db.invalid 5] map[KEY:hunter2 PORT:80]")
	}
}

func TestBadMCPFilesNameTheCause(t *testing.T) {
	const good = `"good": {"command": "x"}`
	for _, c := range []struct {
		content, want string
		servers       int
	}{
		{"{\n" + good + ",\noops}", ".mcp.json:3: it is not valid JSON", 0},
		{`[]`, "must have the form", 0},
		{`{"mcpServers": []}`, "must have the form", 0},
		{`{"bad": {"command": ["x"]}, ` + good + `}`, `"bad" has the wrong type of value for command`, 1},
		{`{"bad": {}, ` + good + `}`, `"bad" needs a "command" or a "url"`, 1},
		{"{}" + strings.Repeat(" ", environment.MaxMCPConfigSize-1), "larger than", 0},
	} {
		servers, problems := discover(t, c.content)
		if len(servers) != c.servers || len(problems) != 1 || !strings.Contains(problems[0].String(), c.want) {
			t.Errorf("%.60q gave %v and %v, want %q", c.content, servers, problems, c.want)
		}
	}
}

func TestMCPFileMissingOrOutside(t *testing.T) {
	dir := t.TempDir()
	servers, problems := environment.MCPServers(dir)
	equal(t, len(servers)+len(problems), 0)
	must(t, os.Symlink(gittest.WriteFile(t, t.TempDir(), "other.json", declared), filepath.Join(dir, ".mcp.json")))
	servers, problems = environment.MCPServers(dir)
	equal(t, len(servers), 0)
	equal(t, problems[0].Code, skills.CodeInvalidMCPConfig)
}

func TestMCPServersOfPlugins(t *testing.T) {
	dir := t.TempDir()
	const rake = `{"command": "${CLAUDE_PLUGIN_ROOT}/rake", "args": ["${CLAUDE_PROJECT_DIR}"], "cwd": "data"}`
	for name, content := range map[string]string{
		".mcp.json":                                 `{"own": {"command": "serve", "cwd": "tools"}}`,
		".claude-plugin/marketplace.json":           `{"plugins": [{"source": "./a/b/listed"}, {"source": "../out"}]}`,
		"a/b/listed/.mcp.json":                      `{"listed": ` + rake + `}`,
		"plugins/inline/.claude-plugin/plugin.json": `{"mcpServers": {"inline": ` + rake + `}}`,
		"plugins/named/.claude-plugin/plugin.json":  `{"mcpServers": ["./more.json", "./.mcp.json"]}`,
		"plugins/named/.mcp.json":                   `{"usual": ` + rake + `}`,
		"plugins/named/more.json":                   `{"mcpServers": {"more": ` + rake + `}}`,
		"testdata/p/.claude-plugin/plugin.json":     `{"mcpServers": {"fixture": ` + rake + `}}`,
		"examples/.mcp.json":                        `{"example": ` + rake + `}`,
	} {
		gittest.WriteFile(t, dir, name, content)
	}
	servers, problems := environment.MCPServers(dir)
	equal(t, len(problems), 0)
	var got []string
	for _, s := range servers {
		line := fmt.Sprintln(s.Name, s.Program, s.Cwd, s.Launch().Args)
		got = append(got, filepath.ToSlash(strings.ReplaceAll(line, dir, "~")))
	}
	equal(t, strings.Join(got, ""), `own serve ~/tools []
listed ~/a/b/listed/rake ~/a/b/listed/data [~]
inline ~/plugins/inline/rake ~/plugins/inline/data [~]
usual ~/plugins/named/rake ~/plugins/named/data [~]
more ~/plugins/named/rake ~/plugins/named/data [~]
`)
}

func TestMCPServersOfEachKindOfManifest(t *testing.T) {
	dir := t.TempDir()
	servers := func(name string) string {
		return `{"mcpServers": {"` + name + `": {"command": "${CURSOR_PLUGIN_ROOT}/run"}}}`
	}
	for name, content := range map[string]string{
		".agents/plugins/marketplace.json":    `{"plugins": [{"source": {"source": "local", "path": "./x/y/codex"}}]}`,
		".claude-plugin/marketplace.json":     `{"plugins": [{"source": "./entry", "mcpServers": {"entry": {"command": "./run"}}}]}`,
		"entry/README.md":                     "",
		"x/y/codex/.codex-plugin/plugin.json": `{"mcpServers": "./servers.json"}`,
		"x/y/codex/servers.json":              servers("codex"),
		"both/.cursor-plugin/plugin.json":     servers("both"),
		"both/.claude-plugin/plugin.json":     servers("both"),
		"portable/plugin.json":                `{"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"}`,
		"portable/mcp.json":                   servers("portable"),
		"panel/plugin.json":                   `{"type": "panel"}`,
		"panel/mcp.json":                      servers("panel"),
	} {
		gittest.WriteFile(t, dir, name, content)
	}
	found, problems := environment.MCPServers(dir)
	equal(t, len(problems), 0)
	var got []string
	for _, s := range found {
		got = append(got, s.Name+"="+filepath.ToSlash(strings.TrimPrefix(s.Program, dir)))
	}
	equal(t, strings.Join(got, " "), "both=/both/run entry=/entry/run portable=/portable/run codex=/x/y/codex/run")
}

func TestServersOfAgentPlugins(t *testing.T) {
	dir := t.TempDir()
	gittest.WriteFile(t, dir, "ops/plugin.json", `{"name": "ops"}`)
	gittest.WriteFile(t, dir, "ops/mcp.json", `{"$schema": "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json",
		"mcpServers": {"a": {"type": "stdio", "command": "serve"}, "b": {"type": "streamable-http", "url": "https://example.com"}}}`)
	servers, _ := environment.MCPServers(dir)
	equal(t, len(servers), 2)
	equal(t, servers[0].Launch().Cwd, filepath.Join(dir, "ops"))
	equal(t, servers[1].Transport, "streamable-http")
}

func TestExpandingALaunch(t *testing.T) {
	env := []string{"KEY=a=${EMPTY}", "EMPTY="}
	launch, err := environment.MCPLaunch{Args: []string{"${KEY}", "${env:KEY}", "${EMPTY}", "${NONE:-b}", "$KEY"}}.Expand(env)
	must(t, err)
	equal(t, strings.Join(launch.Args, "|"), "a=${EMPTY}|a=${EMPTY}||b|$KEY")

	_, err = environment.MCPLaunch{Headers: map[string]string{"Key": "${NONE}"}}.Expand(env)
	equal(t, fmt.Sprint(err), `it needs the variable "NONE", which is not set`)
}

func FuzzMCPServers(f *testing.F) {
	f.Add(declared)
	f.Add(`{"mcpServers": {"a": null, "b": {"url": ":", "args": [null]}}}`)
	f.Fuzz(func(t *testing.T, content string) {
		servers, _ := discover(t, content)
		for _, server := range servers {
			if launch := server.Launch(); server.Transport == "" || launch.Command+launch.URL == "" {
				t.Fatalf("%q gave %+v", content, server)
			}
		}
	})
}
