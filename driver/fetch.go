package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// maxParallelFetches bounds the connections that one start opens.
const maxParallelFetches = 64

// fetch is one request for global skills.
type fetch struct {
	globalskills.Request
	// ofEnvironment is true if the environment has a checkout of the same repo.
	ofEnvironment bool
	// result is nil while the fetch is under way. Run.mu guards it until then.
	result *globalskills.Result
	// unexpired is what is left of the result, once a stale copy in it has outlived MaxStale.
	unexpired atomic.Pointer[globalskills.Result]
	// completing is set once the download of the remaining files has begun.
	completing atomic.Bool
}

// served returns what the fetch offers now, or nil while it is under way.
func (f *fetch) served() *globalskills.Result { return cmp.Or(f.unexpired.Load(), f.result) }

// isServed reports whether the fetch has a result, and none of it has expired.
func (f *fetch) isServed() bool { return f.result != nil && f.unexpired.Load() == nil }

// matches returns what the fetch has for each of its specs.
func (f *fetch) matches() []match {
	if f.result == nil {
		return nil
	}
	var matches []match
	for _, found := range f.served().Specs {
		matches = append(matches, matchOf(found))
	}
	return matches
}

// sortSpecs sorts the specs into those that are fetched and those that are not.
func (r *Run) sortSpecs(ctx context.Context, s *state) {
	steered := s.readSteeredSpecs(ctx)
	remote, refused := remoteOnly(steered)
	all := slices.Concat(s.GlobalSkills, s.RequiredSkills, s.listedSpecs, remote)
	ofLock := s.takesLockSpecs(steered)
	if ofLock {
		all = s.lock.Specs()
	}
	requests, ownerless, invalid := globalskills.Resolve(all, s.Host)
	problems := slices.Concat(refused, invalid)
	if len(requests) > 0 {
		problems = append(problems, s.unpinnedWarning()...)
	}

	var fetches []*fetch
	var local []localSpec
	var checkedOut []globalskills.Request
	for _, request := range requests {
		repo := s.repoOf(request)
		checkoutAnswers := repo != nil && s.lock == nil && (request.Ref == "" || request.Ref == repo.Ref)
		if !checkoutAnswers {
			fetches = append(fetches, s.fetchFor(request, repo != nil))
			continue
		}
		checkedOut = append(checkedOut, request)
		for _, spec := range request.Specs {
			local = append(local, localSpec{Spec: spec, repo: repo})
		}
	}
	for _, spec := range ownerless {
		local = append(local, localSpec{Spec: spec, candidates: newCandidates(spec)})
	}
	r.update(func() {
		s.steeredSpecs, s.fetches, s.localSpecs = steered, fetches, local
		s.checkedOut, s.specProblems, s.hasLockSpecs = checkedOut, problems, ofLock
	})
}

// fetchFor returns the state's fetch for exactly these specs, or a new one.
func (s *state) fetchFor(request globalskills.Request, ofEnvironment bool) *fetch {
	for _, f := range s.fetches {
		if f.Key() == request.Key() && slices.Equal(f.Specs, request.Specs) {
			return f
		}
	}
	return &fetch{Request: request, ofEnvironment: ofEnvironment}
}

// listSpecs calls Config.GlobalSkillsFunc. If that fails, its last list stays.
func (r *Run) listSpecs(ctx context.Context, s *state) {
	if s.GlobalSkillsFunc == nil {
		r.update(func() { s.listedSpecs = nil })
		return
	}
	step := r.steps.begin(StepSpecs, "")
	listed, err := s.GlobalSkillsFunc(ctx)
	step.end(err)
	r.update(func() {
		if err == nil {
			s.listedSpecs = listed
			return
		}
		s.listProblems = []skills.Problem{{
			Code: skills.CodeSourceFailed, Severity: skills.SeverityError,
			Message: fmt.Sprintf("the list of global skills cannot be read: %v", err),
		}}
	})
}

// repoOf returns the environment repo that a request is for, or nil.
func (s *state) repoOf(request globalskills.Request) *environmentRepo {
	for _, repo := range s.repos {
		if request.SameSource(repo.Repo.Repo) {
			return repo
		}
	}
	return nil
}

func (r *Run) fetchConfig(cfg *settings) globalskills.Config {
	return globalskills.Config{
		Host: cfg.Host, Cache: r.cache, Lock: cfg.lock,
		MaxStale: cfg.MaxStale, Timeout: cfg.FetchTimeout, Logger: cfg.Logger,
	}
}

// fetchAll makes the state's fetches that have no result yet.
func (r *Run) fetchAll(ctx context.Context, s, previous *state) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelFetches)
	for _, f := range s.fetches {
		if f.result == nil {
			group.Go(func() error { return r.fetchOne(ctx, s, previous, f) })
		}
	}
	return group.Wait()
}

// fetchOne, at the start, serves the result as it arrives, and fails if a required spec does.
func (r *Run) fetchOne(ctx context.Context, s, previous *state, f *fetch) error {
	cfg := r.configFor(s.settings, f.Request)
	if !previous.isEmpty() {
		f.result = globalskills.Refresh(ctx, cfg, f.Request, previous.resultOf(f.Request))
		return nil
	}
	step := r.steps.begin(StepFetch, f.Name())
	result := globalskills.Fetch(ctx, cfg, f.Request)
	step.end(result.Err())
	r.update(func() { f.result = result })
	for _, m := range f.matches() {
		if m.err != nil && s.isRequired(m.spec) && ctx.Err() == nil {
			return missingError(m.spec, m.err)
		}
	}
	return nil
}

func (s *state) resultOf(request globalskills.Request) *globalskills.Result {
	for _, f := range s.fetches {
		if f.Key() == request.Key() {
			return f.result
		}
	}
	return nil
}

// closeFetches releases the results of the state, except those of keep.
func (s *state) closeFetches(keep []*fetch) error {
	var errs []error
	for _, f := range s.fetches {
		if f.result != nil && !slices.Contains(keep, f) {
			errs = append(errs, f.result.Close())
		}
	}
	return errors.Join(errs...)
}
