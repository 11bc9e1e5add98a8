package driver

import (
	"context"
	"reflect"
	"sync"

	"github.com/skilldriver/skilldriver/skills"
)

// externalSource is one of Config.Sources.
type externalSource struct {
	skills.Source
	prepared bool
	// problems tells why preparing or following failed. Run.mu guards it.
	problems []skills.Problem
}

func (e *externalSource) Subscribe(changed func()) (cancel func()) {
	return subscribe(e.Source, changed)
}

// externalFor returns the state's entry for the source, or a new one.
func (s *state) externalFor(source skills.Source) *externalSource {
	for _, external := range s.externals {
		if sameSource(external.Source, source) {
			return external
		}
	}
	return &externalSource{Source: source}
}

// sameSource is ==, which would panic for a type such as a struct with a slice.
func sameSource(a, b skills.Source) bool {
	if reflect.ValueOf(a).Comparable() {
		return a == b
	}
	return reflect.DeepEqual(a, b)
}

// prepareSources prepares the sources that are new, or failed to prepare before.
func (r *Run) prepareSources(ctx context.Context, s *state) {
	var work sync.WaitGroup
	for _, external := range s.externals {
		preparer, ok := external.Source.(Preparer)
		if !ok || external.prepared {
			continue
		}
		work.Go(func() {
			step := r.steps.begin(StepSync, "")
			err := preparer.Prepare(ctx)
			step.end(err)
			external.prepared = err == nil
			r.reportSync(ctx, external, err)
		})
	}
	work.Wait()
}

func (r *Run) reportSync(ctx context.Context, external *externalSource, err error) {
	if ctx.Err() != nil {
		return
	}
	var problems []skills.Problem
	if err != nil {
		problems = append(problems, skills.ProblemOf(err, skills.CodeSyncFailed, skills.SeverityError))
	}
	r.update(func() { external.problems = problems })
}

// followSources follows the state's sources, if it asks for that, and no others.
// The caller holds r.refreshing.
func (r *Run) followSources(s *state) {
	following := map[*externalSource]func(){}
	for _, external := range s.externals {
		follower, ok := external.Source.(Follower)
		if !ok || !s.Follow || following[external] != nil {
			continue
		}
		stop := r.following[external]
		delete(r.following, external)
		if stop == nil {
			stop = r.startTask(func(ctx context.Context) { r.follow(ctx, external, follower) })
		}
		following[external] = stop
	}
	for _, stop := range r.following {
		stop()
	}
	r.following = following
}

func (r *Run) follow(ctx context.Context, external *externalSource, follower Follower) {
	err := follower.Follow(ctx)
	if err != nil && ctx.Err() == nil {
		r.config.Logger.Error("a source is no longer kept current", "error", err)
		r.reportSync(ctx, external, err)
	}
}
