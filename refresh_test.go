package skilldriver_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// editable is a configuration file, and the agent that runs on it.
type editable struct {
	*skilldriver.Agent
	t   *testing.T
	dir string
}

// startEditable refreshes only when the test says so.
func startEditable(t *testing.T, content string, adjust func(*skilldriver.Config)) editable {
	e := editable{t: t, dir: t.TempDir()}
	e.save(content)
	cfg := must(skilldriver.LoadConfig(filepath.Join(e.dir, "agent.yaml")))(t)
	adjust(&cfg)
	e.Agent = start(t, cfg)
	return e
}

func (e editable) save(content string) {
	gittest.WriteFile(e.t, e.dir, "agent.yaml", "refresh: 1h\n"+content)
}

func (e editable) change(format string, args ...any) {
	e.t.Helper()
	e.save(fmt.Sprintf(format, args...))
	if err := e.Refresh(e.t.Context()); err != nil {
		e.t.Fatal(err)
	}
}

func TestRefreshKeepsWhatTheProgramSet(t *testing.T) {
	var told []skilldriver.Problem
	agent := startEditable(t, "exclude: deploy", func(cfg *skilldriver.Config) {
		cfg.Dirs = []string{"testdata/skills"}
		cfg.Exclude = append(cfg.Exclude, "payroll")
		cfg.OnProblems = func(problems []skilldriver.Problem) { told = append(told, problems...) }
	})
	wantSkills(t, agent.Agent)
	agent.change("")
	wantSkills(t, agent.Agent, "deploy")

	agent.change("no-auth: true")
	agent.change("no-auth: true")
	if len(told) != 1 || !strings.Contains(told[0].Message, "--no-auth has changed") {
		t.Errorf("told of %v", told)
	}
}

func TestRefreshFollowsTheRegistrySettings(t *testing.T) {
	registry := newRegistry(t, "token")
	agent := startEditable(t, "", func(cfg *skilldriver.Config) { cfg.RegistryToken = skilldriver.NewSecret("token") })
	session := connect(t, agent.MCP().Client())
	if hasWriteTools(t, session) {
		t.Error("there are write tools without a registry")
	}

	agent.change("registry: %s\nsubscription: billing", registry.URL)
	wantSkills(t, agent.Agent, "refund")
	if !hasWriteTools(t, session) {
		t.Error("the registry brought no write tools")
	}
	agent.change("registry: %s\nsubscription: ops", registry.URL)
	wantSkills(t, agent.Agent, "rotate")

	agent.save(fmt.Sprintf("registry: %s\nsubscription: billing\nlock: absent.lock", registry.URL))
	if err := agent.Refresh(t.Context()); err == nil {
		t.Error("a missing lock was accepted")
	}
	wantSkills(t, agent.Agent, "rotate")

	agent.change("")
	wantSkills(t, agent.Agent)
	if hasWriteTools(t, session) {
		t.Error("the write tools outlived the registry")
	}
}

func TestRefreshFollowsTheTools(t *testing.T) {
	dir := t.TempDir()
	gittest.WriteFile(t, dir, "page/SKILL.md", gittest.Skill("page", "Pages whoever is on call."))
	gittest.WriteFile(t, dir, "page/SKILL.flow.yaml", "steps:\n  - tool_name: send_page\n")
	agent := startEditable(t, "", func(cfg *skilldriver.Config) { cfg.Dirs = []string{dir} })
	session := connect(t, agent.MCP().Client())
	wantSkills(t, agent.Agent)

	agent.change("tool: send_page")
	wantSkills(t, agent.Agent, "page")
	if text := listOverMCP(t, session); !strings.Contains(text, "on call") {
		t.Errorf("over MCP: %s", text)
	}
}
