//go:build linux

package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// register does what docs/mcp.md says for this client.
func (m *machine) register() {
	data, err := os.ReadFile("../../../../docs/mcp.md")
	must(m.t, err)
	_, manual, _ := strings.Cut(string(data), "\n## Register it with an agent\n")
	manual, _, _ = strings.Cut(manual, "\n#")
	if row := regexp.MustCompile("(?m)^\\| " + m.title + " \\| `(.*)` \\|$").FindStringSubmatch(manual); row != nil {
		m.sh(row[1])
		if flag := regexp.MustCompile("`" + m.harness + " -p TASK (.*?)`").FindStringSubmatch(manual); flag != nil {
			m.command += " " + flag[1]
		}
		return
	}
	block := regexp.MustCompile("(?ms)^" + m.title + ", in `(.*?)`.*?^```\\w+\n(.*?)^```").FindStringSubmatch(manual)
	if block == nil {
		m.t.Fatalf("the manual does not say how to register with %s", m.title)
	}
	dir, name := m.work, block[1]
	if inHome, ok := strings.CutPrefix(name, "~/"); ok {
		dir, name = m.home, inHome
	}
	before, _ := os.ReadFile(filepath.Join(dir, name)) // it may be new
	gittest.WriteFile(m.t, dir, name, string(before)+block[2])
}

// registerInProject registers the server in a project that has these skills of the client's own.
func (m *machine) registerInProject(own ...string) {
	m.push("acme/kit", skill("skills/deploy", ""))
	gittest.MustGit(m.t, m.work, "init")
	for _, name := range own {
		for path, text := range skill(m.skillDir+"/"+name, "") {
			gittest.WriteFile(m.t, m.work, path, text)
		}
	}
	// Only the token is left to the registration. The manual's host is GitHub.
	gittest.WriteFile(m.t, m.root, "bin/skilldriver",
		"#!/bin/sh\nSKILLDRIVER_GIT_BASE="+m.host.URL+" exec "+binDir+`/skilldriver "$@"`+"\n")
	m.env = append(m.env, "PATH="+m.root+"/bin:"+binDir+":/usr/bin:/bin")
	m.register()
}

func TestTheManualsRegistration(t *testing.T) {
	forEachClient(t, func(m *machine) {
		m.registerInProject("pruning")
		m.host.Set(func(o *gittest.Options) { o.Latency = 100 * time.Millisecond })
		first := m.overMCP(m.command, "skills")
		m.wantListedOnce(first, "deploy", "pruning")
	})
}

func TestASlowHostLeavesTheToolsAndATrueNote(t *testing.T) {
	forEachClient(t, func(m *machine) {
		m.registerInProject()
		m.host.Set(func(o *gittest.Options) { o.Fault = gittest.Stall() })
		first, _ := m.converse(m.command)
		m.wantIn("the first request", first, "get_skill")
		m.wantIn("the first request", first, "still loading")
		m.wantCount("the first request", first, "Summary of deploy", 0)
	})
}

// switchOff uses the client's own setting against the skill "wipe".
func (m *machine) switchOff() {
	switch m.harness {
	case "claude":
		gittest.WriteFile(m.t, m.work, ".claude/settings.json", `{"skillOverrides": {"wipe": "off"}}`)
	case "codex":
		gittest.WriteFile(m.t, m.home, ".codex/config.toml",
			m.readFile("home/.codex/config.toml")+"\n[[skills.config]]\nname = \"wipe\"\nenabled = false\n")
	case "gemini":
		gittest.WriteFile(m.t, m.home, ".gemini/settings.json",
			strings.Replace(m.readFile("home/.gemini/settings.json"), "{", `{"skills": {"disabled": ["wipe"]},`, 1))
	case "opencode":
		gittest.WriteFile(m.t, m.work, "opencode.jsonc", `{"permission": {"skill": {"wipe": "deny"}}}`)
	}
}

func TestASkillThatTheClientHasSwitchedOffStaysOff(t *testing.T) {
	forEachClient(t, func(m *machine) {
		m.registerInProject("pruning", "wipe")
		m.switchOff()
		first, results := m.converse(m.command, always(m.mcp("skills", "get_skill", object{"skill_id": "wipe"})))
		m.wantListedOnce(first, "pruning")
		m.wantCount("the first request", first, "Summary of wipe", 0)
		m.wantIn("the answer", results[0], "skill_not_found")
	})
}
