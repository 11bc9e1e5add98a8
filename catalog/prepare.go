package catalog

import (
	"context"
	"sync/atomic"
	"time"
)

// firstSync is the sync that Prepare began.
type firstSync struct {
	stop context.CancelFunc
	// results is set when done is closed.
	done    chan struct{}
	results syncResults
	// waitEnded is set once Prepare no longer waits.
	waitEnded atomic.Bool
}

// Prepare is the catalog's step of a start-up. It begins a sync, loads the
// stored skills meanwhile, and waits for the sync: up to WarmWait if there is a
// copy to serve, and up to FirstWait if not. A slower sync goes on until Close.
// Its failure is a problem of [Catalog.Skills]; the only error here is ctx's.
// Later calls do nothing.
func (c *Catalog) Prepare(ctx context.Context) error {
	defer c.markSteered()
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	first := &firstSync{stop: stop, done: make(chan struct{})}
	if c.cfg.Offline || !c.first.CompareAndSwap(nil, first) {
		stop()
		return nil
	}
	began := time.Now()
	go func() {
		defer close(first.done)
		first.results = c.syncDue(background, always)
	}()
	_, _ = c.currentSnapshot(ctx) // the first query reports a failure
	if pause(ctx, c.cfg.WarmWait-time.Since(began), first.done) {
		if now, err := c.readPlan(ctx, nil); err == nil && now.incomplete {
			pause(ctx, c.cfg.FirstWait-time.Since(began), first.done)
		}
	}
	first.waitEnded.Store(true)
	return ctx.Err()
}

// isOverdue reports whether the sync is still running after the wait for it.
func (f *firstSync) isOverdue() bool {
	if f == nil {
		return false
	}
	select {
	case <-f.done:
		return false
	default:
		return f.waitEnded.Load()
	}
}
