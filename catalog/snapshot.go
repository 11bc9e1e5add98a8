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
}

// Skills implements [skills.Source]. It returns the skills of the subscriptions
// that are held and active now, by name, with a problem for each one that is
// revoked, failing or too old. It makes no request.
func (c *Catalog) Skills(ctx context.Context) (*skills.Set, error) {
	now, err := c.current(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the catalog %s: %w", c.cfg.Path, err)
	}
	return now.set, nil
}

// current costs one small query while nothing has changed.
func (c *Catalog) current(ctx context.Context) (*snapshot, error) {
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
	if err := c.read(ctx, func(t *tx) { next = c.load(t, c.loaded.Load()) }); err != nil {
		return nil, err
	}
	c.loaded.Store(next)
	return next, nil
}

// load reads the plan again, so that it agrees with the blocks, and reuses
// whatever last has of it.
func (c *Catalog) load(t *tx, last *snapshot) *snapshot {
	p, err := c.readPlan(t.ctx, t)
	if t.fail(err); err != nil {
		return nil
	}
	if last == nil {
		last = &snapshot{}
	} else if p.equal(last.plan) {
		return last
	}
	next := &snapshot{plan: p}
	var all []*skills.Skill
	problems := slices.Clone(p.problems)
	for _, ref := range p.copies {
		loaded := c.loadCopy(t, ref, last.copyOf(ref))
		next.copies = append(next.copies, loaded)
		all = union(all, loaded.skills)
		problems = append(problems, loaded.problems...)
	}
	next.set = skills.NewSet(all, problems)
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

// union merges two lists that are in listing order. Of two skills with one id
// it keeps the one updated later, or else first's. It computes few keys of the
// longer list, since an agent's own subscription is mostly tiny.
func union(first, second []*skills.Skill) []*skills.Skill {
	long, short, shortIsFirst := first, second, false
	if len(short) > len(long) {
		long, short, shortIsFirst = second, first, true
	}
	if len(short) == 0 {
		return long
	}
	rivals := make(map[string]*skills.Skill, len(short))
	for _, skill := range short {
		rivals[skill.ID] = skill
	}
	long = slices.DeleteFunc(slices.Clone(long), func(skill *skills.Skill) bool {
		rival := rivals[skill.ID]
		if rival == nil || rival.UpdatedAt.After(skill.UpdatedAt) || shortIsFirst && rival.UpdatedAt.Equal(skill.UpdatedAt) {
			return rival != nil
		}
		delete(rivals, skill.ID)
		return false
	})
	all := make([]*skills.Skill, 0, len(long)+len(rivals))
	for _, skill := range short {
		if rivals[skill.ID] != nil {
			at, _ := slices.BinarySearchFunc(long, skill.Key(), func(s *skills.Skill, key skills.Key) int { return s.Key().Compare(key) })
			all, long = append(append(all, long[:at]...), skill), long[at:]
		}
	}
	return append(all, long...)
}
