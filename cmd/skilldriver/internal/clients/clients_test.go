//go:build linux

package clients

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// A client is how to run one agent headless, and how its model calls its tools.
// In settings and variables, MODEL stands for the model's URL.
type client struct {
	harness, title, skillDir string
	settings                 map[string]string // by path from home
	variables                []string
	// command permits no more than loading a skill and running a script.
	command string

	mcp   func(server, tool string, args object) call
	load  func(name string) call // nil if the model reads SKILL.md itself
	read  func(file string) call
	shell func(line string) call
}

func codexShell(line string) call {
	return call{tool: "exec_command", args: object{"cmd": line, "login": false}}
}

var clients = []client{{
	harness: "claude", title: "Claude Code", skillDir: ".claude/skills",
	variables: []string{
		"ANTHROPIC_BASE_URL=MODEL", "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	},
	command: "claude -p Go --permission-mode default --allowedTools Skill 'Bash(sh *)'",
	mcp: func(server, tool string, args object) call {
		return call{tool: "mcp__" + server + "__" + tool, args: args}
	},
	load:  func(name string) call { return call{tool: "Skill", args: object{"skill": name}} },
	read:  func(file string) call { return call{tool: "Read", args: object{"file_path": file}} },
	shell: func(line string) call { return call{tool: "Bash", args: object{"command": line}} },
}, {
	harness: "codex", title: "Codex", skillDir: ".agents/skills",
	settings: map[string]string{".codex/config.toml": `developer_instructions = "The user's own words."
model_provider = "scripted"
sandbox_workspace_write.exclude_slash_tmp = true # or it makes directories in the /tmp that other tests use
[model_providers.scripted]
name = "scripted"
base_url = "MODEL"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`},
	variables: []string{"SCRIPTED_KEY=dummy"},
	command:   "codex exec -c model=gpt-5.5 --sandbox workspace-write Go",
	mcp: func(server, tool string, args object) call {
		return call{namespace: "mcp__" + strings.ReplaceAll(server, "-", "_"), tool: tool, args: args}
	},
	read:  func(file string) call { return codexShell("cat " + file) },
	shell: codexShell,
}, {
	harness: "gemini", title: "Gemini CLI", skillDir: ".agents/skills",
	settings: map[string]string{
		".gemini/GEMINI.md": "The user's own words.",
		".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}}, // a comment
"privacy": {"usageStatisticsEnabled": false}}`,
	},
	variables: []string{
		"GOOGLE_GEMINI_BASE_URL=MODEL", "GEMINI_API_KEY=dummy", "GEMINI_MODEL=gemini-2.5-pro",
		"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true",
	},
	command: "gemini -p Go --allowed-tools activate_skill,run_shell_command",
	mcp: func(server, tool string, args object) call {
		return call{tool: "mcp_" + server + "_" + tool, args: args}
	},
	load:  func(name string) call { return call{tool: "activate_skill", args: object{"name": name}} },
	read:  func(file string) call { return call{tool: "read_file", args: object{"file_path": file}} },
	shell: func(line string) call { return call{tool: "run_shell_command", args: object{"command": line}} },
}, {
	harness: "opencode", title: "opencode", skillDir: ".opencode/skills",
	settings: map[string]string{".config/opencode/opencode.json": `{"$schema": "https://opencode.ai/config.json",
"model": "anthropic/claude-sonnet-4-5",
"provider": {"anthropic": {"options": {"baseURL": "MODEL/v1", "apiKey": "dummy"}}}}`},
	variables: []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "npm_config_offline=true"},
	command:   "opencode run Go",
	mcp:       func(server, tool string, args object) call { return call{tool: server + "_" + tool, args: args} },
	load:      func(name string) call { return call{tool: "skill", args: object{"name": name}} },
	read:      func(file string) call { return call{tool: "read", args: object{"filePath": file}} },
	shell: func(line string) call {
		return call{tool: "bash", args: object{"command": line, "description": "Run the script"}}
	},
}}

// A machine is a new user's home, an empty working directory, a private git host and a model.
type machine struct {
	client
	t                *testing.T
	root, home, work string
	host             *gittest.Fixture
	model            *model
	env              []string
	output           string
}

const gitToken = "token-of-the-git-host"

func forEachClient(t *testing.T, test func(*machine)) {
	if unavailable != nil && os.Getenv("CI") != "" {
		t.Fatal(unavailable)
	}
	if unavailable != nil {
		t.Skip(unavailable)
	}
	gittest.Need(t, "rg")
	t.Parallel()
	for _, c := range clients {
		t.Run(c.harness, func(t *testing.T) {
			t.Parallel()
			test(newMachine(t, c))
		})
	}
}

func newMachine(t *testing.T, c client) *machine {
	root := t.TempDir()
	m := &machine{
		client: c, t: t, root: root, home: filepath.Join(root, "home"), work: filepath.Join(root, "work"),
		host: gittest.Start(t, gittest.Options{Token: gitToken}), model: &model{},
	}
	for _, dir := range []string{m.home, m.work, filepath.Join(root, "tmp")} {
		must(t, os.Mkdir(dir, 0o755))
	}
	server := httptest.NewServer(m.model)
	t.Cleanup(server.Close)
	withModel := strings.NewReplacer("=MODEL", "="+server.URL, `"MODEL`, `"`+server.URL)
	for name, text := range c.settings {
		gittest.WriteFile(t, m.home, name, withModel.Replace(text))
	}
	m.env = []string{
		"HOME=" + m.home, "TMPDIR=" + filepath.Join(root, "tmp"), "PATH=" + binDir + ":/usr/bin:/bin", "SHELL=/bin/bash",
		"SKILLDRIVER_GIT_BASE=" + m.host.URL, "SKILLDRIVER_GIT_TOKEN=" + gitToken,
	}
	for _, variable := range c.variables {
		m.env = append(m.env, withModel.Replace(variable))
	}
	return m
}

// sh runs a line in the working directory, and ends whatever that leaves running.
func (m *machine) sh(line string) {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Dir, cmd.Env, cmd.WaitDelay = m.work, m.env, 5*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := cmd.CombinedOutput()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // usually none is left
	}
	m.output = string(output)
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", line, err, output)
	}
}

// converse runs a line that starts the client, and returns the result of each step.
func (m *machine) converse(line string, script ...step) (firstRequest string, results []string) {
	m.t.Helper()
	m.model.mu.Lock()
	m.model.script = script
	m.model.mu.Unlock()
	m.sh(line)
	m.model.mu.Lock()
	defer m.model.mu.Unlock()
	if m.model.first == "" || len(m.model.results) != len(script) {
		m.t.Fatalf("the model got %d of %d results: %q\n%s", len(m.model.results), len(script), m.model.results, m.output)
	}
	return m.model.first, m.model.results
}

func always(c call) step { return func([]string) call { return c } }

func (m *machine) wantIn(what, text, want string) {
	m.t.Helper()
	if !strings.Contains(text, want) {
		m.t.Errorf("%s lacks %q:\n%.1000s\n\nThe command printed:\n%s", what, want, text, m.output)
	}
}

func (m *machine) wantCount(what, text, want string, count int) {
	m.t.Helper()
	if got := strings.Count(text, want); got != count {
		lines := regexp.MustCompile(".*"+regexp.QuoteMeta(want)+".*").FindAllString(text, 5)
		m.t.Errorf("%s has %q %d times, want %d: %.500q\n%s", what, want, got, count, lines, m.output)
	}
}
