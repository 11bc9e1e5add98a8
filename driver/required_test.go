package driver_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestRequiredSkillThatIsMissingFailsTheStart(t *testing.T) {
	w := newWorld(t)
	w.cfg.Environment.Repos = []string{"acme/app"}
	for spec, cause := range map[string]string{
		"acme/gone:x":     "repo_denied",
		"acme/kit:absent": "skill_not_found",
		"acme/app:absent": "skill_not_found",
		"absent":          "not on disk",
		"acme/:x":         "invalid_spec",
	} {
		w.cfg.RequiredSkills = []string{"acme/kit:deploy", spec}
		w.fails("required skill", spec, cause)
	}
	w.cfg.RequiredSkills = []string{"acme/kit:deploy", "deploy", "acme/app:guide", "test"}
	w.start()
}

// The clone never ends, so only a start that fails fast returns.
func TestFailedRequiredFetchDoesNotWaitForClones(t *testing.T) {
	w := newWorld(t)
	w.SetFault(gittest.Stall().For("acme/app"))
	w.cfg.Environment.Repos, w.cfg.RequiredSkills = []string{"acme/app"}, []string{"acme/kit:absent"}
	w.fails("required skill acme/kit:absent")
}

func TestPinnedRequiredSkillBeatsAClonedNamesake(t *testing.T) {
	w := newWorld(t)
	w.pushSkill("acme/app", ".agents/skills/deploy", "The repo's own.")
	w.lock("acme/kit:deploy")
	w.pushSkill("acme/kit", ".agents/skills/deploy", "Second edition.")
	w.cfg.RequiredSkills, w.cfg.Environment.Repos = []string{"acme/kit:deploy"}, []string{"acme/app"}
	w.cfg.Environment.Setup = []string{`cp "$SKILLDRIVER_SKILLS_DIR/deploy/SKILL.md" seen`}
	run := w.start()

	w.wantWinner(run, "deploy", "First edition.")
	w.wantSkillsDir(run, "deploy=First edition.")
	if seen := w.description(filepath.Join(w.cfg.WorkDir, "seen")); seen != "First edition." {
		t.Errorf("setup saw %q", seen)
	}
	if other := w.get(run, "acme/app:deploy"); other.ShadowedBy != "acme/kit:deploy" {
		t.Errorf("the repo's own is shadowed by %q", other.ShadowedBy)
	}
}

func TestRequiredSkillMustPassTheGate(t *testing.T) {
	w := newWorld(t)
	w.write(w.cfg.Home, ".agents/skills/mine/SKILL.md", gittest.Skill("mine", "d"))
	w.write(w.cfg.WorkDir, ".agents/skills/deploy/SKILL.md", gittest.Skill("deploy", "A namesake."))
	w.cfg.Environment.Setup = []string{"touch ran"}
	patterns := map[string]string{"acme/kit:deploy": "acme/kit:deploy", "mine": "mine", "acme/kit:*": "acme/kit"}
	for spec, pattern := range patterns {
		w.cfg.RequiredSkills, w.cfg.Rules = []string{spec}, w.exclude(pattern)
		w.fails("required skill "+spec, "exclude")
	}
	w.cfg.RequiredSkills, w.cfg.Rules = []string{"acme/kit:deploy"}, nil
	w.cfg.Visible = func(s *skills.Skill) bool { return s.Source != skills.SourceGlobal }
	w.fails("required skill acme/kit:deploy", "Visible")
	if _, err := os.Stat(filepath.Join(w.cfg.WorkDir, "ran")); err == nil {
		t.Error("setup ran for a start that was bound to fail")
	}
}

func TestRequiredStar(t *testing.T) {
	w := newWorld(t)
	w.pushSkill("acme/kit", "docs/ja/deploy", "A translation.")
	for _, name := range []string{"deploy", "other"} {
		w.write(w.cfg.WorkDir, ".agents/skills/"+name+"/SKILL.md", gittest.Skill(name, "Mine."))
	}
	w.cfg.RequiredSkills, w.cfg.Rules = []string{"acme/kit:*"}, w.exclude("acme/kit:other")
	run := w.start()
	w.wantWinner(run, "deploy", "First edition.")
	w.wantWinner(run, "other", "Mine.")
	w.wantSkillsDir(run, "deploy=First edition. rotate=Rotates keys.")
}

func TestRequiredStarFailsIfOneSkillDiffersFromTheLock(t *testing.T) {
	w := newWorld(t)
	w.lock("acme/kit:*")
	text, err := os.ReadFile(w.cfg.LockFile)
	if err != nil {
		t.Fatal(err)
	}
	before, after, _ := strings.Cut(string(text), "sha256:")
	w.write("", w.cfg.LockFile, before+"sha256:"+strings.Repeat("0", 64)+after[64:])
	w.cfg.RequiredSkills = []string{"acme/kit:*"}
	w.fails("required skill acme/kit:*", "lock_mismatch")
}

func TestTwoRequiredSkillsCannotShareAName(t *testing.T) {
	w := newWorld(t)
	w.pushSkill("acme/app", ".agents/skills/deploy", "The repo's own.")
	w.cfg.RequiredSkills = []string{"acme/kit:deploy", "acme/app:deploy"}
	w.fails("required skill acme/app:deploy", "acme/kit:deploy, which is required too")

	// Equal copies are one skill.
	w.pushSkill("acme/app", "rotate", "Rotates keys.")
	w.cfg.RequiredSkills = []string{"acme/kit:rotate", "acme/app:rotate"}
	w.want(w.start(), "global/acme/kit:rotate")
}

func TestRequiredFlowNeedsItsTools(t *testing.T) {
	w := newWorld(t)
	w.write(w.cfg.Home, ".agents/skills/page/SKILL.md", gittest.Skill("page", "d"))
	w.write(w.cfg.Home, ".agents/skills/page/SKILL.flow.yaml", "steps:\n  - tool_name: pager\n")
	w.cfg.RequiredSkills = []string{"page"}
	w.cfg.HasTool = func(string) bool { return false }
	w.fails("required skill page", "tools that the agent does not have: pager")
	w.cfg.HasTool = func(name string) bool { return name == "pager" }
	w.want(w.start(), "home/home:page")
}

func TestRequiredSkillFromAnotherSourceIsInTheSkillsDir(t *testing.T) {
	w := newWorld(t)
	w.write(w.cfg.WorkDir, ".agents/skills/policy/SKILL.md", gittest.Skill("policy", "A draft."))
	w.cfg.RequiredSkills = []string{"audit", "team:policy"}
	w.cfg.Environment.Setup = []string{`test -f "$SKILLDRIVER_SKILLS_DIR/audit/SKILL.md"`}
	for _, w.cfg.SkipLoading = range []bool{false, true} {
		w.cfg.Sources = []skills.Source{newSyncedSource("audit", "policy", "unnamed")}
		w.wantSkillsDir(w.start(), "audit=Synced. policy=Synced.")
	}
}

// unreadable is the content of a skill whose files cannot be listed.
type unreadable struct{ skills.Content }

func (unreadable) Files(context.Context) ([]skills.File, error) {
	return nil, errors.New("the disk is on fire")
}

func TestRequiredSkillThatCannotBeCopiedFailsTheStart(t *testing.T) {
	w := newWorld(t)
	skill := *teamSkills("audit").All()[0]
	skill.Content = unreadable{skill.Content}
	w.cfg.Sources, w.cfg.SkipLoading = []skills.Source{skills.NewSet([]*skills.Skill{&skill}, nil)}, true
	w.cfg.GlobalSkills = []string{"audit"}
	w.want(w.start(), "catalog/team:audit !publish_failed")
	w.cfg.RequiredSkills = []string{"audit"}
	w.fails("required skill team:audit", "the disk is on fire")
}

func TestRequiredSpecBesideAWebURLOfTheSameRef(t *testing.T) {
	w := newWorld(t)
	w.cfg.GlobalSkills = []string{w.URL + "/acme/kit/tree/main/ops/rotate"}
	w.cfg.RequiredSkills = []string{"acme/kit@main:deploy"}
	w.wantSkillsDir(w.start(), "deploy=First edition. rotate=Rotates keys.")
}

func TestRequiredNameMeansTheSkillThatASpecNames(t *testing.T) {
	w := newWorld(t)
	w.write(w.cfg.WorkDir, ".agents/skills/deploy/SKILL.md", gittest.Skill("deploy", "Mine."))
	w.cfg.RequiredSkills = []string{"deploy"}
	reload := w.reloadable()
	run := w.start()
	w.wantWinner(run, "deploy", "Mine.")

	reload.GlobalSkills = []string{"acme/kit:deploy"}
	w.refresh(run)
	w.wantWinner(run, "deploy", "First edition.")
	w.want(run, "global/acme/kit:deploy workdir/workdir:deploy !shadowed")
	w.cfg = *reload
	w.want(w.start(), "global/acme/kit:deploy workdir/workdir:deploy")
}

func TestRequiredSkillKeepsItsNameWhileItIsMissing(t *testing.T) {
	w := newWorld(t)
	w.write(w.cfg.WorkDir, ".agents/skills/deploy/SKILL.md", gittest.Skill("deploy", "Mine."))
	w.cfg.RequiredSkills = []string{"acme/kit:deploy", "deploy"}
	run := w.start()

	w.SetFault(gittest.Status(http.StatusForbidden))
	w.refresh(run)
	w.want(run, "!repo_denied !skill_not_found !repo_denied !skill_not_found")
	w.wantProblem(run, "the required skill acme/kit:deploy is missing")
	w.wantSkillsDir(run, "")

	w.SetFault(nil)
	w.refresh(run)
	w.want(run, "global/acme/kit:deploy workdir/workdir:deploy")
}

func TestRequiredSkillThatIsDeletedOrRevokedIsAnError(t *testing.T) {
	w := newWorld(t)
	for _, dir := range []string{w.cfg.WorkDir, w.cfg.Home} {
		w.write(dir, ".agents/skills/deploy/SKILL.md", gittest.Skill("deploy", "From "+dir))
	}
	source := newSyncedSource("audit")
	w.cfg.Sources, w.cfg.RequiredSkills, w.cfg.Watch = []skills.Source{source}, []string{"home:deploy", "audit"}, true
	run := w.start()
	w.wantWinner(run, "deploy", "From "+w.cfg.Home)

	if err := os.RemoveAll(filepath.Join(w.cfg.Home, ".agents/skills/deploy")); err != nil {
		t.Fatal(err)
	}
	w.await(run, "catalog/team:audit !skill_not_found !skill_not_found")
	w.wantProblem(run, "the required skill home:deploy is missing")

	source.current.Store(nil) // it tells nobody
	w.wantProblem(run, "the required skill audit is missing")
}
