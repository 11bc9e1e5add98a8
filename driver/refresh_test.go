package driver_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/internal/gittest"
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
	w.cfg.Refresh, w.cfg.GlobalSkills = 20*time.Millisecond, []string{"acme/kit:deploy"}
	run := w.start()
	w.SetFault(gittest.Status(http.StatusServiceUnavailable))
	w.await(run, "global/acme/kit:deploy !fetch_failed")
	if file, err := w.get(run, "deploy").Content.Open(t.Context(), "steps.md"); err != nil {
		t.Error(err)
	} else {
		file.Close()
	}
}

func TestARefreshThatBringsNothingIsSilent(t *testing.T) {
	w := newWorld(t)
	asked := make(chan struct{})
	w.cfg.Refresh, w.cfg.Environment.Repos = time.Millisecond, []string{"acme/app"}
	var started atomic.Bool
	w.cfg.GlobalSkillsFunc = func(ctx context.Context) ([]string, error) {
		if started.Swap(true) {
			select {
			case asked <- struct{}{}:
			case <-ctx.Done():
			}
		}
		return []string{"acme/kit:deploy", "acme/app:guide", "absent"}, nil
	}
	run := w.start()
	defer run.Skills().Subscribe(func() { t.Error("subscribers were told of a change") })()
	for range 3 {
		<-asked
	}
	w.wantFiles(run, "deploy", "SKILL.md steps.md")
}
