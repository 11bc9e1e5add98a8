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

// whoami stands among the results of a round for the question whose the token
// is, while the caller holds no subscription.
const whoami = ""

// Tick syncs every held subscription once, side by side. One that fails keeps
// its skills, has its error recorded, and does not stop the others. The error
// joins the failures, each with [skills.CodeSyncFailed].
func (c *Catalog) Tick(ctx context.Context) error {
	if c.cfg.Offline {
		return skills.Errorf(skills.CodeSyncFailed, "the catalog is offline or has no registry, so it cannot sync")
	}
	results := c.round(ctx, func(string) bool { return true })
	var failures []error
	for _, id := range slices.Sorted(maps.Keys(results)) {
		switch err := results[id]; {
		case err != nil && id == whoami:
			failures = append(failures, skills.Errorf(skills.CodeSyncFailed, "%w", err))
		case err != nil:
			failures = append(failures, skills.Errorf(skills.CodeSyncFailed, "subscription %q: %w", id, err))
		}
	}
	return errors.Join(failures...)
}

// round syncs the subscriptions that are due, and returns how each went.
func (c *Catalog) round(ctx context.Context, due func(id string) bool) map[string]error {
	identifyErr := c.identify(ctx)
	me := c.me.Load()
	results := map[string]error{}
	var unrecorded error
	if len(c.held(me)) == 0 {
		results[whoami], unrecorded = identifyErr, identifyErr
	}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(maxParallelSyncs)
	for _, id := range c.held(me) {
		if !due(id) {
			continue
		}
		group.Go(func() error {
			s, err := &syncer{c: c, me: me, id: id}, identifyErr
			if err == nil {
				err = s.run(ctx)
			}
			lost := err != nil && s.recordFailure(ctx, err) != nil
			c.announce(ctx)
			c.sweepIfIdle(ctx, id)
			mu.Lock()
			defer mu.Unlock()
			if results[id] = err; lost {
				unrecorded = err
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in results
	if unrecorded == nil {
		c.unrecorded.Store(nil)
	} else if ctx.Err() == nil {
		c.unrecorded.Store(new(unrecorded.Error()))
	}
	c.announce(ctx)
	return results
}
