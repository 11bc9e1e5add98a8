package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/skilldriver/skilldriver/skills"
)

// snapshot is the skills of one plan, in memory. It is immutable.
type snapshot struct {
	plan   *plan
	copies []*loadedCopy
	set    *skills.Set
	// renamed is true if a skill has different names in two subscriptions.
	renamed bool
}

// Skills implements [skills.Source]. It returns the skills of the subscriptions
// that are held and active now, with a problem for each subscription that is
// revoked, failing or too old. It makes no request.
//
// The skills are sorted by name. Namesakes follow the order of
// [Catalog.Subscriptions] and, within one subscription, the feed's precedence.
// A skill that is in several subscriptions is in the set once for each.
func (c *Catalog) Skills(ctx context.Context) (*skills.Set, error) {
	now, err := c.currentSnapshot(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the catalog %s: %w", c.cfg.Path, err)
	}
	return now.set, nil
}

// currentSnapshot costs one small query while nothing has changed.
func (c *Catalog) currentSnapshot(ctx context.Context) (*snapshot, error) {
	p, err := c.readPlan(ctx, nil)
	if err != nil {
		return nil, err
	}
	if last := c.loaded.Load(); last != nil && p.equal(last.plan) {
		return last, nil
	}
	c.loading.Lock()
	defer c.loading.Unlock()
	var next *snapshot
	if err := c.read(ctx, func(t *tx) { next = c.loadSnapshot(t, c.loaded.Load()) }); err != nil {
		return nil, err
	}
	c.loaded.Store(next)
	return next, nil
}

// loadSnapshot reads the plan again, so that it agrees with the blocks, and
// reuses whatever last has of them. last may be nil.
func (c *Catalog) loadSnapshot(t *tx, last *snapshot) *snapshot {
	p, err := c.readPlan(t.ctx, t)
	if err != nil {
		t.fail(err)
		return nil
	}
	if last == nil {
		last = &snapshot{}
	} else if p.equal(last.plan) {
		return last
	}
	next := &snapshot{plan: p}
	problems := slices.Clone(p.problems)
	for _, ref := range p.copies {
		loaded := c.loadCopy(t, ref, last.copyOf(ref))
		next.copies = append(next.copies, loaded)
		problems = append(problems, loaded.problems...)
	}
	all, renamed := t.combineAfter(last, next.copies)
	next.set, next.renamed = skills.NewSet(all, problems), renamed
	return next
}

// copyOf returns this or an earlier revision of ref's generation, or nil.
func (s *snapshot) copyOf(ref copyRef) *loadedCopy {
	for _, loaded := range s.copies {
		if loaded.generation == ref.generation {
			return loaded
		}
	}
	return nil
}
