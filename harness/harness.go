// Package harness hands skills to programs that read them from a directory.
//
// [Export] fills a directory of the caller's. A [Publication] lends skills to
// the skill directory of a coding agent such as Claude Code, inside a project
// that holds other people's files, and takes them back. Neither loses what
// someone else wrote, and no edit reaches a cache. Only a publication lets an
// agent's edit to a local skill reach its source.
package harness

import (
	"fmt"
	"strings"

	"github.com/skilldriver/skilldriver/internal/agenthome"
)

// A Harness says where an agent looks for skills. Paths have slashes.
type Harness struct {
	Name string
	// SkillDir is where to publish, relative to the agent's working directory.
	SkillDir string
	// OtherDirs, relative to the same, are where the agent also looks. A skill from there needs no copy.
	OtherDirs []string
	// Nested means that the agent also finds skills deeper in those directories.
	Nested bool
	// ProjectWins means that the agent prefers a project's skill to a namesake of the user's.
	ProjectWins bool
	// NoCopies means that the agent gets its skills in another way, so a publication writes none.
	NoCopies bool

	// homes are the user's directories in which the agent looks.
	homes  []agenthome.Dir
	policy policy
	// confined means that the agent asks before it reads through a link that leaves its working directory.
	confined    bool
	usesRipgrep bool
	// looksUp means that it also finds the skills of the directories above its own, and looksDown of those below.
	looksUp, looksDown bool
	// looksUpWithoutRepo means that outside a repo it looks up as far as the root.
	looksUpWithoutRepo bool
	// readsSingular means that a directory named "skill" counts too.
	readsSingular bool
	switchKey     switchKey
}

const (
	agentsDir = ".agents/skills"
	claudeDir = ".claude/skills"
	codexDir  = ".codex/skills"
	geminiDir = ".gemini/skills"
)

// Known returns the harnesses that [Lookup] finds.
func Known() []Harness {
	agentsHome := agenthome.Dir{Usual: ".agents"}
	return []Harness{
		{
			Name: "claude", SkillDir: claudeDir,
			homes: []agenthome.Dir{agenthome.Claude}, policy: inFrontmatter, confined: true,
			looksUp: true, looksUpWithoutRepo: true, looksDown: true, switchKey: byEntry,
		},
		{
			Name: "codex", SkillDir: agentsDir, OtherDirs: []string{codexDir}, Nested: true,
			homes: []agenthome.Dir{agentsHome, agenthome.Codex}, policy: inPolicyFile, looksUp: true, switchKey: byFile,
		},
		{
			Name: "gemini", SkillDir: agentsDir, OtherDirs: []string{geminiDir}, ProjectWins: true,
			homes: []agenthome.Dir{agenthome.GeminiAgents, agenthome.Gemini}, switchKey: byFileName,
		},
		{
			Name: "opencode", SkillDir: ".opencode/skills", OtherDirs: []string{claudeDir, agentsDir}, Nested: true,
			homes: []agenthome.Dir{
				agenthome.Opencode, agenthome.OpencodeExtra, {Usual: ".opencode"}, {Usual: ".claude"}, agentsHome,
			},
			usesRipgrep: true, looksUp: true, looksUpWithoutRepo: true, readsSingular: true, switchKey: byPattern,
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
