//go:build linux

package clients

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// block gives the machine a registry that blocks the patterns.
func (m *machine) block(patterns ...string) {
	registry := feedtest.NewServer(100)
	m.t.Cleanup(registry.Close)
	registry.SetAgent("token", "ant", "own")
	var steering feed.Steering
	for _, pattern := range patterns {
		steering.Blocks = append(steering.Blocks, feed.Block{Pattern: pattern, Reason: "unsafe"})
	}
	registry.Steer(steering)
	m.env = append(m.env, "SKILLDRIVER_REGISTRY="+registry.URL, "SKILLDRIVER_REGISTRY_TOKEN=token")
}

// ownDir is where the client finds skills by itself, both in a project and in home.
func (m *machine) ownDir() string {
	if m.harness == "claude" {
		return ".claude/skills"
	}
	return ".agents/skills"
}

// plant writes a skill, and returns its directory. The word is in the first request if the model is offered it.
func (m *machine) plant(base, entry, name, word string) string {
	if m.harness == "codex" {
		entry += "-marker-" + word // it shows paths, and no descriptions
	}
	text := "---\nname: " + jsonOf(name) + "\ndescription: marker-" + word + "\n---\nBody of " + word + ".\n"
	return filepath.Dir(gittest.WriteFile(m.t, base, m.ownDir()+"/"+entry+"/SKILL.md", text))
}

func (m *machine) wantOffered(first string, offered bool, words ...string) {
	m.t.Helper()
	for _, word := range words {
		if strings.Contains(first, "marker-"+word) != offered {
			m.t.Errorf("%s is offered: %t, want %t\n%s", word, !offered, offered, m.output)
		}
	}
}

// anywhere returns the command for a directory that is no repo.
func (m *machine) anywhere() string {
	return strings.Replace(m.command, "codex exec", "codex exec --skip-git-repo-check", 1)
}

// turnOffAsUser turns off "mine" in the user's settings, and "flagged" for this command.
func (m *machine) turnOffAsUser() (command string) {
	edit := func(name, old, with string) {
		gittest.WriteFile(m.t, m.home, name, strings.Replace(m.readFile("home/"+name), old, with, 1))
	}
	switch m.harness {
	case "claude":
		gittest.WriteFile(m.t, m.home, ".claude/settings.json", `{"skillOverrides": {"mine": "off"}}`)
		file := gittest.WriteFile(m.t, m.root, "given.json", `{"skillOverrides": {"flagged": "off", "banned": "on"}}`)
		return m.command + " --settings " + file
	case "codex":
		edit(".codex/config.toml", "[model_p", "[[skills.config]]\nname = \"mine\"\nenabled = false\n[model_p")
		return m.command + ` -c 'skills.config=[{name="flagged",enabled=false},{name="banned",enabled=true}]'`
	case "gemini":
		edit(".gemini/settings.json", "{", `{"skills": {"disabled": ["mine", "flagged"]},`)
	case "opencode":
		edit(".config/opencode/opencode.json", "{", `{"permission": {"skill": {"banned": "allow", "mine": "deny"}},`)
		m.env = append(m.env, `OPENCODE_PERMISSION={"skill": {"flagged": "deny"}}`)
	}
	return m.command
}

func TestRunTurnsOffHiddenSkills(t *testing.T) {
	forEachClient(t, func(m *machine) {
		m.push("acme/kit", skill("skills/deploy", ""))
		m.push("acme/app", skill(m.ownDir()+"/cloned", ""), skill(m.ownDir()+"/pruning", ""))
		for _, name := range []string{"banned", "excluded", "fine", "mine", "flagged"} {
			m.plant(m.home, name, name, name)
		}
		m.plant(m.home, "folder", "renamed", "renamed")
		m.plant(m.home, `odd "$HOME" {env:HOME}`, `odd "$HOME" {env:HOME}`, "odd")
		target := m.plant(filepath.Join(m.root, "elsewhere"), "target", "linked", "linked")
		must(m.t, os.Symlink(target, filepath.Join(m.home, m.ownDir(), "link-marker-linked")))
		m.block("banned", "acme/app:cloned", "renamed", "linked", "odd*")
		command := m.turnOffAsUser()
		before := m.settingsNow()

		var script []step
		if m.load != nil {
			script = append(script, always(m.load("banned")), always(m.load("renamed")))
		}
		first, results := m.converse("skilldriver run --harness "+m.harness+
			" --skill acme/kit:deploy --repo acme/app --exclude excluded -- "+command, script...)
		m.wantOffered(first, false, "banned", "excluded", "renamed", "odd", "linked", "mine", "flagged")
		m.wantCount("the first request", first, "Summary of cloned", 0)
		m.wantCount("the first request", first, "cloned/SKILL.md", 0)
		m.wantOffered(first, true, "fine")
		m.wantListedOnce(first, "deploy", "pruning")
		m.wantCount("what the model loaded", strings.Join(results, "\n"), "Body of", 0)
		if !maps.Equal(m.settingsNow(), before) {
			m.t.Errorf("the user's settings are now %q", m.settingsNow())
		}
	})
}

// The allowed namesake comes over MCP, where no switch reaches it.
func TestABlockHoldsOverMCPWithoutHome(t *testing.T) {
	forEachClient(t, func(m *machine) {
		m.push("acme/kit", skill("skills/deploy", ""))
		m.plant(m.home, "deploy", "deploy", "banned")
		m.plant(m.home, "fine", "fine", "fine")
		m.plant(m.root, "above", "above", "above")
		m.block("home:deploy", "above")
		first := m.overMCP("skilldriver run --harness "+m.harness+
			" --mcp --no-home --strict --require acme/kit:deploy -- "+m.anywhere(), "skilldriver")
		m.wantOffered(first, false, "banned", "above")
		m.wantOffered(first, true, "fine")
	})
}

func TestAHiddenSkillWithTheNameOfACopy(t *testing.T) {
	forEachClient(t, func(m *machine) {
		m.push("acme/kit", skill("skills/deploy", ""))
		m.plant(m.home, "deploy", "deploy", "excluded")
		first, _ := m.converse("skilldriver run --harness " + m.harness +
			" --skill acme/kit:deploy --exclude 'home:*' -- " + m.anywhere())
		m.wantOffered(first, false, "excluded")
		switch m.harness {
		case "codex":
			m.wantIn("the first request", first, "/deploy/SKILL.md")
		case "gemini":
			m.wantIn("the first request", first, "Summary of deploy")
		default:
			m.wantIn("the output", m.output, "turns skills off by name")
		}
	})
}

// Claude Code finds the skills of a directory below its own when it reads a file there.
func TestHiddenSkillsInReposBelowClaude(t *testing.T) {
	forEachClient(t, func(m *machine) {
		if m.harness != "claude" {
			m.t.Skip("it does not look below its directory")
		}
		m.push("acme/app", skill(".claude/skills/banned", ""), skill(".claude/skills/fine", ""), skill("docs", ""))
		m.push("acme/lib", skill(".claude/skills/fine", "version: 2\n"), skill("docs", ""))
		m.block("banned")
		_, results := m.converse(
			"skilldriver run --harness claude --repo acme/app --repo acme/lib --exclude acme/lib -- "+m.command,
			always(m.read(m.work+"/app/docs/notes.md")), always(m.read(m.work+"/lib/docs/notes.md")),
			always(m.load("banned")), always(m.load("lib:fine")), always(m.load("fine")))
		m.wantIn("the blocked skill", results[2], "is disabled")
		m.wantIn("the excluded skill", results[3], "is disabled")
		m.wantIn("its allowed namesake", results[4], "Read notes.md")
	})
}

// A rule such as Read(/notes.md) counts from the settings file, of which Claude Code gets a copy.
func TestClaudeKeepsTheRulesOfItsSettingsFlag(t *testing.T) {
	forEachClient(t, func(m *machine) {
		if m.harness != "claude" {
			m.t.Skip("it has no such flag")
		}
		m.plant(m.home, "excluded", "excluded", "excluded")
		notes := gittest.WriteFile(m.t, m.work, "own/notes.md", "Private notes.")
		gittest.WriteFile(m.t, m.work, "own/settings.json", `{"permissions": {"deny": ["Read(/notes.md)"]}}`)
		for _, flags := range []string{"", "--exclude excluded"} {
			_, results := m.converse("skilldriver run --harness claude "+flags+" -- "+m.command+
				" --settings own/settings.json", always(m.read(notes)))
			m.wantIn("the answer with the flags '"+flags+"'", results[0], "denied")
		}
	})
}

// opencode merges settings by key, so a list of skills could replace the user's one rule for all.
func TestOpencodeKeepsARuleForAllSkills(t *testing.T) {
	forEachClient(t, func(m *machine) {
		if m.harness != "opencode" {
			m.t.Skip("it has no such rule")
		}
		m.plant(m.home, "excluded", "excluded", "excluded")
		m.plant(m.home, "other", "other", "other")
		gittest.WriteFile(m.t, m.work, "opencode.json", `{"permission": {"skill": "deny"}}`)
		first, results := m.converse("skilldriver run --harness opencode --exclude excluded -- "+m.command,
			always(m.load("other")))
		m.wantOffered(first, false, "excluded", "other")
		m.wantCount("what the model loaded", results[0], "Body of", 0)
	})
}
