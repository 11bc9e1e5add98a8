package driver_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestWatchOutlivesTheStartContext(t *testing.T) {
	w := newWorld(t)
	w.cfg.Watch, w.cfg.Environment.Repos = true, []string{"acme/kit"}
	ctx, cancel := context.WithCancel(t.Context())
	run, err := driver.Start(ctx, w.cfg)
	if cancel(); err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	w.write(w.cfg.Home, ".codex/skills/mine/SKILL.md", gittest.Skill("mine", "d"))
	w.write(w.cfg.WorkDir, "kit/.claude/skills/new/SKILL.md", gittest.Skill("new", "d"))
	w.await(run, "environment/acme/kit:deploy home/home:mine environment/acme/kit:new environment/acme/kit:other")
}

func TestRefresh(t *testing.T) {
	w := newWorld(t)
	var specs atomic.Pointer[[]string]
	specs.Store(&[]string{"acme/kit:deploy"})
	w.cfg.Refresh = 20 * time.Millisecond
	w.cfg.GlobalSkillsFunc = func(context.Context) ([]string, error) {
		if list := specs.Load(); list != nil {
			return *list, nil
		}
		return nil, errors.New("the account service is down")
	}
	run := w.start()
	w.Push("acme/kit", gittest.Commit{Files: gittest.Files{"new/SKILL.md": gittest.Skill("new", "d")}})
	specs.Store(&[]string{"acme/kit:new"})
	w.await(run, "global/acme/kit:new")

	specs.Store(nil)
	w.SetFault(gittest.Status(http.StatusServiceUnavailable))
	w.await(run, "global/acme/kit:new !stale !source_failed")

	w.SetFault(gittest.Status(http.StatusNotFound))
	w.await(run, "!repo_denied !source_failed")
}

func TestRefreshKeepsSkillsWithoutACache(t *testing.T) {
	w := newWorld(t)
	w.write(w.cfg.CacheDir, "file", "x")
	w.cfg.CacheDir += "/file/cache"
	w.cfg.GlobalSkills = []string{"acme/kit:deploy"}
	run := w.start()
	w.SetFault(gittest.Status(http.StatusServiceUnavailable))
	w.refresh(run)
	w.want(run, "global/acme/kit:deploy !stale !cache_failed")
	if file, err := w.get(run, "deploy").Content.Open(t.Context(), "steps.md"); err != nil {
		t.Error(err)
	} else {
		file.Close()
	}
}

func TestARefreshThatBringsNothingIsSilent(t *testing.T) {
	w := newWorld(t)
	w.write(w.cfg.Home, ".agents/skills/mine/SKILL.md", gittest.Skill("mine", "d"))
	w.cfg.Environment.Repos, w.cfg.Sources = []string{"acme/app"}, []skills.Source{newSyncedSource("audit")}
	w.cfg.GlobalSkills, w.cfg.RequiredSkills = []string{"acme/app:guide", "absent"}, []string{"acme/kit:deploy", "mine"}
	w.cfg.Rules = w.exclude("pay")
	reload := w.reloadable()
	run := w.start()
	for _, fault := range []gittest.Fault{nil, gittest.Status(http.StatusServiceUnavailable)} {
		w.SetFault(fault)
		w.refresh(run)
		cancel := run.Skills().Subscribe(func() { t.Error("subscribers were told of a change") })
		reload.Rules = w.exclude("pay")
		w.refresh(run)
		cancel()
		w.wantFiles(run, "deploy", "SKILL.md steps.md")
	}
}

func TestRefreshDropsADeletedBranch(t *testing.T) {
	w := newWorld(t)
	gittest.MustGit(t, w.Dir("acme/kit"), "branch", "next", "main")
	w.cfg.GlobalSkills = []string{"acme/kit@next:deploy"}
	run := w.start()
	w.want(run, "global/acme/kit@next:deploy")
	gittest.MustGit(t, w.Dir("acme/kit"), "branch", "-D", "next")
	w.refresh(run)
	w.want(run, "!fetch_failed")
}

func TestRefreshReadsTheLockAndAsksTheHost(t *testing.T) {
	w := newWorld(t)
	w.lock("acme/kit:deploy")
	w.cfg.GlobalSkills = []string{"acme/kit:deploy"}
	run := w.start()
	w.pushSkill("acme/kit", ".agents/skills/deploy", "Second edition.")
	w.refresh(run)
	w.wantWinner(run, "deploy", "First edition.")

	w.lock("acme/kit:deploy")
	w.refresh(run)
	w.wantWinner(run, "deploy", "Second edition.")

	w.SetFault(gittest.Status(http.StatusForbidden))
	w.refresh(run)
	w.want(run, "!repo_denied")
}

func TestRefreshTakesTheWholeConfiguration(t *testing.T) {
	w := newWorld(t)
	w.write(w.cfg.Home, ".agents/skills/mine/SKILL.md", gittest.Skill("mine", "d"))
	first, second := newSyncedSource("first"), newSyncedSource("second")
	w.cfg.GlobalSkills, w.cfg.Sources, w.cfg.Follow = []string{"acme/kit:*"}, []skills.Source{first}, true
	var reported string
	w.cfg.OnRefresh = func(_ context.Context, run *driver.Run, _ error) { reported = w.summary(run) }
	reload := w.reloadable()
	run := w.start()
	<-first.following

	mirror := gittest.Start(t, gittest.Options{})
	mirror.Push("acme/kit", gittest.Commit{Files: gittest.Files{
		"mirrored/SKILL.md": gittest.Skill("mirrored", "d"), "prod/SKILL.md": gittest.Skill("prod", "d"),
	}})
	reload.Host.Base, reload.Rules, reload.NoHome = mirror.URL, w.exclude("prod"), true
	reload.Dirs, reload.Sources = []string{t.TempDir()}, []skills.Source{second}
	w.write(reload.Dirs[0], "local/SKILL.md", gittest.Skill("local", "d"))
	w.write(w.cfg.WorkDir, ".agents/skills/unwatched/SKILL.md", gittest.Skill("unwatched", "d"))
	w.refresh(run)

	const want = "dir/dir:local global/acme/kit:mirrored catalog/team:second workdir/workdir:unwatched"
	w.want(run, want)
	if reported != want {
		t.Errorf("OnRefresh saw %s", reported)
	}
	<-second.following
	if !first.stopped.Load() {
		t.Error("the dropped source is still followed")
	}
}

func TestRefreshKeepsTheLastGoodConfiguration(t *testing.T) {
	w := newWorld(t)
	w.cfg.GlobalSkills, w.cfg.Rules = []string{"acme/kit:*"}, w.exclude("other")
	good := w.cfg
	type reading struct {
		cfg driver.Config
		err error
	}
	var next reading
	w.cfg.Reload = func(context.Context) (driver.Config, error) { return next.cfg, next.err }
	run := w.start()

	noLock := good
	noLock.LockFile, noLock.Rules = filepath.Join(w.cfg.WorkDir, "absent.lock"), nil
	for cause, broken := range map[string]reading{
		"line 3":      {err: errors.New("agent.yaml, line 3")},
		"absent.lock": {cfg: noLock},
	} {
		next = broken
		w.pushSkill("acme/kit", ".agents/skills/deploy", "After "+cause)
		if run.Refresh(t.Context()) == nil {
			t.Errorf("%s: no error", cause)
		}
		w.want(run, "global/acme/kit:deploy global/acme/kit:rotate !refresh_incomplete")
		w.wantProblem(run, cause)
		w.wantWinner(run, "deploy", "After "+cause)
	}
	next = reading{cfg: good}
	w.refresh(run)
	w.want(run, "global/acme/kit:deploy global/acme/kit:rotate")
}

func TestRefreshClonesNewReposAndTouchesNoCheckout(t *testing.T) {
	w := newWorld(t)
	w.pushSkill("acme/kit", ".agents/skills/deploy", "Second edition.")
	w.cfg.Environment.Repos, w.cfg.Environment.Setup = []string{"acme/kit"}, []string{"printf x >> ran"}
	reload := w.reloadable()
	run := w.start()

	reload.Environment.Repos = []string{"acme/kit@v1", "acme/app", "acme/gone"}
	reload.Environment.Setup = []string{"printf y >> ran"}
	w.refresh(run)
	w.wantWinner(run, "test", "Runs the tests.")
	w.wantWinner(run, "deploy", "Second edition.")
	for _, part := range []string{"change of the setup", "moves it to v1", "acme/app was added", "repo_denied"} {
		w.wantProblem(run, part)
	}
	if ran := w.read(filepath.Join(w.cfg.WorkDir, "ran")); ran != "x" {
		t.Errorf("setup wrote %q", ran)
	}

	reload.Environment.Repos, reload.Environment.Setup = nil, w.cfg.Environment.Setup
	w.refresh(run)
	w.want(run, "")
	if _, err := os.Stat(filepath.Join(w.cfg.WorkDir, "kit", ".git")); err != nil {
		t.Error(err)
	}

	reload.Environment.Repos = []string{"acme/kit@v1"}
	w.refresh(run)
	w.wantWinner(run, "deploy", "Second edition.")
}

func TestStaleCopyExpiresWithoutARefresh(t *testing.T) {
	w := newWorld(t)
	w.cfg.GlobalSkills, w.cfg.MaxStale = []string{"acme/kit:deploy", "acme/app:test"}, 3*time.Second
	w.start()
	w.cfg.Host.Offline = true
	refreshed := make(chan struct{}, 2)
	w.cfg.OnRefresh = func(context.Context, *driver.Run, error) { refreshed <- struct{}{} }
	run := w.start()
	if w.summary(run) != "global/acme/kit:deploy global/acme/app:test !stale !stale" {
		t.Skipf("the copies expired before the second start: %s", w.summary(run))
	}
	w.await(run, "!fetch_failed !fetch_failed")
	<-refreshed
}

func TestExpiredCopyIsFetchedAgain(t *testing.T) {
	w := newWorld(t)
	w.cfg.GlobalSkills, w.cfg.MaxStale = []string{"acme/kit:deploy"}, 3*time.Second
	w.start()
	w.SetFault(gittest.Status(http.StatusServiceUnavailable))
	run := w.start()
	if w.summary(run) != "global/acme/kit:deploy !stale" {
		t.Skipf("the copy expired before the second start: %s", w.summary(run))
	}
	w.SetFault(nil)
	w.await(run, "global/acme/kit:deploy")
}

func TestRefreshAfterCloseFails(t *testing.T) {
	run := newWorld(t).start()
	run.Close()
	if run.Refresh(t.Context()) == nil {
		t.Error("no error")
	}
}
