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
	"slices"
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
	// Nested means that the agent also finds skills deeper in those directories.
	Nested bool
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
		{Name: "codex", SkillDir: agentsDir, OtherDirs: []string{codexDir}, HomeDirs: []string{agentsDir, codexDir}, Nested: true},
		{Name: "gemini", SkillDir: agentsDir, OtherDirs: []string{geminiDir}, HomeDirs: []string{agentsDir, geminiDir}},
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

// missing returns the skills to publish for a harness that runs in workDir: the
// winners, less those that it finds by itself. It also has a skill if it finds
// a namesake from the same source, which is a project's variant for it.
func (h Harness) missing(workDir string, list []skills.Skill) []skills.Skill {
	found := map[string]bool{}
	for _, dir := range append([]string{h.SkillDir}, h.OtherDirs...) {
		addRealEntries(found, filepath.Join(workDir, dir))
	}
	if home, err := os.UserHomeDir(); err == nil {
		for _, dir := range h.HomeDirs {
			addRealEntries(found, filepath.Join(home, dir))
		}
	}
	type variant struct {
		name   string
		source skills.SourceKind
	}
	has := map[variant]bool{}
	for _, skill := range list {
		dir := skill.Dir
		for h.Nested && !found[dir] && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
		if found[dir] {
			has[variant{skills.FoldName(skill.Name), skill.Source}] = true
		}
	}
	return slices.DeleteFunc(winners(list), func(skill skills.Skill) bool {
		return has[variant{skills.FoldName(skill.Name), skill.Source}]
	})
}

// addRealEntries adds the paths of dir's entries, with links resolved.
func addRealEntries(paths map[string]bool, dir string) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(dir) // the harness cannot list it either
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if entry.IsDir() {
			paths[name] = true
		} else if target, err := filepath.EvalSymlinks(name); err == nil {
			paths[target] = true
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
