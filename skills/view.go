package skills

import (
	"context"
	"iter"
	"slices"
	"strings"
)

// Filter decides which skills a [View] has. The zero value passes all. A
// skill that does not pass is indistinguishable from one that does not exist.
type Filter struct {
	// Visible, if set, reports whether the caller may see a skill.
	Visible func(*Skill) bool
	// ForModel leaves out skills with disable-model-invocation.
	ForModel bool
	// HasTool, if set, leaves out flow templates that name a tool for which it
	// is false.
	HasTool func(name string) bool
}

// View is the skills that one caller may use at one moment. It never changes,
// and is safe for concurrent use.
type View struct {
	*merged
	filter   Filter
	failures []Problem
	// mask tells which rows are hidden (nil for none), and how many are not.
	mask func() ([]bool, int)
}

// passes reports whether row i is listed.
func (v *View) passes(i int) bool { return v.allowed(i) && v.listedAs(i) == i }

// listedAs returns the row under which the skill of an allowed row is listed.
func (v *View) listedAs(i int) int {
	original := v.rows[i].original
	if original == nil {
		return i
	}
	start, end := v.namesakes(v.rows[i].key.Name)
	return v.best(start, end, func(j int) bool { return j == i || v.rows[j].family() == original && v.allowed(j) })
}

// allowed applies the filter.
func (v *View) allowed(i int) bool {
	s := v.rows[i].skill
	if v.filter.ForModel && s.ModelHidden || len(v.missingTools(s)) > 0 {
		return false
	}
	return v.visible(i)
}

func (v *View) visible(i int) bool {
	if v.filter.Visible == nil {
		return true
	}
	r := &v.rows[i]
	if r.skill.ID == r.key.ID {
		return v.filter.Visible(r.skill)
	}
	renamed := *r.skill
	renamed.ID = r.key.ID
	return v.filter.Visible(&renamed)
}

func (v *View) missingTools(s *Skill) []string {
	var missing []string
	for _, tool := range s.Tools {
		if v.filter.HasTool != nil && !v.filter.HasTool(tool) {
			missing = append(missing, tool)
		}
	}
	return missing
}

func (v *View) computeMask() (hidden []bool, count int) {
	count = len(v.rows)
	check := func(i int) {
		if !v.passes(i) {
			if hidden == nil {
				hidden = make([]bool, len(v.rows))
			}
			hidden[i] = true
			count--
		}
	}
	if v.filter.Visible == nil {
		for _, i := range v.restricted {
			check(i)
		}
	} else {
		for i := range v.rows {
			check(i)
		}
	}
	return hidden, count
}

// winner returns the row that a folded name means to this caller, or -1.
func (v *View) winner(name string) int {
	start, end := v.namesakes(name)
	return v.best(start, end, v.allowed)
}

// skillAt returns row i as the caller sees it, given the winner of its name.
func (v *View) skillAt(i, winner int) Skill {
	skill := *v.rows[i].skill
	skill.ID = v.rows[i].key.ID
	if winner >= 0 && winner != i {
		skill.ShadowedBy = v.rows[winner].key.ID
	}
	return skill
}

func (v *View) skill(i int) Skill { return v.skillAt(i, v.winner(v.rows[i].key.Name)) }

// Len returns the number of skills.
func (v *View) Len() int {
	_, count := v.mask()
	return count
}

// All yields every skill, ordered by [Key].
func (v *View) All() iter.Seq[Skill] { return v.After(Key{}) }

// After yields the skills that come after key, which need not exist.
func (v *View) After(key Key) iter.Seq[Skill] {
	return func(yield func(Skill) bool) {
		start, exact := v.position(key)
		if exact {
			start++
		}
		winner := -1
		for i := start; i < len(v.rows); i++ {
			if !v.passes(i) {
				continue
			}
			if name := v.rows[i].key.Name; winner < 0 || v.rows[winner].key.Name != name {
				if winner = i; v.hasNamesake(i) {
					winner = v.winner(name)
				}
			}
			if !yield(v.skillAt(i, winner)) {
				return
			}
		}
	}
}

func (v *View) hasNamesake(i int) bool {
	name := v.rows[i].key.Name
	return i > 0 && v.rows[i-1].key.Name == name || i+1 < len(v.rows) && v.rows[i+1].key.Name == name
}

// Search returns up to limit skills, best first, and the number that match.
// The first search of a manager builds its index.
func (v *View) Search(_ context.Context, query string, limit int) ([]Skill, int) {
	var keep func(int) bool
	if hidden, _ := v.mask(); hidden != nil {
		keep = func(i int) bool { return !hidden[i] }
	}
	positions, total := v.index().Search(query, limit, keep)
	// A query that is a name gets first the skill that the name means.
	if winner := v.winner(FoldName(strings.TrimSpace(query))); winner >= 0 && len(positions) > 0 {
		others := slices.DeleteFunc(slices.Clone(positions), func(i int) bool { return i == winner })
		positions = append([]int{winner}, others...)[:len(positions)]
	}
	found := make([]Skill, len(positions))
	for n, i := range positions {
		found[n] = v.skill(i)
	}
	return found, total
}

// Unusable returns a problem for each visible flow template that is left out
// because it names a tool that the agent does not have.
func (v *View) Unusable() []Problem {
	var problems []Problem
	for _, i := range v.restricted {
		if s := v.rows[i].skill; len(v.missingTools(s)) > 0 && v.rows[i].original == nil && v.visible(i) {
			problems = append(problems, Problem{
				Code: CodeInvalidFlowTemplate, Severity: SeverityWarning, Repo: s.Repo, Path: s.Path, Subscription: s.Subscription,
				Message: v.rows[i].key.ID + " is left out: " + v.needsTools(s),
			})
		}
	}
	return problems
}

func (v *View) needsTools(s *Skill) string {
	return "its flow needs tools that the agent does not have: " + strings.Join(v.missingTools(s), ", ")
}

// Problems returns what the sources could not load. They are not filtered, and
// may name skills that the caller cannot see.
func (v *View) Problems() []Problem {
	problems := slices.Clone(v.failures)
	for _, set := range v.sets {
		problems = append(problems, set.Problems()...)
	}
	return problems
}
