package driver_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestEnvironmentRepoGivesAllItsSkills(t *testing.T) {
	w := newWorld(t)
	w.cfg.Environment.Repos = []string{"acme/app"}
	w.cfg.Environment.Setup = []string{
		`mkdir -p app/.agents/skills/made`,
		`printf -- '---\nname: made\ndescription: d\n---\n' > app/.agents/skills/made/SKILL.md`,
	}
	run := w.start()
	w.want(run, "environment/acme/app:made environment/acme/app:pay environment/acme/app:test")
	report := run.Report(t.Context())
	if len(report.MCPServers) != 1 || report.MCPServers[0].Name != "db" {
		t.Errorf("servers: %+v", report.MCPServers)
	}
	if len(report.Repos) != 1 || report.Skills[0].Commit != report.Repos[0].Commit {
		t.Errorf("the skill is %+v, and the repos are %+v", report.Skills[0], report.Repos)
	}
}

func TestGlobalRepoGivesOnlyTheNamedSkills(t *testing.T) {
	w := newWorld(t)
	w.cfg.GlobalSkills = []string{"acme/kit:deploy", "acme/:x"}
	w.cfg.GlobalSkillsFunc = func(context.Context) ([]string, error) { return []string{"ACME/Kit:rotate"}, nil }
	run := w.start()
	w.want(run, "global/acme/kit:deploy global/acme/kit:rotate !invalid_spec")
	if entries, _ := os.ReadDir(w.cfg.WorkDir); len(entries) > 0 || w.get(run, "deploy").Spec != "acme/kit:deploy" {
		t.Errorf("the working directory holds %v, and deploy is %+v", entries, w.get(run, "deploy"))
	}
}

func TestRepoThatIsBoth(t *testing.T) {
	w := newWorld(t)
	w.cfg.Environment.Repos = []string{"acme/kit"}
	w.cfg.GlobalSkills = []string{"Acme/Kit:deploy", "acme/kit:rotate", "acme/kit:absent"}
	run := w.start()
	w.want(run, "environment/acme/kit:deploy environment/acme/kit:other environment/acme/kit:rotate !skill_not_found")
	for _, request := range w.Requests("") {
		if !strings.HasPrefix(request.Header.Get("User-Agent"), "git/2") {
			t.Fatalf("the repo was fetched besides the clone: %+v", request)
		}
	}
	if hasStep(run.Report(t.Context()), "fetch acme/kit") {
		t.Error("the report has a fetch")
	}
}

func TestFailingGlobalReposAreProblems(t *testing.T) {
	w := newWorld(t)
	w.SetFault(gittest.Stall().For("acme/app"))
	w.cfg.FetchTimeout = 3 * time.Second
	w.cfg.GlobalSkills = []string{"acme/app:test", "acme/gone:x", "acme/kit:absent", "acme/kit:deploy"}
	w.cfg.GlobalSkillsFunc = func(context.Context) ([]string, error) { return nil, errors.New("no account") }
	w.want(w.start(), "global/acme/kit:deploy !fetch_failed !repo_denied !skill_not_found !source_failed")
}

func TestFailedEnvironmentFailsTheStart(t *testing.T) {
	w := newWorld(t)
	w.cfg.Environment.Repos = []string{"acme/gone"}
	w.fails("acme/gone")
	w.cfg.Environment.Repos, w.cfg.Environment.Setup = nil, []string{"echo no compiler >&2; exit 3", "touch second"}
	w.fails("exit 3", "no compiler")
	if entries, _ := os.ReadDir(w.cfg.WorkDir); len(entries) > 0 {
		t.Errorf("left behind: %v", entries)
	}
	w.cfg.WorkDir = filepath.Join(w.cfg.WorkDir, "absent")
	w.fails("must exist")
}

func TestGlobalSkillsAreOnDiskBeforeSetup(t *testing.T) {
	w := newWorld(t)
	w.cfg.GlobalSkills = []string{"acme/kit:deploy", "acme/app:guide"}
	w.cfg.Environment.Repos = []string{"acme/app"}
	w.cfg.Environment.Setup = []string{`ls "$SKILLDRIVER_SKILLS_DIR"; cat "$SKILLDRIVER_SKILLS_DIR/deploy/steps.md"`}
	for _, w.cfg.SkipLoading = range []bool{false, true} {
		var output strings.Builder
		w.cfg.Environment.Output = &output
		run := w.start()
		loaded := run.Skills().View(t.Context(), skills.Filter{}).Len()
		if output.String() != "deploy\nguide\nBuild, then tag." || (loaded == 0) != w.cfg.SkipLoading {
			t.Errorf("setup saw %q, and %d skills are loaded", output.String(), loaded)
		}
		dir, _ := run.SkillsDir(t.Context())
		run.Close()
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s outlives the run", dir)
		}
	}
}

func TestUnqualifiedSpecsMakeNoRequest(t *testing.T) {
	w := newWorld(t)
	w.write(w.cfg.WorkDir, "lib/any/where/SKILL.md", gittest.Skill("where", "d"))
	w.write(w.cfg.WorkDir, "lib/skills/unnamed/SKILL.md", gittest.Skill("unnamed", "d"))
	w.write(w.cfg.Home, ".claude/skills/mine/SKILL.md", gittest.Skill("mine", "d"))
	w.cfg.GlobalSkills = []string{"mine", "lib:where", "kit:deploy", "deploy"}
	w.want(w.start(), "home/home:mine workdir/lib:where !skill_not_found !skill_not_found")
	if n := w.Stats("").Requests; n > 0 {
		t.Errorf("%d requests", n)
	}
}

func TestSourcePrecedence(t *testing.T) {
	w := newWorld(t)
	w.cfg.Dirs = []string{t.TempDir(), t.TempDir()}
	w.cfg.GlobalSkills = []string{"acme/kit:*"}
	for _, dir := range append(w.cfg.Dirs, w.cfg.WorkDir, w.cfg.Home) {
		w.write(dir, ".agents/skills/deploy/SKILL.md", gittest.Skill("deploy", "From "+dir))
	}
	run := w.start()
	var hidden []string
	for _, want := range []string{"workdir:deploy", "acme/kit:deploy", "dir:deploy", "dir2:deploy", "home:deploy"} {
		visible := func(s *skills.Skill) bool { return !slices.Contains(hidden, s.ID) }
		view := run.Skills().View(t.Context(), skills.Filter{Visible: visible})
		if got, _ := view.Get("deploy"); got.ID != want {
			t.Errorf("got %s, want %s", got.ID, want)
		}
		hidden = append(hidden, want)
	}
}

func TestWorkDirInsideARepo(t *testing.T) {
	w := newWorld(t)
	gittest.MustGit(t, w.cfg.WorkDir, "clone", "-q", w.Dir("acme/app"), ".")
	w.cfg.WorkDir = filepath.Join(w.cfg.WorkDir, "svc", "pay")
	w.cfg.Environment.Repos = []string{"acme/kit"}
	w.cfg.CacheDir = filepath.Join(w.cfg.WorkDir, ".agents", "skills", "cache")
	w.cfg.GlobalSkills = []string{"acme/kit@v1:rotate"}
	run := w.start()
	w.want(run, "environment/acme/kit:deploy environment/acme/kit:other workdir/workdir:pay "+
		"global/acme/kit@v1:rotate workdir/workdir:test")
	w.wantWhy(run, "guide", "not scanned")
}

// Each repo's first request is held until the other's arrives.
func TestClonesAndFetchesOverlap(t *testing.T) {
	w := newWorld(t)
	var both sync.WaitGroup
	both.Add(2)
	arrive := map[bool]func(){true: sync.OnceFunc(both.Done), false: sync.OnceFunc(both.Done)}
	w.SetFault(func(rw http.ResponseWriter, r *http.Request, git http.Handler) {
		arrive[strings.Contains(r.URL.Path, "/kit")]()
		both.Wait()
		git.ServeHTTP(rw, r)
	})
	var events []string
	w.cfg.OnEvent = func(e driver.Event) {
		if e.Step.Done && e.Step.DurationMS > 0 {
			events = append(events, e.Step.String())
		}
	}
	w.cfg.GlobalSkills, w.cfg.Environment.Repos = []string{"acme/kit:deploy"}, []string{"acme/app"}
	report := w.start().Report(t.Context())
	for _, step := range []string{"fetch acme/kit", "clone acme/app", "scan acme/app"} {
		if !slices.Contains(events, step) || !hasStep(report, step) {
			t.Errorf("%q is not in %q and the report", step, events)
		}
	}
}

func TestBeginServesWhatHasArrived(t *testing.T) {
	w := newWorld(t)
	w.SetFault(gittest.Stall().For("acme/app"))
	w.cfg.GlobalSkills, w.cfg.Environment.Repos = []string{"acme/kit:deploy"}, []string{"acme/app"}
	run := driver.Begin(t.Context(), w.cfg)
	w.await(run, "global/acme/kit:deploy")
	if !slices.Contains(run.Pending(), "clone acme/app") || run.Err() != nil {
		t.Errorf("pending: %q, error: %v", run.Pending(), run.Err())
	}
	if err := run.Close(); err != nil || run.Wait() == nil {
		t.Errorf("Close gave %v, and the start %v", err, run.Wait())
	}
	if entries, _ := os.ReadDir(w.cfg.WorkDir); len(entries) > 0 {
		t.Errorf("left behind: %v", entries)
	}
}
