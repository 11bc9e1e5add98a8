package driver_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestVisibleAppliesEverywhere(t *testing.T) {
	w := newWorld(t)
	w.cfg.GlobalSkills = []string{"acme/kit:deploy", "acme/kit:rotate"}
	w.cfg.Visible = func(s *skills.Skill) bool { return s.Name != "deploy" }
	run := w.start()
	if _, err := run.Skills().View(t.Context(), skills.Filter{}).Get("deploy"); err == nil {
		t.Error("Run.Skills has the hidden skill")
	}
	w.want(run, "global/acme/kit:rotate")
	w.wantSkillsDir(run, "rotate=Rotates keys.")
	w.wantWhy(run, "deploy", "Visible")
}

func TestWhatIsAskedForBeatsWhatIsFound(t *testing.T) {
	w := newWorld(t)
	w.pushSkill("acme/app", ".agents/skills/deploy", "The repo's own.")
	w.write(w.cfg.WorkDir, ".agents/skills/deploy/SKILL.md", gittest.Skill("deploy", "Mine."))
	for _, c := range []struct {
		specs, required []string
		winner          string
		warns           bool
	}{
		{specs: []string{"acme/kit:*"}, winner: "Mine.", warns: true},
		{specs: []string{"acme/kit:deploy"}, winner: "First edition."},
		{specs: []string{"acme/kit:*", "deploy"}, winner: "Mine.", warns: true},
		{specs: []string{"acme/kit:*", "acme/app:.agents/skills/deploy"}, winner: "The repo's own.", warns: true},
		{specs: []string{"acme/kit:deploy", "acme/app:deploy"}, winner: "First edition.", warns: true},
		{
			specs: []string{"acme/kit:deploy"}, required: []string{"acme/app:deploy"},
			winner: "The repo's own.", warns: true,
		},
	} {
		w.cfg.GlobalSkills, w.cfg.RequiredSkills = c.specs, c.required
		run := w.start()
		w.wantWinner(run, "deploy", c.winner)
		if onDisk := w.skillsDir(run); !strings.Contains(onDisk, "deploy="+c.winner) {
			t.Errorf("%+v: the directory has %s", c, onDisk)
		}
		if summary := w.summary(run); strings.Contains(summary, "!shadowed") != c.warns {
			t.Errorf("%+v: got %s", c, summary)
		}
	}
}

func TestSpecForAnotherRevisionWinsItsName(t *testing.T) {
	w := newWorld(t)
	w.pushSkill("acme/kit", ".agents/skills/deploy", "Second edition.")
	w.cfg.Environment.Repos = []string{"acme/kit"}
	for _, spec := range []string{"acme/kit@v1:deploy", "acme/kit@v1:*"} {
		w.cfg.GlobalSkills = []string{spec}
		run := w.start()
		w.wantWinner(run, "deploy", "First edition.")
		if checkedOut := w.get(run, "acme/kit:deploy"); checkedOut.ShadowedBy != "acme/kit@v1:deploy" {
			t.Errorf("%s: the checkout's skill is shadowed by %q", spec, checkedOut.ShadowedBy)
		}
	}
}

func TestLockedSkillAndItsCRLFCheckoutAreOneSkill(t *testing.T) {
	w := newWorld(t)
	w.Push("acme/kit", gittest.Commit{Files: gittest.Files{".gitattributes": "* text eol=crlf\n"}})
	w.lock("acme/kit:deploy")
	w.cfg.GlobalSkills, w.cfg.Environment.Repos = []string{"acme/kit:deploy"}, []string{"acme/kit"}
	run := w.start()
	text := w.read(filepath.Join(w.cfg.WorkDir, "kit/.agents/skills/deploy/SKILL.md"))
	if !strings.Contains(text, "\r\n") {
		t.Fatalf("the checkout has no CRLF: %q", text)
	}
	w.want(run, "global/acme/kit:deploy environment/acme/kit:other")
}

func TestSpecMayBeAListedID(t *testing.T) {
	w := newWorld(t)
	w.cfg.Dirs = []string{t.TempDir()}
	w.write(w.cfg.Dirs[0], "skills/deploy/SKILL.md", gittest.Skill("deploy", "English."))
	w.write(w.cfg.Dirs[0], "docs/ja/deploy/SKILL.md", gittest.Skill("deploy", "Japanese."))
	w.cfg.RequiredSkills = []string{"dir:docs/ja/deploy"}
	w.wantSkillsDir(w.start(), "deploy=Japanese.")
}
