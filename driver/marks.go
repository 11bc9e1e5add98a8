package driver

import (
	"context"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/internal/slicediff"
	"github.com/skilldriver/skilldriver/skills"
)

// mark says which spec selected a skill, and how strongly. That and the order of
// the sources is all that the driver says about names: the manager decides.
type mark struct {
	spec     skills.Spec
	priority skills.Priority
}

// skillKey identifies a skill within a run, also across edits and rescans.
type skillKey struct {
	source   skills.SourceKind
	id, path string
}

func keyOf(skill *skills.Skill) skillKey { return skillKey{skill.Source, skill.ID, skill.Path} }

type marks map[skillKey]mark

// marks marks what the specs select. A skill that several select gets their
// highest priority, and the first spec that names it.
func (s *state) marks() marks {
	all := marks{}
	for _, m := range s.allMatches() {
		priority := s.priorityOf(m.spec)
		for _, skill := range m.skills {
			next, marked := all[keyOf(skill)]
			if !marked || next.spec.IsAll() && !m.spec.IsAll() && !isBareName(m.spec) {
				next.spec = m.spec
			}
			next.priority = max(next.priority, priority)
			all[keyOf(skill)] = next
		}
	}
	return all
}

func (s *settings) priorityOf(spec skills.Spec) skills.Priority {
	switch {
	case s.isRequired(spec):
		return skills.PriorityRequired
	case spec.IsAll():
		return skills.PriorityFound
	}
	return skills.PriorityNamed
}

// on returns the skill with the mark on it. A skill in a set must not change, so
// this is a copy, unless the skill has the mark already.
func (m mark) on(skill *skills.Skill) *skills.Skill {
	spec := m.spec.String()
	if skill.Spec == spec && skill.Priority == m.priority {
		return skill
	}
	marked := *skill
	marked.Spec, marked.Priority = spec, m.priority
	return &marked
}

// layer is a source in the run's order of precedence.
type layer struct {
	source skills.Source
	// selectedOnly leaves out the skills that no spec selects.
	selectedOnly bool
	// quiet leaves out the source's problems.
	quiet bool
}

// markedSource serves a layer with the marks on its skills.
type markedSource struct {
	layer
	marks marks

	mu sync.Mutex
	// marked was made from unmarked, of which selected have a mark.
	unmarked, marked *skills.Set
	selected         []markedSkill
}

// markedSkill is a skill with its mark on, and its position in its set.
type markedSkill struct {
	position int
	skill    *skills.Skill
}

func (m *markedSource) Skills(ctx context.Context) (*skills.Set, error) {
	set, err := m.source.Skills(ctx)
	if err != nil || len(m.marks) == 0 && !m.selectedOnly {
		return set, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if set != m.unmarked {
		m.unmarked, m.marked = set, m.mark(set)
	}
	return m.marked, nil
}

// mark looks only at the skills that the set before did not have.
func (m *markedSource) mark(set *skills.Set) *skills.Set {
	all := set.All()
	common := slicediff.Common(m.unmarked.All(), all)
	var selected []markedSkill
	for _, s := range m.selected {
		if s.position = slicediff.Moved(common, s.position); s.position != slicediff.Gone {
			selected = append(selected, s)
		}
	}
	for position := range slicediff.Added(common, len(all)) {
		if mark, isSelected := m.marks[keyOf(all[position])]; isSelected {
			selected = append(selected, markedSkill{position, mark.on(all[position])})
		}
	}
	slices.SortFunc(selected, func(a, b markedSkill) int { return a.position - b.position })
	m.selected = selected

	switch {
	case m.quiet:
		return skills.NewSet(m.withMarks(all), nil)
	case len(selected) == 0 && !m.selectedOnly:
		return set // which the manager may have merged already
	}
	return skills.NewSet(m.withMarks(all), set.Problems())
}

func (m *markedSource) withMarks(all []*skills.Skill) (list []*skills.Skill) {
	if m.selectedOnly {
		for _, s := range m.selected {
			list = append(list, s.skill)
		}
		return list
	}
	list = slices.Clone(all)
	for _, s := range m.selected {
		list[s.position] = s.skill
	}
	return list
}

func (m *markedSource) Subscribe(changed func()) (cancel func()) { return subscribe(m.source, changed) }

// subscribe does nothing for a source that cannot tell of its changes.
func subscribe(source skills.Source, changed func()) (cancel func()) {
	if notifier, ok := source.(skills.Notifier); ok {
		return notifier.Subscribe(changed)
	}
	return func() {}
}
