package driver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// maxParallelClones keeps a large environment from opening a connection and a
// git process for every repo at once.
const maxParallelClones = 16

// start is the whole sequence.
func (r *Run) start(ctx context.Context) error {
	repos, err := r.check()
	if err != nil {
		return err
	}
	r.update(func(l *layers) { l.arrange(r.cfg, repos, r.cache.StorePath()) })

	// The other sources need not be there for setup, so they overlap it too.
	all, working := errgroup.WithContext(ctx)
	for _, source := range r.cfg.Sources {
		if preparer, ok := source.(Preparer); ok && !r.cfg.SkipLoading {
			all.Go(func() error { r.prepare(working, preparer); return nil })
		}
	}
	var asked *plan
	all.Go(func() (err error) {
		if asked, err = r.gather(working); err != nil {
			return err
		}
		return r.setUp(working, asked)
	})
	if err := cmp.Or(all.Wait(), ctx.Err()); err != nil {
		return err
	}
	r.discoverServers()
	r.reportUnanswered(ctx, asked)
	r.asked = asked
	return r.checkRequired(ctx, asked)
}

// check refuses a configuration that cannot work, before anything is changed.
func (r *Run) check() (repos []environment.Repo, err error) {
	if r.cfg.WorkDir, err = filepath.Abs(cmp.Or(r.cfg.WorkDir, ".")); err != nil {
		return nil, err
	}
	if info, err := os.Stat(r.cfg.WorkDir); err != nil {
		return nil, fmt.Errorf("the working directory must exist: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("the working directory %s is not a directory", r.cfg.WorkDir)
	}
	if r.required, err = resolveRequired(r.cfg); err != nil {
		return nil, err
	}
	if r.cfg.LockFile != "" {
		if r.lock, err = globalskills.ReadLock(r.cfg.LockFile); err != nil {
			return nil, err
		}
	}
	return environment.ParseRepos(r.cfg.Environment.Repos, r.cfg.Host)
}

// gather clones, fetches and scans, all at once.
func (r *Run) gather(ctx context.Context) (*plan, error) {
	var asked *plan
	work, working := errgroup.WithContext(ctx)
	work.Go(func() error {
		asked = r.plan(working, nil)
		return r.fetchAll(working, asked)
	})
	slots := make(chan struct{}, maxParallelClones)
	for _, p := range r.layers.repos {
		work.Go(func() error {
			slots <- struct{}{}
			defer func() { <-slots }()
			return r.clone(working, p)
		})
	}
	for _, p := range r.layers.locals() {
		work.Go(func() error { r.scan(working, p); return nil })
	}
	err := cmp.Or(work.Wait(), ctx.Err())
	return asked, err
}

func (r *Run) clone(ctx context.Context, p *place) error {
	step := r.steps.begin(StepClone, p.repo.Name)
	cloner := environment.Cloner{
		WorkDir: r.cfg.WorkDir, Host: r.cfg.Host, Cache: r.cache, MaxStale: r.cfg.MaxStale, Logger: r.cfg.Logger,
		Progress: func(_ environment.Repo, detail string) { step.advance(detail) },
	}
	checkout, err := cloner.Clone(ctx, *p.repo)
	if step.end(err); err != nil {
		return err
	}
	r.update(func(*layers) { p.checkedOut(checkout) })
	r.scan(ctx, p)
	return nil
}

func (r *Run) prepare(ctx context.Context, source Preparer) {
	step := r.steps.begin(StepSync, "")
	err := source.Prepare(ctx)
	if step.end(err); err != nil && ctx.Err() == nil {
		r.report(skills.ProblemOf(err, skills.CodeSyncFailed, skills.SeverityError))
	}
}

// setUp runs the setup commands with the selected skills on disk, and then
// looks again, since the commands may have written skills.
func (r *Run) setUp(ctx context.Context, asked *plan) error {
	r.selectOnDisk(ctx, asked)
	if len(r.cfg.Environment.Setup) == 0 && !r.cfg.SkipLoading {
		return nil
	}
	dir, err := r.SkillsDir(ctx)
	if err != nil || len(r.cfg.Environment.Setup) == 0 {
		return err
	}
	step := r.steps.begin(StepSetup, "")
	r.stopSetup, err = environment.RunSetup(ctx, r.cfg.WorkDir, r.cfg.Environment, []string{SkillsDirVariable + "=" + dir})
	if step.end(err); err != nil {
		return err
	}
	var scans sync.WaitGroup
	for _, p := range r.layers.places() {
		scans.Go(func() { r.scan(ctx, p) })
	}
	scans.Wait()
	r.selectOnDisk(ctx, asked)
	return nil
}

// discoverServers reads each checkout's .mcp.json, for the report.
func (r *Run) discoverServers() {
	for _, checkout := range r.Checkouts() {
		servers, problems := environment.MCPServers(checkout.Dir)
		for i := range problems {
			problems[i].Repo = checkout.Name
		}
		r.update(func(l *layers) {
			l.servers, l.startProblems = append(l.servers, servers...), append(l.startProblems, problems...)
		})
	}
}
