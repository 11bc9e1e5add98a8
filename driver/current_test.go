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
