package driver

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// refresh reads the specs and fetches again, and swaps the results in at once.
func (r *Run) refresh(ctx context.Context) {
	last, next := r.asked, r.plan(ctx, r.asked)
	var group errgroup.Group
	group.SetLimit(maxParallelFetches)
	for _, f := range next.fetches {
		group.Go(func() error { f.take(r.fetch(ctx, f)); return nil })
	}
	_ = group.Wait() // no task fails
	replaced := next.fetches
	if ctx.Err() == nil {
		for _, f := range next.fetches {
			if at := slices.IndexFunc(last.fetches, func(old *fetch) bool { return old.answers(f.Request) }); at >= 0 {
				r.inherit(f, last.fetches[at])
			}
		}
		replaced, r.asked = last.fetches, next
		r.update(func(l *layers) { l.fetches, l.planProblems = next.fetches, next.problems })
		r.selectOnDisk(ctx, next)
		r.reportUnanswered(ctx, next)
	}
	if err := closeFetches(replaced); err != nil {
		r.cfg.Logger.Warn("a cache entry could not be released", "error", err)
	}
}

// inherit lets a fetch serve the skills of the one before it, if it brought the
// same or failed. The cache covers an outage by itself, unless it could not be
// written. A refusal, or a copy older than MaxStale, still takes the skills away.
func (r *Run) inherit(f, old *fetch) {
	set := old.set
	if !sameFetched(f.set, old.set) {
		failed := slices.ContainsFunc(f.set.Problems(), func(p skills.Problem) bool { return p.Code == skills.CodeFetchFailed })
		if !failed || r.cfg.MaxStale > 0 {
			return
		}
		had := globalskills.Filter(old.set, f.Specs).All()
		if len(had) <= len(f.set.All()) {
			return
		}
		set = skills.NewSet(had, f.set.Problems())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	f.set = set
	f.result, old.result = old.result, f.result // each is closed with the fetch that holds it
}

// sameFetched can go by origins, since these hold the commit.
func sameFetched(a, b *skills.Set) bool {
	return slices.Equal(a.Problems(), b.Problems()) &&
		slices.EqualFunc(a.All(), b.All(), func(x, y *skills.Skill) bool { return x.ID == y.ID && x.Origin == y.Origin })
}
