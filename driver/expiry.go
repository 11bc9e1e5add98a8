package driver

import (
	"context"
	"slices"
	"time"
)

// nextExpiry fires when the first stale copy outlives MaxStale. It is nil, and so
// never fires, if no copy will.
func (s *state) nextExpiry() <-chan time.Time {
	var times []time.Time
	for _, f := range s.fetches {
		if f.result != nil && !f.served().Expires().IsZero() {
			times = append(times, f.served().Expires())
		}
	}
	if len(times) == 0 {
		return nil
	}
	return time.After(time.Until(slices.MinFunc(times, time.Time.Compare)))
}

// expire withholds the copies that are too old, at once, and then asks their
// hosts again, which can take long.
func (r *Run) expire(s *state) {
	for _, f := range s.fetches {
		if at := f.result.Expires(); !at.IsZero() && !time.Now().Before(at) {
			f.unexpired.Store(f.result.WithoutExpired(time.Now()))
		}
	}
	r.reconcile(r.life, nil)
	r.background.Go(func() {
		_ = r.replaceState(r.refetchExpired) // it fails only if the run is closed
	})
}

func (r *Run) refetchExpired(ctx context.Context, previous *state) (*state, error) {
	next := *previous
	next.fetches = slices.Clone(previous.fetches)
	for i, f := range next.fetches {
		if f.unexpired.Load() != nil {
			next.fetches[i] = &fetch{Request: f.Request, ofEnvironment: f.ofEnvironment}
		}
	}
	_ = r.fetchAll(ctx, &next, previous) // after the start, a failure is in its result
	return &next, nil
}
