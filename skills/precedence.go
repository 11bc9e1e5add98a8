package skills

import (
	"cmp"
	"fmt"
	"slices"
)

// Priority tells how firmly a skill was asked for. Of skills that share a name,
// the one with the highest priority wins it; then the one from the earliest
// source; then the one that comes first in its [Set].
type Priority int8

// The priorities, lowest first.
const (
	// PriorityFound is for a skill that a scan, a subscription or a * brought.
	PriorityFound Priority = iota
	// PriorityNamed is for a skill that a spec names by its name or path.
	PriorityNamed
	// PriorityRequired is for a skill without which the start fails.
	PriorityRequired
)

// compare is the one comparison for who wins a name. The winner sorts first.
func (e *mergedEntry) compare(other *mergedEntry) int {
	return cmp.Or(
		cmp.Compare(other.skill.Priority, e.skill.Priority),
		cmp.Compare(e.set, other.set),
		cmp.Compare(e.position, other.position))
}

// best returns the entry with the highest precedence among those from start to
// end that are ok, or -1.
func (m *mergedList) best(start, end int, ok func(int) bool) int {
	best := -1
	for i := start; i < end; i++ {
		if (best < 0 || m.entries[i].compare(&m.entries[best]) < 0) && ok(i) {
			best = i
		}
	}
	return best
}

// winner returns the entry that a folded name means to this caller, or -1.
func (v *View) winner(name string) int {
	start, end := v.namesakes(name)
	return v.best(start, end, v.allowed)
}

// blockedByReservation reports whether entry i is withheld because its name is
// reserved for a required skill that this caller lacks.
func (v *View) blockedByReservation(i int) bool {
	if len(v.fixed.from.reserved) == 0 {
		return false
	}
	e := &v.entries[i]
	_, reserved := slices.BinarySearch(v.fixed.from.reserved, e.key().Name)
	if !reserved || e.skill.Priority == PriorityRequired {
		return false
	}
	start, end := v.namesakes(e.key().Name)
	for j := start; j < end; j++ {
		if v.entries[j].skill.Priority == PriorityRequired && v.passes(j) {
			return false
		}
	}
	return true
}

// ByPrecedence returns every skill, in the order in which they would win a name.
func (v *View) ByPrecedence() []Skill {
	var listed []int
	for i := range v.entries {
		if v.listed(i) {
			listed = append(listed, i)
		}
	}
	slices.SortFunc(listed, func(a, b int) int { return v.entries[a].compare(&v.entries[b]) })
	sorted := make([]Skill, len(listed))
	winners := make(map[string]int, len(listed))
	for n, i := range listed {
		name := v.entries[i].key().Name
		if _, taken := winners[name]; !taken {
			winners[name] = i
		}
		sorted[n] = v.skillAt(i, winners[name])
	}
	return sorted
}

// wasSelected reports whether a spec asked for the skill.
func (s *Skill) wasSelected() bool { return s.Spec != "" || s.Priority > PriorityFound }

// selections calls visit for each entry that a spec selected and the caller may
// have, with the winner of its name. The entries come in listing order.
func (v *View) selections(visit func(i, winner int)) {
	winner := -1
	for _, i := range v.selected {
		if !v.allowed(i) {
			continue
		}
		if name := v.entries[i].key().Name; winner < 0 || v.entries[winner].key().Name != name {
			winner = v.winner(name)
		}
		// The winner is missing only if a rule has changed its mind meanwhile.
		if winner >= 0 {
			visit(i, winner)
		}
	}
}

// Selected returns, for each name that a spec selected, the skill that wins
// that name. They are ordered by [Key].
func (v *View) Selected() []Skill {
	var winners []Skill
	last := -1
	v.selections(func(_, winner int) {
		if winner != last {
			winners = append(winners, v.skillAt(winner, winner))
		}
		last = winner
	})
	return winners
}

// shadowWarnings returns a warning for each selected skill that loses its name.
// A spec such as acme/kit:* that selects the winner too has got that name, and
// has no warning.
func (v *View) shadowWarnings() []Problem {
	var warnings []Problem
	warned := map[int]bool{}
	v.selections(func(i, winner int) {
		loser, listed := v.entries[i].skill, v.listedAs(i)
		if listed == winner || warned[listed] || v.selectedBy(winner, loser.Spec) {
			return
		}
		warned[listed] = true
		id := v.entries[listed].key().ID
		warnings = append(warnings, Problem{
			Code: CodeShadowed, Severity: SeverityWarning, Spec: loser.Spec, Repo: loser.Repo, Path: loser.Path,
			Message: fmt.Sprintf("the name %q means %s, which takes precedence over %s; load that one by its id%s",
				loser.Name, v.entries[winner].key().ID, id, adviceToWin(loser)),
		})
	})
	return warnings
}

// selectedBy reports whether the spec selected any copy of entry i's skill.
func (m *mergedList) selectedBy(i int, spec string) bool {
	return spec != "" && slices.ContainsFunc(m.copiesOf(i), func(j int) bool { return m.entries[j].skill.Spec == spec })
}

func adviceToWin(loser *Skill) string {
	switch loser.Priority {
	case PriorityFound:
		return ", or name it in a spec"
	case PriorityNamed:
		return ", or require it"
	default:
		return ""
	}
}
