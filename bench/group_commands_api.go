package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"path/filepath"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
)

// goRow is a contender that calls the root package, and gets a new, empty directory.
func (d *skillDir) goRow(name string, call func(ctx context.Context, dir string) error) *measure.Row {
	return &measure.Row{Name: "Go: " + name, Run: d.lab.inNewDir(func(dir string) (measure.Sample, error) {
		return measure.Timed(func() error { return call(d.lab.ctx, dir) })
	})}
}

// config returns the start's settings, whose relative paths count from workDir.
func (s start) config(workDir string) skilldriver.Config {
	cfg := skilldriver.Config{
		WorkDir: workDir, CacheDir: filepath.Join(workDir, "cache"), NoHome: true,
		GitBase: s.gitBase, Skills: s.skills, Dirs: s.dirs,
	}
	if s.lock != "" {
		cfg.Lock = filepath.Join(workDir, s.lock)
	}
	return cfg
}

func (s start) lockInGo(ctx context.Context, dir string) error {
	result, err := skilldriver.Lock(ctx, s.config(dir), skilldriver.LockOptions{})
	return errors.Join(err, atLeast(len(result.Skills), 1))
}

func (s start) prepareInGo(ctx context.Context, dir string) error {
	prepared, err := skilldriver.Prepare(ctx, s.config(dir))
	return errors.Join(err, atLeast(prepared.Skills, 1))
}

func atLeast(skills, want int) error {
	if skills < want {
		return fmt.Errorf("the answer has %d skills, not %d", skills, want)
	}
	return nil
}

func (d *skillDir) withAgent(ctx context.Context, workDir string, use func(*skilldriver.Agent) error) error {
	agent, err := skilldriver.Start(ctx, start{dirs: []string{d.dir}}.config(workDir))
	if err != nil {
		return err
	}
	return errors.Join(use(agent), agent.Close())
}

func (d *skillDir) export(ctx context.Context, dir string) error {
	return d.withAgent(ctx, dir, func(agent *skilldriver.Agent) error {
		exported, _, err := agent.Export(ctx, filepath.Join(dir, "out"))
		return errors.Join(err, atLeast(len(exported), d.Len))
	})
}

func (d *skillDir) raceCalls() error {
	startAndClose := d.goRow("`Start`, `View` and `Close`", func(ctx context.Context, dir string) error {
		return d.withAgent(ctx, dir, func(agent *skilldriver.Agent) error {
			return atLeast(agent.View(ctx).Len(), d.Len)
		})
	})
	_, err := d.lab.inNewDir(func(dir string) (measure.Sample, error) {
		return measure.Sample{}, d.withAgent(d.lab.ctx, dir, func(agent *skilldriver.Agent) error {
			d.race("An agent in Go", append([]*measure.Row{d.cat(), startAndClose}, d.callsOf(agent)...)...)
			return nil
		})
	})(0)
	return err
}

func (d *skillDir) callsOf(agent *skilldriver.Agent) []*measure.Row {
	ctx, name := d.lab.ctx, d.skill.Name
	row := func(method string, call func() error) *measure.Row {
		run := func(int) (measure.Sample, error) { return measure.Timed(call) }
		return &measure.Row{Name: "Go: " + method, Run: run}
	}
	return []*measure.Row{
		row("`Refresh`, with no source to ask", func() error { return agent.Refresh(ctx) }),
		row("`Report`", func() error { return atLeast(len(agent.Report(ctx).Skills), d.Len) }),
		row("`Why`", func() error { return contains(agent.Why(ctx, name).Digest, "sha256:") }),
		row("`Prompt`", func() error {
			prompt, err := agent.Prompt(ctx, name)
			return errors.Join(err, contains(prompt, name))
		}),
		row("`Metrics`", func() error {
			answer := httptest.NewRecorder()
			agent.Metrics().ServeHTTP(answer, httptest.NewRequestWithContext(ctx, "GET", "/metrics", nil))
			return contains(answer.Body.String(), fmt.Sprint(d.Len))
		}),
		row("`HandOver` and its `Close`", func() error {
			handover, err := agent.HandOver(ctx, "claude")
			if err != nil {
				return err
			}
			found, _ := filepath.Glob(filepath.Join(handover.Dir, ".claude", "skills", name, "SKILL.md"))
			return errors.Join(atLeast(len(found), 1), handover.Close())
		}),
	}
}
