package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// watchInterval is how often Run looks for other processes' changes, to
	// announce them.
	watchInterval = time.Second
	// minPause lies between two syncs, however many pushes arrive.
	minPause = 100 * time.Millisecond
)

// Run syncs at once, unless Prepare has, and then at the interval and after each
// push to the webhook, until ctx ends. A subscription that fails is tried again
// with exponential backoff, and never before its Retry-After. Offline, Run only
// announces what other processes change.
//
// Failures are recorded and logged, so the result is always nil.
func (c *Catalog) Run(ctx context.Context) error {
	var watching sync.WaitGroup
	watching.Go(func() {
		for pause(ctx, watchInterval, nil) {
			c.announce(ctx)
		}
	})
	if !c.cfg.Offline {
		watching.Go(func() { c.reportWhenDue(ctx) })
		watching.Go(func() { c.index.updateWhenDue(ctx) })
		c.poll(ctx)
	}
	watching.Wait()
	return nil
}

// Follow is Run, under the name by which the driver keeps a source current.
func (c *Catalog) Follow(ctx context.Context) error { return c.Run(ctx) }

func (c *Catalog) poll(ctx context.Context) {
	next := schedule{interval: c.cfg.Interval, slots: map[string]*slot{}}
	var results syncResults
	if first := c.first.Load(); first != nil { // it counts as the first sync
		select {
		case <-first.done:
			results = first.results
		case <-ctx.Done():
		}
	}
	for ctx.Err() == nil {
		for id, err := range results {
			next.record(id, err)
			if err != nil {
				c.cfg.Logger.Warn("the catalog's sync failed", "subscription", id, "error", err)
			}
		}
		if slices.Contains(slices.Collect(maps.Values(results)), nil) {
			c.usage.due.Send()
			c.index.due.Send()
		}
		next.keepOnly(c.held(c.me.Load()))
		if len(results) > 0 {
			pause(ctx, minPause, nil)
		}
		if !pause(ctx, next.wait(), c.wake) {
			next.makeAllDue()
		}
		results = nil
		if next.wait() <= 0 && ctx.Err() == nil {
			results = c.syncDue(ctx, next.isDue)
		}
	}
}

// pause reports whether d passed before ctx ended or wake was signalled.
func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
		return true
	case <-wake:
	case <-ctx.Done():
	}
	return false
}

// schedule says when each subscription is synced next.
type schedule struct {
	interval time.Duration
	slots    map[string]*slot
}

type slot struct {
	due, notBefore    time.Time
	healthy, retrying backoff.ExponentialBackOff
}

// record sets a subscription's next time. Jitter keeps a fleet that started
// together from asking together.
func (s *schedule) record(id string, err error) {
	next := s.slots[id]
	if next == nil {
		next = &slot{
			healthy: backoff.ExponentialBackOff{
				InitialInterval: s.interval, MaxInterval: s.interval, Multiplier: 1, RandomizationFactor: 0.1,
			},
			retrying: backoff.ExponentialBackOff{
				InitialInterval: min(s.interval, 2*time.Second), MaxInterval: maxBackoff,
				Multiplier: 2, RandomizationFactor: 0.25,
			},
		}
		s.slots[id] = next
	}
	now := time.Now()
	next.notBefore = now.Add(retryAfter(err))
	if err == nil {
		next.retrying.Reset()
		next.due = now.Add(next.healthy.NextBackOff())
	} else {
		next.due = now.Add(max(next.retrying.NextBackOff(), retryAfter(err)))
	}
}

// keepOnly forgets what is no longer asked for, which would stay due for ever.
func (s *schedule) keepOnly(held []string) {
	maps.DeleteFunc(s.slots, func(id string, _ *slot) bool {
		if id == whoamiKey {
			return len(held) > 0
		}
		return !slices.Contains(held, id)
	})
}

// makeAllDue ends every wait, except for a Retry-After.
func (s *schedule) makeAllDue() {
	for _, next := range s.slots {
		next.due = next.notBefore
	}
}

func (s *schedule) isDue(id string) bool {
	return s.slots[id] == nil || !s.slots[id].due.After(time.Now())
}

// wait returns the time until the first subscription is due.
func (s *schedule) wait() time.Duration {
	var first time.Time
	for _, next := range s.slots {
		if first.IsZero() || next.due.Before(first) {
			first = next.due
		}
	}
	return time.Until(first)
}
