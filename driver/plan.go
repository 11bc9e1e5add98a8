package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// maxParallelFetches bounds the connections that one start opens.
const maxParallelFetches = 64

// plan says how each global skill spec is to be answered.
type plan struct {
	// listed is what Config.GlobalSkillsFunc returned.
	listed  []string
	fetches []*fetch
	// inCheckout holds the specs that an environment repo's checkout answers.
	inCheckout map[*place][]skills.Spec
	// local holds the specs that name no owner, and so cause no request.
	local    []skills.Spec
	problems []skills.Problem
}

// fetch is one repo at one ref.
type fetch struct {
	globalskills.Request
	// twin is the environment's checkout of the same repo, if it has one.
	twin   *place
	result *globalskills.Result
	// set is what is served: the result's, unless a refresh failed.
	set *skills.Set
}

func (f *fetch) take(result *globalskills.Result) { f.result, f.set = result, result.Set }

// answers reports whether the fetch is of the request's repo and ref.
func (f *fetch) answers(request globalskills.Request) bool {
	return f.Repo.Key() == request.Repo.Key() && f.Ref == request.Ref
}

// overridesCheckout reports whether the fetch holds another revision than the
// environment's checkout of the repo, which may also have been edited.
func (f *fetch) overridesCheckout() bool {
	return f.twin != nil && (f.twin.checkout == nil || f.twin.checkout.Reused || f.twin.checkout.Commit != f.result.Commit)
}

// plan reads the specs. If their function fails, it keeps those of last.
func (r *Run) plan(ctx context.Context, last *plan) *plan {
	p := &plan{inCheckout: map[*place][]skills.Spec{}}
	if list := r.cfg.GlobalSkillsFunc; list != nil {
		step := r.steps.begin(StepSpecs, "")
		var err error
		p.listed, err = list(ctx)
		if step.end(err); err != nil {
			p.listed = nil
			if last != nil {
				p.listed = last.listed
			}
			p.problems = append(p.problems, skills.Problem{
				Code: skills.CodeSourceFailed, Severity: skills.SeverityError, Message: fmt.Sprintf("the list of global skills cannot be read: %v", err),
			})
		}
	}
	requests, local, problems := globalskills.Resolve(slices.Concat(r.cfg.GlobalSkills, r.cfg.RequiredSkills, p.listed), r.cfg.Host)
	p.local, p.problems = local, append(p.problems, problems...)
	for _, request := range requests {
		f := &fetch{Request: request, twin: r.checkoutOf(request)}
		if f.twin != nil && r.lock == nil && (f.Ref == "" || f.Ref == f.twin.repo.Ref) {
			p.inCheckout[f.twin] = append(p.inCheckout[f.twin], f.Specs...)
		} else {
			p.fetches = append(p.fetches, f)
		}
	}
	return p
}

func (r *Run) fetch(ctx context.Context, f *fetch) *globalskills.Result {
	step := r.steps.begin(StepFetch, f.Repo.Name)
	result := globalskills.Fetch(ctx, globalskills.Config{
		Host: r.cfg.Host, Cache: r.cache, Lock: r.lock, MaxStale: r.cfg.MaxStale, Timeout: r.cfg.FetchTimeout, Logger: r.cfg.Logger,
	}, f.Request)
	var err error
	if problems := result.Set.Problems(); len(result.Set.All()) == 0 && len(problems) > 0 {
		err = errors.New(problems[0].String())
	}
	step.end(err)
	return result
}

// fetchAll serves each repo's skills as they arrive. It fails as soon as a
// required one turns out to be missing.
func (r *Run) fetchAll(ctx context.Context, p *plan) error {
	r.update(func(l *layers) { l.fetches, l.planProblems = p.fetches, p.problems })
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelFetches)
	for _, f := range p.fetches {
		group.Go(func() error {
			result := r.fetch(working, f)
			r.update(func(*layers) { f.take(result) })
			for _, request := range r.required.requests {
				if f.answers(request) && working.Err() == nil {
					return require(request.Specs, result.Set)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func closeFetches(fetches []*fetch) error {
	var errs []error
	for _, f := range fetches {
		if f.result != nil {
			errs = append(errs, f.result.Close())
		}
	}
	return errors.Join(errs...)
}

// checkoutOf returns the environment's checkout of a request's repo, or nil.
func (r *Run) checkoutOf(request globalskills.Request) *place {
	for _, p := range r.layers.repos {
		if p.repo.Key() == request.Repo.Key() {
			return p
		}
	}
	return nil
}
