package harness

import (
	"context"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/internal/wakeup"
	"github.com/skilldriver/skilldriver/skills"
)

// followInterval bounds how long a change goes unnoticed that no source
// announces, such as a revocation by another process.
const followInterval = time.Second

// Follow updates the publication with the skills of the manager that pass the
// filter, until ctx ends. If changed is not nil, it is called after each update
// in which the skills or the problems are not as before.
func (p *Publication) Follow(
	ctx context.Context, manager *skills.Manager, filter skills.Filter, changed func([]skills.Skill, []skills.Problem),
) {
	wake := wakeup.New()
	defer manager.Subscribe(wake.Send)()
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()

	lastList, lastProblems := p.current()
	for {
		list := slices.Collect(manager.View(ctx, filter).All())
		problems := p.Update(ctx, list)
		if ctx.Err() != nil {
			return
		}
		asBefore := slices.EqualFunc(lastList, list, unchanged) && slices.Equal(problems, lastProblems)
		if changed != nil && !asBefore {
			changed(list, problems)
		}
		lastList, lastProblems = p.current()
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-ticker.C:
		}
	}
}

func (p *Publication) current() ([]skills.Skill, []skills.Problem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.list, p.problems
}
