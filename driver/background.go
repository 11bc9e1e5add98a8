package driver

import (
	"context"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/skills/watch"
)

// beginBackground begins what a run does after its start, until it is closed.
func (r *Run) beginBackground() {
	r.manager.Subscribe(r.changed.Send) // for as long as the manager lives
	r.followSources(r.current())
	r.background.Go(r.followChanges)
	r.background.Go(r.followSteering)
	r.background.Go(r.keepCacheTrimmed)
	r.background.Go(r.rescueEdits)
}

// keepCacheTrimmed leaves it to the cache whether a trim is due. It trims
// only between refreshes, as one holds both the old files and the new.
func (r *Run) keepCacheTrimmed() {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-r.life.Done():
			return
		case <-tick:
		}
		r.refreshing.Lock()
		r.trimCache(r.life)
		r.refreshing.Unlock()
	}
}

// startTask runs task in the background. stop ends it early, and waits for it.
func (r *Run) startTask(task func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(r.life)
	done := make(chan struct{})
	r.background.Go(func() {
		defer close(done)
		task(ctx)
	})
	return func() {
		cancel()
		<-done
	}
}

// followChanges keeps the matches, the watches and the timers in step with the
// sources. It never waits for a host, so a slow refresh delays none of this.
func (r *Run) followChanges() {
	var watching watches
	var interval time.Duration
	stopRefreshing := func() {}
	for {
		s := r.current()
		watching.set(r, s)
		r.completeFetches(s)
		if s.Refresh != interval {
			stopRefreshing()
			interval = s.Refresh
			stopRefreshing = r.refreshEvery(interval)
		}
		select {
		case <-r.life.Done():
			return
		case <-s.nextExpiry():
			r.expire(s)
		case <-r.changed:
			r.reconcile(r.life, nil)
		}
	}
}

// refreshEvery refreshes at an interval, unless that is 0. stop lets a refresh
// that is under way finish, and does not wait for it.
func (r *Run) refreshEvery(interval time.Duration) (stop func()) {
	ticking, stop := context.WithCancel(r.life)
	r.background.Go(func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-ticking.Done():
				return
			case <-tick:
			}
			err := r.replaceState(r.reloadAll)
			r.config.Logger.Debug("refreshed", "error", err) // which is also a problem in the report
		}
	})
	return stop
}

// watches is one watch over all the scans, of which a spec or a refresh can add more.
type watches struct {
	sources []*watch.Source
	stop    func()
}

func (w *watches) set(r *Run, s *state) {
	var sources []*watch.Source
	if s.Watch {
		for _, dir := range s.directories() {
			for _, scan := range dir.currentScans() {
				sources = append(sources, scan.source)
			}
		}
	}
	isNew := func(source *watch.Source) bool { return !slices.Contains(w.sources, source) }
	if len(sources) == len(w.sources) && !slices.ContainsFunc(sources, isNew) {
		return
	}
	if w.stop != nil {
		w.stop()
	}
	w.sources, w.stop = sources, nil
	if len(sources) == 0 {
		return
	}
	w.stop = r.startTask(func(ctx context.Context) {
		if err := watch.Run(ctx, sources...); err != nil {
			r.config.Logger.Warn("the watches could not be released", "error", err)
		}
	})
}
