// Package agentapp knows the coding agents that connect as MCP clients: what
// each shows its model, and which skills it has without the server.
package agentapp

import (
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/skills"
)

// App is how one agent treats a server. The zero App is an unknown client.
type App struct {
	// Name is the agent's name in package harness.
	Name string
	// ShowsInstructions is true if the model gets at least 4,096 characters of the server's instructions.
	ShowsInstructions bool
	// SplitsArguments is true if a prompt's arguments get one word each, and further words are dropped.
	SplitsArguments bool
	// ExtraWait is how much longer than other clients it waits for a server.
	ExtraWait time.Duration

	readSwitches func(dirs []string) switches
}

// Named returns the agent that gives itself this name as an MCP client.
func Named(client string) App {
	const patient = 2500 * time.Millisecond
	switch {
	case client == "claude-code":
		return App{
			Name: "claude", ShowsInstructions: true, SplitsArguments: true, readSwitches: claudeSwitches,
		}
	case strings.HasPrefix(client, "codex"):
		return App{Name: "codex", readSwitches: codexSwitches}
	case strings.HasPrefix(client, "gemini-cli"):
		return App{Name: "gemini", ShowsInstructions: true, ExtraWait: patient, readSwitches: geminiSwitches}
	case client == "opencode":
		return App{Name: "opencode", ShowsInstructions: true, ExtraWait: patient, readSwitches: opencodeSwitches}
	}
	return App{}
}

// Use is who may invoke a skill.
type Use int

// What an agent's settings can allow.
const (
	Anyone Use = iota
	PersonOnly
	Nobody
)

// Own is the skills that an agent finds in its own directories. A nil *Own has none.
type Own struct {
	finders  []func(skills.Skill) bool
	switches switches
}

// OwnSkills reads the directories and settings of the agent that runs in dir on this machine.
func (a App) OwnSkills(dir string) *Own {
	h, err := harness.Lookup(a.Name)
	if err != nil {
		return nil
	}
	dirs := h.ProjectDirs(dir)
	own := &Own{switches: a.readSwitches(dirs)}
	for _, dir := range dirs {
		own.finders = append(own.finders, h.Finds(dir))
	}
	return own
}

func (o *Own) has(skill skills.Skill) bool {
	return slices.ContainsFunc(o.finders, func(finds func(skills.Skill) bool) bool { return finds(skill) })
}

// Lists reports whether the agent itself decides what its model is told of the skill.
func (o *Own) Lists(skill skills.Skill) bool {
	return o != nil && !o.switches.noSkillTool && o.has(skill)
}

// HasSwitches reports whether [Own.Allows] can restrict any skill.
func (o *Own) HasSwitches() bool { return o != nil && len(o.switches.rules) > 0 }

// Allows tells what the agent's settings allow for one of its own skills. Any other skill is for Anyone.
func (o *Own) Allows(skill *skills.Skill) Use {
	for _, rule := range slices.Backward(o.switches.rules) {
		if rule.matches(skill) && o.has(*skill) {
			return rule.use
		}
	}
	return Anyone
}
