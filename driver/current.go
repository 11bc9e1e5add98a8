package driver

import (
	"context"
	"slices"
	"time"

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
