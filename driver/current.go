package driver

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
	"github.com/skilldriver/skilldriver/skills/watch"
)

// keepCurrent does what a run does after its start, until ctx ends.
func (r *Run) keepCurrent(ctx context.Context) {
	for _, source := range r.cfg.Sources {
		if follower, ok := source.(Follower); ok && r.cfg.Follow {
			r.background.Go(func() {
				if err := follower.Follow(ctx); err != nil && ctx.Err() == nil {
					r.cfg.Logger.Error("a source is no longer kept current", "error", err)
					r.report(skills.ProblemOf(err, skills.CodeSyncFailed, skills.SeverityError))
				}
			})
		}
	}
	var refresh <-chan time.Time
	if r.cfg.Refresh > 0 {
		refresh = time.Tick(r.cfg.Refresh)
	}
	watching := watcher{run: r}
	defer watching.stop()
	for trim := time.Tick(time.Hour); ; {
		watching.follow(ctx)
		select {
		case <-ctx.Done():
			return
		case <-trim:
			r.trimCache(ctx)
		case <-refresh:
			r.refresh(ctx)
		}
	}
}

// watcher runs one watch over all the scans. A refresh can add a scan.
type watcher struct {
	run     *Run
	sources []*watch.Source
	end     func()
}

func (w *watcher) follow(ctx context.Context) {
	var sources []*watch.Source
	for _, p := range w.run.layers.places() {
		if p.own != nil {
			sources = append(sources, p.own.source)
		}
		if p.selection != nil && !slices.Contains(sources, p.selection.Source) {
			sources = append(sources, p.selection.Source)
		}
	}
	if !w.run.cfg.Watch || slices.Equal(sources, w.sources) {
		return
	}
	w.stop()
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan error)
	go func() { done <- watch.Run(ctx, sources...) }()
	w.sources, w.end = sources, func() {
		cancel()
		if err := <-done; err != nil {
			w.run.cfg.Logger.Warn("the watches could not be released", "error", err)
		}
	}
}

func (w *watcher) stop() {
	if w.end != nil {
		w.end()
	}
}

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
			r.keepOnFailure(f, last.fetches)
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

// keepOnFailure gives a fetch that failed the skills of the one before it. The
// cache does this by itself in an outage, unless it could not be written. A
// refusal, or a copy older than MaxStale, must still take the skills away.
func (r *Run) keepOnFailure(f *fetch, before []*fetch) {
	failed := slices.ContainsFunc(f.set.Problems(), func(p skills.Problem) bool { return p.Code == skills.CodeFetchFailed })
	at := slices.IndexFunc(before, func(b *fetch) bool { return remoteKey(b.Request) == remoteKey(f.Request) })
	if !failed || at < 0 || r.cfg.MaxStale > 0 {
		return
	}
	old := before[at]
	if had := globalskills.Filter(old.set, f.Specs).All(); len(had) > len(f.set.All()) {
		r.mu.Lock()
		defer r.mu.Unlock()
		f.set = skills.NewSet(had, f.set.Problems())
		f.result, old.result = old.result, f.result // each is closed with the fetch that holds it
	}
}
