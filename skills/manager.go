package skills

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/internal/rank"
)

// Manager merges sources into one listing, and decides who may have each skill
// and which skill wins each name. It is safe for concurrent use, and is itself a
// [Notifier]. The zero value has no sources and no rules.
type Manager struct {
	changes Signal

	mu      sync.Mutex
	sources []Source
	cancels []func()
	rules   *managerRules

	merging sync.Mutex
	merged  atomic.Pointer[mergedList]
	fixed   atomic.Pointer[fixedGate]
	joined  atomic.Pointer[joinedRules]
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
	m.replaceSources(sources)
	m.mu.Unlock()
	m.changes.Notify()
}

func (m *Manager) replaceSources(sources []Source) {
	for _, cancel := range m.cancels {
		cancel()
	}
	m.sources, m.cancels = slices.Clone(sources), nil
	for _, source := range sources {
		if notifier, ok := source.(Notifier); ok {
			m.cancels = append(m.cancels, notifier.Subscribe(m.changes.Notify))
		}
	}
}

// SetRules replaces all the rules in one step, and tells the subscribers. Every
// later view obeys them, whatever its [Filter].
func (m *Manager) SetRules(rules ...Rule) {
	m.mu.Lock()
	m.rules = newManagerRules(slices.Clone(rules), m.currentRules().reserved)
	m.mu.Unlock()
	m.changes.Notify()
}

// HasRules reports whether the manager, or one of its sources, has any [Rule].
func (m *Manager) HasRules() bool {
	m.mu.Lock()
	sources, rules := m.sources, m.currentRules()
	m.mu.Unlock()
	return len(m.withRulesOf(sources, rules).given) > 0
}

// currentRules needs m.mu.
func (m *Manager) currentRules() *managerRules { return cmp.Or(m.rules, &noRules) }

// ManagerConfig is all that a [Manager] goes by.
type ManagerConfig struct {
	// Sources are in order of precedence.
	Sources []Source
	// Rules must not be changed afterwards; pass a new slice instead.
	Rules []Rule
	// Reserved are names that may mean only a skill with [PriorityRequired]. While
	// a caller has no such skill, the other skills of that name are withheld.
	Reserved []string
}

// Configure replaces the sources, rules and reserved names in one step, so that
// no query sees new sources behind old rules. It tells the subscribers only of a
// difference: other sources or names, fixed rules that hide other skills, or
// another number of rules that are not fixed.
func (m *Manager) Configure(cfg ManagerConfig) {
	rules := newManagerRules(cfg.Rules, cfg.Reserved)
	m.mu.Lock()
	before := m.currentRules()
	newSources, newRules := !slices.EqualFunc(m.sources, cfg.Sources, identical), !rules.sameAs(before)
	if newSources {
		m.replaceSources(cfg.Sources)
	}
	if newRules {
		m.rules = rules
	}
	m.mu.Unlock()
	if newSources || newRules && m.judgeDifferently(before, rules) {
		m.changes.Notify()
	}
}

func (m *Manager) judgeDifferently(before, after *managerRules) bool {
	listing := m.merged.Load()
	sameButFixed := len(before.perCaller) == len(after.perCaller) && slices.Equal(before.reserved, after.reserved)
	if listing == nil || !sameButFixed {
		return true
	}
	wereHidden := m.fixedGate(listing, before).hidden()
	return !slices.Equal(wereHidden, m.fixedGate(listing, after).hidden())
}

// Subscribe calls changed whenever the skills may have changed, until cancel
// is called. changed must not block.
func (m *Manager) Subscribe(changed func()) (cancel func()) { return m.changes.Subscribe(changed) }

// View asks every source for its skills, and returns those that pass the rules
// and the filter. Take a new view for each query, so that reloads and
// revocations apply. A source that fails gives no skills and one problem.
func (m *Manager) View(ctx context.Context, filter Filter) *View {
	m.mu.Lock()
	sources, rules := m.sources, m.currentRules()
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
	rules = m.withRulesOf(sources, rules)
	view.mergedList = m.merge(ctx, sets)
	view.fixed = m.fixedGate(view.mergedList, rules)
	view.perCaller = &gate{ctx: ctx, listing: view.mergedList, rules: rules.perCaller}
	if filter.Visible != nil {
		view.perCaller.rules = append(slices.Clip(rules.perCaller), VisibleRule(filter.Visible))
	}
	view.mask = sync.OnceValues(view.computeMask)
	return view
}

// fixedGate returns the last gate if that is for this listing and these rules.
func (m *Manager) fixedGate(listing *mergedList, rules *managerRules) *fixedGate {
	last := m.fixed.Load()
	if last == nil || last.listing != listing || last.from != rules {
		last = newFixedGate(listing, rules, last)
		m.fixed.Store(last)
	}
	return last
}

// merge returns the last listing if that was made of these sets.
func (m *Manager) merge(ctx context.Context, sets []*Set) *mergedList {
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
	next := mergeSets(ctx, m.merged.Load(), sets)
	next.index = sync.OnceValue(func() searchIndex { return m.reindex(ctx, next) })
	m.merged.Store(next)
	return next
}
