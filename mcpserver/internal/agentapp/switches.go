package agentapp

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/agenthome"
	"github.com/skilldriver/skilldriver/internal/jsonc"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/internal/yamlnode"
	"github.com/skilldriver/skilldriver/skills"
)

// switches is what an agent's settings say of its own skills. A file that the agent cannot read says nothing.
type switches struct {
	// noSkillTool is true if its skill system is off, so that the server is the model's only way to skills.
	noSkillTool bool
	// rules are in order: the last that matches decides.
	rules []rule
}

// A rule names a skill by a pattern for its name, or by its real directory.
type rule struct {
	name, dir string
	use       Use
}

func (r rule) matches(skill *skills.Skill) bool {
	if r.dir != "" {
		return r.dir == skill.Dir
	}
	pattern := strings.ToLower(r.name)
	byName, _ := path.Match(pattern, strings.ToLower(skill.Name))
	byDir, _ := path.Match(pattern, strings.ToLower(filepath.Base(skill.Dir)))
	return byName || byDir
}

// settingsIn returns the texts of those of the named files that exist in the directories, in that order.
func settingsIn(dirs []string, names ...string) (texts []string) {
	const maxSize = 4 << 20
	for _, dir := range dirs {
		for _, name := range names {
			name = filepath.Join(dir, name)
			if info, err := os.Stat(name); dir == "" || err != nil || !info.Mode().IsRegular() {
				continue
			}
			if content, err := text.ReadFile(name, maxSize); err == nil {
				texts = append(texts, content)
			}
		}
	}
	return texts
}

// homeAnd returns an agent's directory of the user's, and then those of the project.
func homeAnd(home agenthome.Dir, dirs []string, subdir string) []string {
	all := []string{home.Path()}
	for _, dir := range dirs {
		all = append(all, filepath.Join(dir, subdir))
	}
	return all
}

// decodeJSON takes comments, and skips a field of an unexpected type.
func decodeJSON(content string, into any) { _ = jsonc.Unmarshal([]byte(content), into) }

func claudeSwitches(dirs []string) (s switches) {
	var denied []rule
	dirs = homeAnd(agenthome.Claude, dirs, ".claude")
	for _, content := range settingsIn(dirs, "settings.json", "settings.local.json") {
		var settings struct {
			SkillOverrides map[string]string
			Permissions    struct{ Deny []string }
		}
		decodeJSON(content, &settings)
		for name, mode := range settings.SkillOverrides {
			use := map[string]Use{"off": Nobody, "user-invocable-only": PersonOnly}[mode]
			s.rules = append(s.rules, rule{name: name, use: use})
		}
		for _, tool := range settings.Permissions.Deny {
			s.noSkillTool = s.noSkillTool || tool == "Skill"
			if name, isSkill := strings.CutPrefix(tool, "Skill("); isSkill {
				name, _, _ = strings.Cut(strings.TrimSuffix(name, ")"), " ")
				denied = append(denied, rule{name: strings.TrimSuffix(name, ":*"), use: PersonOnly})
			}
		}
	}
	s.rules = append(s.rules, denied...)
	return s
}

// codexSwitches reads only the user's file, as Codex does for skills.
func codexSwitches([]string) (s switches) {
	for _, content := range settingsIn([]string{agenthome.Codex.Path()}, "config.toml") {
		var settings struct {
			Skills struct {
				Config []struct {
					Name, Path string
					Enabled    bool
				}
			}
		}
		_, _ = toml.Decode(content, &settings)
		for _, entry := range settings.Skills.Config {
			r := rule{name: entry.Name}
			if resolved, err := skillfs.RealPath(entry.Path); entry.Path != "" && err == nil {
				r.dir = strings.TrimSuffix(resolved, string(filepath.Separator)+skills.MainFile)
			}
			if !entry.Enabled {
				r.use = Nobody
			}
			s.rules = append(s.rules, r)
		}
	}
	return s
}

func geminiSwitches(dirs []string) (s switches) {
	for _, content := range settingsIn(homeAnd(agenthome.Gemini, dirs, ".gemini"), "settings.json") {
		var settings struct {
			Skills struct {
				Enabled  *bool
				Disabled []string
			}
		}
		decodeJSON(content, &settings)
		if enabled := settings.Skills.Enabled; enabled != nil {
			s.noSkillTool = !*enabled
		}
		for _, name := range settings.Skills.Disabled {
			s.rules = append(s.rules, rule{name: name, use: Nobody})
		}
	}
	return s
}

func opencodeSwitches(dirs []string) (s switches) {
	for _, content := range settingsIn(homeAnd(agenthome.Opencode, dirs, "."), "opencode.json", "opencode.jsonc") {
		var settings struct {
			Tools      struct{ Skill *bool }
			Permission struct{ Skill json.RawMessage }
		}
		decodeJSON(content, &settings)
		if enabled := settings.Tools.Skill; enabled != nil {
			s.noSkillTool = !*enabled
		}
		// The order of the patterns counts, and a YAML node keeps it.
		var permission yaml.Node
		if yaml.Unmarshal(settings.Permission.Skill, &permission) != nil || len(permission.Content) == 0 {
			continue
		}
		if forAll := yamlnode.Text(permission.Content[0]); forAll != "" {
			s.noSkillTool = forAll == "deny"
		}
		for _, pattern := range yamlnode.FieldsOf(permission.Content[0]) {
			r := rule{name: pattern.Key}
			if yamlnode.Text(pattern.Value) == "deny" {
				r.use = PersonOnly
			}
			s.rules = append(s.rules, r)
		}
	}
	return s
}
