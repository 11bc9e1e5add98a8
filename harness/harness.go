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
	"os"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// A Harness says where an agent looks for skills. Paths have slashes.
type Harness struct {
	Name string
	// SkillDir is where to publish, relative to the agent's working directory.
	SkillDir string
	// OtherDirs, relative to the same, and HomeDirs, relative to the user's
	// home, are where the agent also looks. A skill from there needs no copy.
	OtherDirs, HomeDirs []string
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
		{"claude", claudeDir, nil, []string{claudeDir}},
		{"codex", agentsDir, []string{codexDir}, []string{agentsDir, codexDir}},
		{"gemini", agentsDir, []string{geminiDir}, []string{agentsDir, geminiDir}},
		{"opencode", ".opencode/skills", []string{claudeDir, agentsDir}, []string{".config/opencode/skills", claudeDir, agentsDir}},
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

// finder returns a test for whether the harness, run in workDir, finds a skill
// by itself.
func (h Harness) finder(workDir string) func(skills.Skill) bool {
	var dirs []string
	look := func(base string, names ...string) {
		for _, name := range names {
			if dir := filepath.Join(base, name); exists(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	look(workDir, h.SkillDir)
	look(workDir, h.OtherDirs...)
	if home, err := os.UserHomeDir(); err == nil {
		look(home, h.HomeDirs...)
	}
	return func(skill skills.Skill) bool {
		for _, dir := range dirs {
			there := filepath.Join(dir, filepath.Base(skill.Dir), skills.MainFile)
			if skill.Dir != "" && sameFile(there, filepath.Join(skill.Dir, skills.MainFile)) {
				return true
			}
		}
		return false
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
