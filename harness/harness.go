// Package harness hands skills to programs that read them from a directory.
//
// [Export] fills a directory of the caller's. A [Publication] lends skills to
// the skill directory of a coding agent such as Claude Code, inside a project
// that holds other people's files, and takes them back. Both write copies, so
// that an agent's edits never reach a cache or a source, and neither overwrites
// or removes a file that it did not write.
package harness

import (
	"fmt"
	"strings"
)

// A Harness says where an agent looks for skills. Paths have slashes.
type Harness struct {
	Name string
	// SkillDir is where to publish, relative to the agent's working directory.
	SkillDir string
	// OtherDirs, relative to the same, and HomeDirs, relative to the user's
	// home, are where the agent also looks. A skill from there needs no copy.
	OtherDirs, HomeDirs []string
	// Nested means that the agent also finds skills deeper in those directories.
	Nested bool
	// ProjectWins means that the agent prefers a project's skill to a namesake in HomeDirs.
	ProjectWins bool
}

const (
	agentsDir = ".agents/skills"
	claudeDir = ".claude/skills"
	codexDir  = ".codex/skills"
	geminiDir = ".gemini/skills"
)

// Known returns the harnesses that [Lookup] finds.
func Known() []Harness {
	return []Harness{
		{Name: "claude", SkillDir: claudeDir, HomeDirs: []string{claudeDir}},
		{
			Name: "codex", SkillDir: agentsDir, OtherDirs: []string{codexDir},
			HomeDirs: []string{agentsDir, codexDir}, Nested: true,
		},
		{
			Name: "gemini", SkillDir: agentsDir, OtherDirs: []string{geminiDir},
			HomeDirs: []string{agentsDir, geminiDir}, ProjectWins: true,
		},
		{
			Name: "opencode", SkillDir: ".opencode/skills", OtherDirs: []string{claudeDir, agentsDir},
			HomeDirs: []string{".config/opencode/skills", claudeDir, agentsDir}, Nested: true,
		},
	}
}

// Lookup returns the known harness of that name.
func Lookup(name string) (Harness, error) {
	var names []string
	for _, h := range Known() {
		if strings.EqualFold(h.Name, name) {
			return h, nil
		}
		names = append(names, h.Name)
	}
	return Harness{}, fmt.Errorf("unknown harness %q; use one of %s", name, strings.Join(names, ", "))
}
