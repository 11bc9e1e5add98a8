package driver

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/skills"
)

// start is the whole sequence.
func (r *Run) start(ctx context.Context) error {
	cfg, err := checkConfig(r.config)
	if err != nil {
		return err
	}
	empty := r.current()
	s := r.newState(cfg, empty)
	s.holding = s.isSteered()
	r.update(func() { r.state = s })

	// Setup seldom needs Config.Sources, so they are prepared beside it too.
	group, working := errgroup.WithContext(ctx)
	prepareSources := sync.OnceFunc(func() { r.prepareSources(working, s) })
	if !cfg.SkipLoading || s.isSteered() {
		group.Go(r.counted(empty, func(func()) error { prepareSources(); return nil }))
	}
	group.Go(func() error {
		if err := r.load(working, s, empty); err != nil {
			return err
		}
		r.fetchOlderTrees(s)
		return r.setUp(working, prepareSources)
	})
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	r.readServers(s)
	unmet := r.reconcile(ctx, nil)
	return cmp.Or(ctx.Err(), joinErrors(unmet))
}

// load clones, fetches and scans, all at once. The start and a refresh share it:
// previous is empty for the start, and only then does a fault end the work.
func (r *Run) load(ctx context.Context, s, previous *state) error {
	group, working := errgroup.WithContext(ctx)
	for _, dir := range append(s.directories(), previous.neighbours...) {
		isWatched := s.Watch && previous.Watch && slices.Contains(previous.directories(), dir)
		if !isWatched {
			group.Go(r.counted(previous, func(func()) error { r.scanDirectory(working, dir); return nil }))
		}
	}
	if s.holding {
		group.Go(r.counted(previous, func(func()) error { r.endHold(working, s); return nil }))
	}
	group.Go(r.counted(previous, func(func()) error { return r.loadSpecs(working, s, previous) }))
	slots := make(chan struct{}, maxParallelClones)
	for _, repo := range s.repos {
		if repo.checkout != nil {
			continue
		}
		group.Go(r.counted(previous, func(listed func()) error {
			slots <- struct{}{}
			defer func() { <-slots }()
			err := r.clone(working, s.settings, repo, listed)
			if err == nil || previous.isEmpty() {
				return err
			}
			problem := skills.ProblemOf(err, skills.CodeCloneFailed, skills.SeverityError)
			problem.Repo = repo.Name
			repo.problems = []skills.Problem{problem}
			return nil
		}))
	}
	r.announceListing(working, s, previous)
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	return cmp.Or(r.fetchCheckoutPlugins(ctx, s, previous), ctx.Err())
}

// setUp runs the setup commands with the selected skills on disk, and then
// scans again, since the commands may have written skills.
func (r *Run) setUp(ctx context.Context, prepareSources func()) error {
	commands := r.config.Environment.Setup
	if len(commands) == 0 && !r.config.SkipLoading {
		return nil
	}
	if r.needsSources(ctx) {
		prepareSources()
	}
	// A required skill that is not there yet may be written by a command.
	unmet := slices.DeleteFunc(r.reconcile(ctx, nil), func(m match) bool { return !m.isFound() })
	if err := cmp.Or(ctx.Err(), joinErrors(unmet)); err != nil {
		return err
	}
	dir, err := r.SkillsDir(ctx)
	if err != nil || len(commands) == 0 {
		return err
	}

	step := r.steps.begin(StepSetup, "")
	variables := append(r.GitEnv(ctx), SkillsDirVariable+"="+dir)
	r.stopSetup, err = environment.RunSetup(ctx, r.config.WorkDir, r.config.Environment, variables)
	step.end(err)
	if err != nil {
		return err
	}
	var scans sync.WaitGroup
	for _, dir := range r.current().directories() {
		scans.Go(func() { r.scanDirectory(ctx, dir) })
	}
	scans.Wait()
	return nil
}

// needsSources reports whether some spec has no answer outside Config.Sources.
func (r *Run) needsSources(ctx context.Context) bool {
	s := *r.current()
	if len(s.externals) == 0 {
		return false
	}
	s.externals = nil
	return slices.ContainsFunc(r.withMatches(ctx, &s).matches, func(m match) bool { return !m.isFound() })
}
