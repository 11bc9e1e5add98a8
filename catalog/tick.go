package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/skills"
)

// syncResults holds the error, or nil, of each subscription that was synced.
type syncResults map[string]error

// whoamiKey holds the result of whoami in a syncResults, while the caller holds no subscription.
const whoamiKey = ""

// Tick syncs every held subscription once, side by side, and then updates the
// search index. One that fails keeps its skills, has its error recorded, and does not
// stop the others. The error joins the failures, each with [skills.CodeSyncFailed].
func (c *Catalog) Tick(ctx context.Context) error {
	if c.cfg.Offline {
		return skills.Errorf(skills.CodeSyncFailed, "the catalog is offline or has no registry, so it cannot sync")
	}
	results := c.syncDue(ctx, always)
	c.index.update(ctx, maxLockWait)
	var failures []error
	for _, id := range slices.Sorted(maps.Keys(results)) {
		switch err := results[id]; {
		case err != nil && id == whoamiKey:
			failures = append(failures, skills.Errorf(skills.CodeSyncFailed, "%w", err))
		case err != nil:
			failures = append(failures, skills.Errorf(skills.CodeSyncFailed, "subscription %q: %w", id, err))
		}
	}
	return errors.Join(failures...)
}

func always(string) bool { return true }

// syncDue syncs the held subscriptions that are due.
func (c *Catalog) syncDue(ctx context.Context, isDue func(id string) bool) syncResults {
	identifyErr := c.identify(ctx)
	me := c.me.Load()
	results := syncResults{}
	var unsaved error
	if len(c.held(me)) == 0 {
		results[whoamiKey], unsaved = identifyErr, identifyErr
	}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(maxParallelSyncs)
	for _, id := range c.held(me) {
		if !isDue(id) {
			continue
		}
		group.Go(func() error {
			s := &syncer{c: c, me: me, id: id}
			err := identifyErr
			if err == nil {
				err = s.run(ctx)
			}
			saved := err == nil || s.recordFailure(ctx, err) == nil
			c.announce(ctx)
			c.sweepIfIdle(ctx, id)

			mu.Lock()
			defer mu.Unlock()
			results[id] = err
			if !saved {
				unsaved = err
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in results
	if unsaved == nil {
		c.unsavedFailure.Store(nil)
	} else if ctx.Err() == nil {
		c.unsavedFailure.Store(new(unsaved.Error()))
	}
	c.announce(ctx)
	c.index.tidy(ctx)
	return results
}
