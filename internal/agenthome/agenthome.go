// Package agenthome says where the agents keep a user's settings and skills.
// Each has a directory in the user's home, and a variable that moves it.
package agenthome

import (
	"os"
	"path/filepath"
	"slices"
)

// A Dir is an agent's directory. Its skills are in the subdirectory "skills".
type Dir struct {
	// Usual is its path from the home directory, or "" if only the variable makes one.
	Usual string
	// Variable names the directory in which, at the path Below, it is instead.
	Variable, Below string
}

// The directories that a variable can move.
var (
	Claude        = Dir{Usual: ".claude", Variable: "CLAUDE_CONFIG_DIR"}
	Codex         = Dir{Usual: ".codex", Variable: "CODEX_HOME"}
	Gemini        = Dir{Usual: ".gemini", Variable: "GEMINI_CLI_HOME", Below: ".gemini"}
	GeminiAgents  = Dir{Usual: ".agents", Variable: "GEMINI_CLI_HOME", Below: ".agents"}
	Opencode      = Dir{Usual: ".config/opencode", Variable: "XDG_CONFIG_HOME", Below: "opencode"}
	OpencodeExtra = Dir{Variable: "OPENCODE_CONFIG_DIR"}

	all = []Dir{
		Claude, Codex, Gemini, GeminiAgents, Opencode, OpencodeExtra,
		{Usual: ".copilot", Variable: "COPILOT_HOME"},
		{Usual: ".pi/agent", Variable: "PI_CODING_AGENT_DIR"},
		{Usual: ".config/agents", Variable: "XDG_CONFIG_HOME", Below: "agents"},
		{Usual: ".config/goose", Variable: "XDG_CONFIG_HOME", Below: "goose"},
	}
)

// Path returns where the directory is for this process, or "".
func (d Dir) Path() string {
	if moved := os.Getenv(d.Variable); moved != "" {
		dir, _ := filepath.Abs(filepath.Join(moved, d.Below)) // without a current directory there is none
		return dir
	}
	return d.usualPath()
}

func (d Dir) usualPath() string {
	home, err := os.UserHomeDir()
	if err != nil || d.Usual == "" {
		return ""
	}
	return filepath.Join(home, d.Usual)
}

// Moved returns the directories that this process's variables put in an unusual place.
func Moved() []string {
	var moved []string
	for _, d := range all {
		if dir := d.Path(); dir != d.usualPath() && dir != "" && !slices.Contains(moved, dir) {
			moved = append(moved, dir)
		}
	}
	return moved
}
