package mcpserver

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

// agentClients are the names that the coding agents give themselves.
var agentClients = []string{"claude-code", "codex-mcp-client", "gemini-cli-mcp-client", "opencode"}

func openAs(t *testing.T, client, version string, cfg Config) peer {
	session, err := sdk.NewClient(&sdk.Implementation{Name: client, Version: "1"}, nil).Connect(
		t.Context(), overPipes(t, newServer(t, cfg).ServeStdio), &sdk.ClientSessionOptions{ProtocolVersion: version})
	check(t, err)
	t.Cleanup(func() { session.Close() })
	return peer{session, t}
}

func TestFortyShortDescriptionsAreToldOnce(t *testing.T) {
	t.Parallel()
	all := manySkills(t, 40)
	for i, skill := range all {
		skill.Description = fmt.Sprintf("Explains routine task %02d, for when a user asks how that is to be done.", i)
	}
	cfg := Config{Skills: skills.NewManager(skills.NewSet(all, nil))}
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		for _, client := range agentClients {
			p := openAs(t, client, version, cfg)
			shown := p.InitializeResult().Instructions
			contains(t, shown[:headlineSize], all[0].Name, toolGet)
			if strings.HasPrefix(client, "codex") {
				contains(t, shown[:headlineSize], all[9].Name, "more by search_skills.")
				shown = ""
			}
			shown += p.getSkillDescription()
			for _, skill := range all {
				if count := strings.Count(shown, skill.Name+": "+skill.Description); count != 1 {
					t.Fatalf("%s on %s is told of %s %d times", client, version, skill.Name, count)
				}
			}
		}
	}
}

func TestSkillsThatMissTheHandshakeComeWithTheTools(t *testing.T) {
	all := manySkills(t, 2)
	synctest.Test(t, func(t *testing.T) {
		start, manager := newSlowStart(), skills.NewManager(skills.NewSet(all[:1], nil))
		var p peer
		takes(t, 1500*time.Millisecond, func() {
			p = openAs(t, "claude-code", "", Config{Skills: manager, Startup: start})
			lacks(t, p.getSkillDescription(), all[0].Name)
			_, err := p.ListPrompts(t.Context(), nil)
			check(t, err)
			_, err = p.ListResources(t.Context(), nil)
			check(t, err)
		})
		contains(t, p.InitializeResult().Instructions, all[0].Name, "still loading")
		manager.SetSources(skills.NewSet(all, nil))
		close(start.ready)
		contains(t, p.getSkillDescription(), all[1].Name)
		lacks(t, p.getSkillDescription(), all[0].Name)
	})
}

func TestTheInstructionsTellOfAFailedSource(t *testing.T) {
	t.Parallel()
	denied := skills.Problem{Code: skills.CodeRepoDenied, Severity: skills.SeverityError, Message: "acme/kit refused"}
	manager := skills.NewManager(skills.NewSet(manySkills(t, 40), []skills.Problem{denied}))
	told := open(t, Config{Skills: manager}).InitializeResult().Instructions
	contains(t, told[:headlineSize], "a source failed")
	contains(t, told, "acme/kit refused")
	manager.SetRules(skills.VisibleRule(func(*skills.Skill) bool { return true }))
	told = open(t, Config{Skills: manager}).InitializeResult().Instructions
	contains(t, told, "A source of skills failed")
	lacks(t, told, "acme/kit")
}

func TestAClientsOwnSkillsAreNotRepeatedAndItsSwitchesHold(t *testing.T) {
	for client, c := range map[string]struct{ dir, file, settings string }{
		"claude-code":           {".claude", ".claude/settings.json", `{"skillOverrides": {"muted": "off"}}`},
		"codex-mcp-client":      {".agents", ".codex/config.toml", "[[skills.config]]\nname = 'muted'\nenabled = false"},
		"gemini-cli-mcp-client": {".gemini", ".gemini/settings.json", "// mine\r\n" + `{"skills": {"disabled": ["muted"]}}`},
		"opencode": {".claude", ".config/opencode/opencode.json",
			`{"permission": {"skill": {"*": "deny", "native": "allow"}}}`},
	} {
		home, err := filepath.EvalSymlinks(t.TempDir())
		check(t, err)
		for _, variable := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"} {
			t.Setenv(variable, "")
		}
		t.Setenv("HOME", home)
		t.Setenv("USERPROFILE", home)
		t.Chdir(t.TempDir())
		tree{
			c.file:                            c.settings,
			c.dir + "/skills/native/SKILL.md": skillText("native", "Is listed by the client."),
			c.dir + "/skills/muted/SKILL.md":  skillText("muted", "Is switched off."),
			".kiro/skills/foreign/SKILL.md":   skillText("foreign", "Is unknown to the client."),
		}.write(t, home)
		cfg := Config{Skills: skills.NewManager(scan(t, home))}
		p := openAs(t, client, "", cfg)
		told := p.InitializeResult().Instructions + p.getSkillDescription()
		contains(t, told, "foreign")
		lacks(t, told, "native", "muted")
		if got := p.list(toolList, `{}`).ids(); got != "dir:foreign dir:native" {
			t.Errorf("%s finds %s", client, got)
		}
		p.fails(toolGet, `{"skill_id": "muted"}`, skills.CodeSkillNotFound)
		contains(t, open(t, cfg).InitializeResult().Instructions, "foreign", "native", "muted")
	}
}

func TestInvocationPolicies(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Skills: tree{
		"lore/SKILL.md":           "---\nname: lore\ndescription: Background.\nuser-invocable: false\n---\nFacts.",
		"wipe/SKILL.md":           skillText("wipe", "Erases."),
		"wipe/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
	}.manager(t)})
	prompts, err := p.ListPrompts(t.Context(), nil)
	check(t, err)
	contains(t, asJSON(t, prompts), `"wipe"`)
	lacks(t, asJSON(t, prompts)+fmt.Sprint(p.complete(usePrompt, "").Values), "lore")
	_, err = p.prompt("lore", nil)
	wantCode(t, err, -32602)
	if got := p.list(toolList, `{}`).ids(); got != "dir:lore" {
		t.Errorf("the model is offered %s", got)
	}
}

func TestClaudeCodeGetsAnArgumentForEachWord(t *testing.T) {
	t.Parallel()
	manager := tree{"move/SKILL.md": skillText("move", "Moves.") + "Move $ARGUMENTS[0] to $ARGUMENTS[1]."}.manager(t)
	p := openAs(t, "claude-code", "", Config{Skills: manager})
	prompts, err := p.ListPrompts(t.Context(), nil)
	check(t, err)
	move, arguments := prompts.Prompts[1], map[string]string{}
	for i, word := range strings.Fields(`"the pots" shed`) {
		arguments[move.Arguments[i].Name] = word
	}
	text, err := p.prompt(move.Name, arguments)
	check(t, err)
	contains(t, text, "Move the pots to shed.")
}

func TestReadingFilesAsASkillNamesThem(t *testing.T) {
	t.Parallel()
	pdf := "%PDF-1.7\n\x00" + strings.Repeat("x", 51_000)
	dir := tree{
		"kit/skills/a/SKILL.md": skillText("a", "Names files.") +
			"../../CONNECTORS.md references/done.md ${CLAUDE_PLUGIN_ROOT}/bin/go.sh",
		"kit/skills/a/re\u0301sume\u0301.txt": "accents", "kit/skills/a/manual.pdf": pdf,
		"kit/CONNECTORS.md": "connectors", "references/done.md": "done", "kit/bin/go.sh": "go",
		"kit/PRIVATE.md": "private", "references/other.md": "private",
	}.write(t, t.TempDir())
	offDisk := skills.Scan(t.Context(), skills.ScanConfig{FS: os.DirFS(dir), Layout: skills.Collection})
	for _, set := range []*skills.Set{scan(t, dir), offDisk} {
		p := open(t, Config{Skills: skills.NewManager(set)})
		_, skillDir, _ := strings.Cut(p.text(toolGet, `{"skill_id": "a"}`), "Directory: ")
		skillDir, _, _ = strings.Cut(skillDir, " (relative")
		request := func(name string) string { return fmt.Sprintf(`{"skill_id": "a", "path": %q}`, name) }
		for name, want := range map[string]string{
			"../../CONNECTORS.md": "connectors", "references/done.md": "done", "../../../references/done.md": "done",
			"${CLAUDE_PLUGIN_ROOT}/bin/go.sh": "go", filepath.Join(skillDir, "../../bin/go.sh"): "go",
			"r\u00e9sum\u00e9.txt": "accents",
		} {
			if got := p.text(toolRead, request(name)); got != want {
				t.Errorf("%s holds %q", name, got)
			}
		}
		for _, name := range []string{
			"../../PRIVATE.md", "references/other.md", "${CLAUDE_PLUGIN_ROOT}/PRIVATE.md", filepath.Join(dir, "kit/PRIVATE.md"),
		} {
			p.fails(toolRead, request(name), skills.CodeFileNotFound)
		}
		_, err := p.resource("skill://a/r%C3%A9sum%C3%A9.txt")
		check(t, err)

		contains(t, p.text(toolRead, request("manual.pdf")), filepath.Join(skillDir, "manual.pdf"))
		if data, _ := os.ReadFile(filepath.Join(skillDir, "manual.pdf")); string(data) != pdf {
			t.Errorf("the PDF on disk has %d bytes", len(data))
		}
		piece := p.call(toolRead, `{"skill_id": "a", "path": "manual.pdf", "offset": 0}`)
		lacks(t, asJSON(t, piece), "application/pdf")
	}
}
