package catalog

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// firstSync is the sync that Prepare began.
type firstSync struct {
	stop  context.CancelFunc
	began time.Time
	// heard is set once the registry has begun to answer any request.
	heard atomic.Bool
	// results is set when done is closed.
	done    chan struct{}
	results syncResults
	// waitEnded is set once Prepare no longer waits.
	waitEnded atomic.Bool
}

// Prepare is the catalog's step of a start-up. It begins a sync, loads the stored
// skills meanwhile, and waits for the registry's first page, which has the blocks.
// It then waits for the sync: up to WarmWait if there is a copy to serve, and up
// to FirstWait if not. A slower sync goes on until Close.
//
// The sync's failure is a problem of [Catalog.Skills]; the only error here is ctx's.
// Later calls do nothing.
func (c *Catalog) Prepare(ctx context.Context) error {
	defer c.markSteered()
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	first := &firstSync{stop: stop, began: time.Now(), done: make(chan struct{})}
	if c.cfg.Offline || !c.first.CompareAndSwap(nil, first) {
		stop()
		return nil
	}
	trace := &httptrace.ClientTrace{GotFirstResponseByte: func() { first.heard.Store(true) }}
	go func() {
		defer close(first.done)
		first.results = c.syncDue(httptrace.WithClientTrace(background, trace), always)
	}()
	_, _ = c.currentSnapshot(ctx) // the first query reports a failure
	if c.awaitFirstPage(ctx, first) {
		pause(ctx, c.cfg.WarmWait-time.Since(*c.answeredAt.Load()), first.done)
	}
	if c.lacksCopy(ctx, first) {
		pause(ctx, c.cfg.FirstWait-time.Since(first.began), first.done)
	}
	first.waitEnded.Store(true)
	return ctx.Err()
}

// awaitFirstPage reports whether a page has come. A registry that is silent for AnswerWait counts as down.
func (c *Catalog) awaitFirstPage(ctx context.Context, first *firstSync) bool {
	waitUntil := func(limit time.Duration) {
		select {
		case <-time.After(limit - time.Since(first.began)):
		case <-c.steered:
		case <-first.done:
		case <-ctx.Done():
		}
	}
	waitUntil(min(c.cfg.AnswerWait, c.cfg.FirstWait))
	if first.heard.Load() {
		waitUntil(c.cfg.FirstWait)
	}
	return c.answeredAt.Load() != nil
}

// lacksCopy reports whether the sync is still running, and may bring a subscription that cannot be served now.
func (c *Catalog) lacksCopy(ctx context.Context, first *firstSync) bool {
	if first.isDone() {
		return false
	}
	now, err := c.readPlan(ctx, nil)
	return err == nil && now.incomplete
}

func (f *firstSync) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// isOverdue reports whether the sync is still running after the wait for it.
func (f *firstSync) isOverdue() bool { return f != nil && !f.isDone() && f.waitEnded.Load() }
