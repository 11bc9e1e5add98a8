//go:build unix

package proof

import (
	"context"
	"io"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// checkGo starts an agent in this process. A harness's own function must do what the patterns do.
func (s *setup) checkGo(config string, want model) {
	ctx := s.t.Context()
	cfg, err := skilldriver.LoadConfig(config)
	must(s.t, err)
	cfg.WorkDir, cfg.Home, cfg.CacheDir, cfg.GitEnv = s.work, s.home, s.cache, gittest.Environ()
	cfg.RegistryToken = skilldriver.NewSecret(s.registryToken)
	if rapid.Bool().Draw(s.t, "a function stands for the patterns") {
		cfg.Include, cfg.Exclude = nil, nil
		cfg.Visible = func(_ context.Context, skill *skills.Skill) bool { return !want.policy.hides(skill.Name) }
	}
	agent, err := skilldriver.Start(ctx, cfg)
	if err == nil {
		defer agent.Close()
	}
	if (err != nil) != want.fails {
		s.t.Fatalf("Go: the start ended with %v; that it should fail is %t", err, want.fails)
	}
	if want.fails {
		return
	}

	got := map[string]seenSkill{}
	view := agent.Skills().View(ctx, skills.Filter{})
	for skill := range view.All() {
		byName, err := view.Get(skill.Name)
		must(s.t, err)
		s.see(got, skill.Description, seenSkill{Wins: byName.ID == skill.ID, Files: s.readContent(skill.Content)})
		for _, name := range forbidden {
			if file, err := skill.Content.Open(ctx, name); err == nil {
				file.Close()
				s.checkListed("Go", got[skill.Description], name)
			}
		}
	}
	s.compare("Go", got, want.listing())
}

// forbidden is the paths that a tree may have in a skill, but that an agent may not always read.
var forbidden = []string{
	".env", "keys/id_rsa", "notes/local.log", ".venv/pyvenv.cfg", "node_modules/pad/index.js",
	"to-ignored", "to-secret", "to-outside", "loop/.env", innerName + "/run.sh", innerName + "/SKILL.md",
}

func (s *setup) checkListed(through string, skill seenSkill, name string) {
	if _, listed := skill.Files[name]; !listed {
		s.t.Fatalf("%s: %s is not among a skill's files, but can be read", through, name)
	}
}

func (s *setup) see(all map[string]seenSkill, mark string, skill seenSkill) {
	if _, twice := all[mark]; twice {
		s.t.Fatalf("%q is listed twice", mark)
	}
	all[mark] = skill
}

func (s *setup) readContent(content skills.Content) map[string]string {
	files, err := content.Files(s.t.Context())
	must(s.t, err)
	texts := map[string]string{}
	for _, file := range files {
		reader, err := content.Open(s.t.Context(), file.Path)
		must(s.t, err)
		data, err := io.ReadAll(reader)
		must(s.t, err)
		must(s.t, reader.Close())
		texts[file.Path] = string(data)
	}
	return texts
}
