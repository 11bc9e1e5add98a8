package driver_test

import (
	"path"
	"path/filepath"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

func TestSkillsInPlacesThatAreNotScanned(t *testing.T) {
	w := newWorld(t)
	w.cfg.Environment.Repos = []string{"acme/app"}
	w.start()
	checkout := filepath.Join(w.cfg.WorkDir, "app")
	w.write(checkout, ".gitignore", "/build/\n")
	gittest.MustGit(t, checkout, "worktree", "add", "--detach", ".claude/worktrees/try")
	reasons := map[string]string{
		"tests/fixtures/demo/.claude/skills/sample":  "holds test data",
		"build/.agents/skills/built":                 "git ignores",
		".claude/worktrees/try/.agents/skills/draft": "another work tree",
		"docs/howto": "outside the provider directories",
	}
	for dir := range reasons {
		w.write(checkout, dir+"/SKILL.md", gittest.Skill(path.Base(dir), "d"))
	}
	run := w.start()
	for dir, reason := range reasons {
		spec := "app:" + dir + "/SKILL.md"
		w.wantWhy(run, path.Base(dir), reason, "add the spec "+spec)
		w.cfg.RequiredSkills = append(w.cfg.RequiredSkills, spec)
	}
	w.wantSkillsDir(w.start(), "built=d draft=d howto=d sample=d")
}

func TestWhyExplainsInternalSkills(t *testing.T) {
	w := newWorld(t)
	internal := func(name string) string {
		return "---\nname: " + name + "\ndescription: d\nmetadata:\n  internal: true\n---\n"
	}
	w.Push("acme/kit", gittest.Commit{Files: gittest.Files{"skills/fetched/SKILL.md": internal("fetched")}})
	w.write(w.cfg.WorkDir, "lib/skills/local/SKILL.md", internal("local"))
	w.write(w.cfg.WorkDir, "lib/skills/public/SKILL.md", gittest.Skill("public", "d"))
	w.cfg.GlobalSkills = []string{"acme/kit:*", "lib:*"}
	run := w.start()
	w.wantWhy(run, "fetched", "metadata.internal", "add the spec acme/kit:fetched")
	w.wantWhy(run, "local", "metadata.internal", "add the spec lib:skills/local/SKILL.md")
}

func TestWhyAsksGlobalReposForWhatNoSpecSelects(t *testing.T) {
	w := newWorld(t)
	w.cfg.GlobalSkills = []string{"acme/kit:deploy"}
	run := w.start()
	w.wantWhy(run, "rotate", "acme/kit has it at ops/rotate/SKILL.md", "add the spec acme/kit:rotate")
	w.wantWhy(run, "absent", "no source has a skill of this name")
	w.wantWhy(run, "acme/app:test", "nothing asks for that repo")
}

func TestWhyExplainsAGlobalReposFixtures(t *testing.T) {
	w := newWorld(t)
	w.pushSkill("acme/kit", "testdata/sample", "d")
	w.cfg.GlobalSkills = []string{"acme/kit:*"}
	w.wantWhy(w.start(), "sample", "testdata/sample", "holds test data")
}
