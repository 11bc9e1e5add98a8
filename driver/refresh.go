package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/skills"
)

// Refresh makes the run serve what a new start would. It waits for the start,
// calls Config.Reload, reads the lock file, asks each host, clones the repos that
// are new, and scans what is not watched. The specs, sources and rules then change
// in one step.
//
// It runs no setup command, and moves or removes no checkout: a warning tells
// where a new start would. What would fail a start is a problem of severity error.
//
// If the configuration cannot be used, the refresh is made with the last good
// one, and the error says why. ctx bounds only the wait: a refresh that has begun
// goes on until it is done or the run is closed.
func (r *Run) Refresh(ctx context.Context) error {
	done := make(chan error, 1)
	go func() {
		err := r.Wait()
		if err == nil {
			err = r.replaceState(r.reloadAll)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// replaceState serves the state that build makes of the current one. build's
// error is why the configuration was not taken; its state is served all the same.
func (r *Run) replaceState(build func(ctx context.Context, previous *state) (*state, error)) error {
	r.refreshing.Lock()
	defer r.refreshing.Unlock()
	if r.life.Err() != nil {
		return errClosed
	}
	previous := r.current()
	next, configErr := build(r.life, previous)
	r.reconcile(r.life, next)

	served := r.current() // which is still previous if the run was closed meanwhile
	if err := errors.Join(previous.closeFetches(served.fetches), next.closeFetches(served.fetches)); err != nil {
		r.config.Logger.Warn("a cache entry could not be released", "error", err)
	}
	if r.life.Err() != nil {
		return errClosed
	}
	r.followSources(served)
	r.changed.Send()
	if r.config.OnRefresh != nil {
		r.config.OnRefresh(r.life, r, configErr)
	}
	return configErr
}

// reloadAll reads the configuration, and loads what it asks for.
func (r *Run) reloadAll(ctx context.Context, previous *state) (*state, error) {
	next, configErr := r.reload(ctx, previous)
	var preparing sync.WaitGroup
	prepareSources := sync.OnceFunc(func() { r.prepareSources(ctx, next) })
	if !next.SkipLoading || next.isSteered() {
		preparing.Go(prepareSources)
	}
	_ = r.load(ctx, next, previous) // after the start, only the end of ctx fails it
	if next.usesExternals() {
		prepareSources()
	}
	preparing.Wait()
	r.fetchOlderTrees(next)
	r.readServers(next)
	return next, configErr
}

// reload returns a state, not yet loaded, for the configuration as it is now. If
// that cannot be used, it returns the reason and a state for the last good one.
func (r *Run) reload(ctx context.Context, previous *state) (*state, error) {
	cfg, err := r.readConfig(ctx)
	if err != nil {
		cfg = previous.settings
	}
	next := r.newState(cfg, previous)
	next.configProblems = slices.Concat(cfg.ignored, next.checkoutWarnings())
	if err != nil {
		cause := skills.ProblemOf(err, skills.CodeRefreshIncomplete, skills.SeverityError)
		next.configProblems = append(next.configProblems, skills.Problem{
			Code: skills.CodeRefreshIncomplete, Severity: skills.SeverityError,
			Message: "the configuration cannot be used, so the last good one stays: " + cause.Message,
		})
	}
	return next, err
}

// readConfig returns the configuration as it is now, with the start's values for
// what cannot change.
func (r *Run) readConfig(ctx context.Context) (*settings, error) {
	first := r.config
	if first.Reload == nil {
		return checkConfig(first)
	}
	cfg, err := first.Reload(ctx)
	if err != nil {
		return nil, err
	}
	cfg = withDefaults(cfg)

	var ignored []skills.Problem
	warnIf := func(changed bool, what string) {
		if changed {
			ignored = append(ignored, needsRestart("", "a change of %s takes effect only at a new start", what))
		}
	}
	warnIf(cfg.WorkDir != first.WorkDir, "the working directory")
	warnIf(cfg.CacheDir != first.CacheDir, "the cache directory")
	warnIf(cfg.SkipLoading != first.SkipLoading, "SkipLoading")
	warnIf(!slices.Equal(cfg.Environment.Setup, first.Environment.Setup), "the setup commands")
	cfg.WorkDir, cfg.CacheDir = first.WorkDir, first.CacheDir
	cfg.SkipLoading, cfg.Logger = first.SkipLoading, first.Logger

	checked, err := checkConfig(cfg)
	if err != nil {
		return nil, err
	}
	checked.ignored = ignored
	return checked, nil
}

// checkoutWarnings tells what a new start would do to the checkouts, and a refresh does not.
func (s *state) checkoutWarnings() []skills.Problem {
	var warnings []skills.Problem
	for i, repo := range s.repos {
		if ref := s.wantedRepos[i].Ref; ref != "" && ref != repo.Ref {
			warnings = append(warnings, needsRestart(repo.Name,
				"%s is left as it is, as the agent may be working in it; a new start moves it to %s", repo.Name, ref))
		}
		if repo.addedLater && len(s.Environment.Setup) > 0 {
			warnings = append(warnings, needsRestart(repo.Name,
				"%s was added after the setup commands ran; only a new start runs them again", repo.Name))
		}
	}
	return warnings
}

func needsRestart(repo, format string, args ...any) skills.Problem {
	return skills.Problem{
		Code: skills.CodeRefreshIncomplete, Severity: skills.SeverityWarning, Repo: repo,
		Message: fmt.Sprintf(format, args...),
	}
}
