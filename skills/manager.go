package skills

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/internal/rank"
)

// Manager merges sources into one listing. It is safe for concurrent use, and
// is itself a [Notifier]. The zero value has no sources.
type Manager struct {
	changes Signal

	mu      sync.Mutex
	sources []Source
	cancels []func()

	merging sync.Mutex
	merged  atomic.Pointer[merged]
	// index is the newest search index, whose segments the next one reuses.
	index atomic.Pointer[rank.Index[*Skill]]
}

// NewManager returns a manager of these sources. The first has precedence.
func NewManager(sources ...Source) *Manager {
	m := &Manager{}
	m.SetSources(sources...)
	return m
}

// SetSources replaces all the sources in one step, and tells the subscribers.
func (m *Manager) SetSources(sources ...Source) {
	m.mu.Lock()
	for _, cancel := range m.cancels {
		cancel()
	}
	m.sources, m.cancels = slices.Clone(sources), nil
	for _, source := range sources {
		if notifier, ok := source.(Notifier); ok {
			m.cancels = append(m.cancels, notifier.Subscribe(m.changes.Notify))
		}
	}
	m.mu.Unlock()
	m.changes.Notify()
}

// Subscribe calls changed whenever the skills may have changed, until cancel
// is called. changed must not block.
func (m *Manager) Subscribe(changed func()) (cancel func()) { return m.changes.Subscribe(changed) }

// View asks every source for its skills, and returns those that pass the
// filter. Take a new view for each query, so that reloads and revocations
// apply. A source that fails gives no skills and one problem.
func (m *Manager) View(ctx context.Context, filter Filter) *View {
	m.mu.Lock()
	sources := m.sources
	m.mu.Unlock()
	view := &View{filter: filter}
	sets := make([]*Set, len(sources))
	for i, source := range sources {
		set, err := source.Skills(ctx)
		if err != nil {
			view.failures = append(view.failures, ProblemOf(err, CodeSourceFailed, SeverityError))
			continue
		}
		sets[i] = set
	}
	view.merged = m.merge(ctx, sets)
	view.mask = sync.OnceValues(view.computeMask)
	return view
}

func (m *Manager) merge(ctx context.Context, sets []*Set) *merged {
	if last := m.merged.Load(); last != nil && slices.Equal(last.sets, sets) {
		return last
	}
	m.merging.Lock()
	defer m.merging.Unlock()
	if last := m.merged.Load(); last != nil && slices.Equal(last.sets, sets) {
		return last
	}
	// The result is shared, so one caller's cancellation must not spoil it.
	ctx = context.WithoutCancel(ctx)
	next := mergeSets(ctx, sets)
	next.index = sync.OnceValue(func() *rank.Index[*Skill] { return m.reindex(ctx, next) })
	m.merged.Store(next)
	return next
}

func (m *Manager) reindex(ctx context.Context, all *merged) *rank.Index[*Skill] {
	items := make([]*Skill, len(all.rows))
	for i := range all.rows {
		items[i] = all.rows[i].skill
	}
	index := m.index.Load().Update(items, func(s *Skill) rank.Doc {
		return rank.Doc{Name: s.Name, Description: s.Description, Tags: s.Tags, Body: s.Content.SearchText(ctx)}
	})
	m.index.Store(index)
	return index
}
