package harness

import (
	"context"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/skills"
)

// followInterval bounds how long a change goes unnoticed that no source
// announces, such as a revocation by another process.
const followInterval = time.Second

// Follow updates the publication with the skills of the manager that pass the
// filter, until ctx ends. If changed is not nil, it is called after each update
// in which the skills or the problems are not as before.
func (p *Publication) Follow(ctx context.Context, manager *skills.Manager, filter skills.Filter, changed func([]skills.Skill, []skills.Problem)) {
	wake := make(chan struct{}, 1)
	defer manager.Subscribe(func() {
		select {
		case wake <- struct{}{}:
		default:
		}
	})()
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()

	p.mu.Lock()
	lastList, lastProblems := p.list, p.problems
	p.mu.Unlock()
	for {
		list := slices.Collect(manager.View(ctx, filter).All())
		problems := p.Update(ctx, list)
		if ctx.Err() != nil {
			return
		}
		if changed != nil && (!slices.EqualFunc(list, lastList, unchanged) || !slices.Equal(problems, lastProblems)) {
			changed(list, problems)
		}
		lastList, lastProblems = list, problems
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-ticker.C:
		}
	}
}
