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
		equal(t, fmt.Sprint(servers[0].Launch()),
			"{npx [-y postgres://me:hunter2@db.invalid 5] map[KEY:hunter2 PORT:80]  map[]}")
	}
}

func TestBadMCPFilesNameTheCause(t *testing.T) {
	const good = `"good": {"command": "x"}`
	for _, c := range []struct {
		content, want string
		servers       int
	}{
		{"{\n" + good + ",\n}", ".mcp.json:3: it is not valid JSON", 0},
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
