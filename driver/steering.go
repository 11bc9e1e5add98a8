package driver

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/wakeup"
	"github.com/skilldriver/skilldriver/skills"
)

// Steerer is a source that also names global skills and blocks skills, as a registry's catalog does.
//
// The start fetches the specs that it has at once, and makes up any difference when it is steered.
// Until then it offers no skill of any source, so Prepare must bound its wait.
// Afterwards the run follows each change that the source announces.
type Steerer interface {
	Preparer
	skills.RuleSource
	// Specs makes no request. A spec that names a local path, or has no owner, is a problem.
	Specs(ctx context.Context) ([]string, error)
	// DecidesSpecs reports whether the source has named specs, even if Specs now withholds them.
	DecidesSpecs() bool
	// Steered is closed once the specs and rules are current, and at the latest when Prepare returns.
	Steered() <-chan struct{}
}

func (s *state) steerers() (steerers []Steerer) {
	for _, external := range s.externals {
		if steerer, ok := external.Source.(Steerer); ok {
			steerers = append(steerers, steerer)
		}
	}
	return steerers
}

func (s *state) isSteered() bool { return len(s.steerers()) > 0 }

func (s *state) awaitSteering(ctx context.Context) {
	for _, steerer := range s.steerers() {
		select {
		case <-steerer.Steered():
		case <-ctx.Done():
		}
	}
}

// endHold offers the start's skills as soon as it is steered.
func (r *Run) endHold(ctx context.Context, s *state) {
	s.awaitSteering(ctx)
	r.update(func() { s.holding = false })
}

// readSteeredSpecs keeps the last list if a source fails, which its skills' problems then report.
func (s *state) readSteeredSpecs(ctx context.Context) []string {
	var all []string
	for _, steerer := range s.steerers() {
		specs, err := steerer.Specs(ctx)
		if err != nil {
			return s.steeredSpecs
		}
		all = append(all, specs...)
	}
	return all
}

func (s *state) isBehindSteering(ctx context.Context) bool {
	steered := s.readSteeredSpecs(ctx)
	return !slices.Equal(steered, s.steeredSpecs) || s.takesLockSpecs(steered) != s.hasLockSpecs
}

// remoteOnly drops the specs that would let a registry reach into this machine.
func remoteOnly(specs []string) (kept []string, problems []skills.Problem) {
	for _, text := range specs {
		err := globalskills.CheckRemote(text)
		if err == nil {
			kept = append(kept, text)
			continue
		}
		problem := skills.ProblemOf(err, skills.CodeInvalidSpec, skills.SeverityError)
		problem.Spec = skills.Shorten(gitsyntax.RedactSpec(text), 200)
		problems = append(problems, problem)
	}
	return kept, problems
}

// followSteering takes up each change of the specs, until the run is closed.
func (r *Run) followSteering() {
	changed := wakeup.New()
	defer r.manager.Subscribe(changed.Send)()
	for {
		if r.current().isBehindSteering(r.life) {
			_ = r.replaceState(r.fetchNewSpecs) // it fails only if the run is closed
		}
		select {
		case <-r.life.Done():
			return
		case <-changed:
		}
	}
}

func (r *Run) fetchNewSpecs(ctx context.Context, previous *state) (*state, error) {
	next := *previous
	r.sortSpecs(ctx, &next)
	_ = r.fetchCheckoutPlugins(ctx, &next, previous) // after the start, a failure is in its result
	return &next, nil
}

// loadSpecs fetches what the specs name. It begins with the stored steering, so that a warm start
// waits for no registry, and then fetches what the current one adds and abandons what it drops.
func (r *Run) loadSpecs(ctx context.Context, s, previous *state) error {
	r.listSpecs(ctx, s)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelFetches)
	begun := map[*fetch]context.CancelFunc{}
	takeSpecs := func() {
		r.sortSpecs(ctx, s)
		for f, cancel := range begun {
			if !slices.Contains(s.fetches, f) {
				cancel()
			}
		}
		for _, f := range s.fetches {
			if begun[f] == nil {
				fetching, cancel := context.WithCancel(ctx)
				begun[f] = cancel
				group.Go(func() error { return r.fetchOne(fetching, s, previous, f) })
			}
		}
	}
	if s.takesLockSpecs(nil) {
		s.awaitSteering(ctx) // the lock may hold other agents' specs
	}
	takeSpecs()
	s.awaitSteering(ctx)
	if s.isBehindSteering(ctx) {
		takeSpecs()
	}
	err := group.Wait()
	all := state{fetches: slices.Collect(maps.Keys(begun))}
	if err := all.closeFetches(s.fetches); err != nil {
		r.config.Logger.Warn("a cache entry could not be released", "error", err)
	}
	return err
}

// Rules implements [skills.RuleSource] for the source behind the marks.
func (m *markedSource) Rules() []skills.Rule {
	if external, ok := m.source.(*externalSource); ok {
		if ruler, ok := external.Source.(skills.RuleSource); ok {
			return ruler.Rules()
		}
	}
	return nil
}
