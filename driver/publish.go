package driver

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/skilldriver/skilldriver/skills"
)

// published is what the manager was last given.
type published struct {
	layers   []layer
	marks    marks
	sources  []skills.Source // the layers, with the marks on
	problems *skills.Set
}

// current returns the state that is being served.
func (r *Run) current() *state {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state
}

// update makes a change under r.mu, and serves the result. What has not changed
// keeps its identity, so that the manager tells its subscribers of real changes
// only: an MCP client answers each by listing everything again.
func (r *Run) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	s, last := r.state, &r.published

	layers, marks := s.layers(), s.marks()
	if !slices.Equal(layers, last.layers) || !maps.Equal(marks, last.marks) {
		last.layers, last.marks, last.sources = layers, marks, nil
		for _, layer := range layers {
			layer.selectedOnly = layer.selectedOnly || s.SkipLoading
			last.sources = append(last.sources, &markedSource{layer: layer, marks: marks})
		}
	}
	problems := slices.Concat(s.problems(), r.requiredProblems, r.exportProblems)
	if !slices.Equal(problems, last.problems.Problems()) {
		last.problems = skills.NewSet(nil, problems)
	}
	r.manager.Configure(skills.ManagerConfig{
		Sources:  append(slices.Clip(last.sources), last.problems),
		Rules:    s.gate,
		Reserved: r.reservedNames(),
	})
}

// reconcile looks for the local specs again, serves the result in one step, and
// checks the required specs. It serves next, or the current state if that is nil.
func (r *Run) reconcile(ctx context.Context, next *state) []match {
	r.reconciling.Lock()
	defer r.reconciling.Unlock()
	s := r.withMatches(ctx, cmp.Or(next, r.current()))
	if ctx.Err() != nil {
		return nil
	}
	r.update(func() { r.state = s })
	return r.checkRequired(ctx, s)
}

// catchUp reconciles for the sake of Config.Sources, which need not tell of their changes.
func (r *Run) catchUp() {
	if !r.started.Load() {
		return
	}
	if s := r.current(); len(s.externals) > 0 && len(s.localSpecs) > 0 {
		r.reconcile(r.life, nil)
	}
}
