package skills

import (
	"iter"
	"slices"
	"strings"
)

// Filter narrows one [View], beyond the manager's rules. The zero value passes
// all. A skill that does not pass is indistinguishable from one that does not exist.
type Filter struct {
	// Visible, if set, reports whether the caller may see a skill. It acts as one
	// more [Rule].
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
	*mergedList
	fixed     *fixedGate
	perCaller *gate
	filter    Filter
	failures  []Problem
	// mask tells which entries are unlisted (nil for none), and how many are listed.
	mask func() (unlisted []bool, count int)
}

// allowed reports whether the caller may have entry i.
func (v *View) allowed(i int) bool { return v.passes(i) && !v.blockedByReservation(i) }

// passes reports whether entry i passes the gate and the filter.
func (v *View) passes(i int) bool {
	skill := v.entries[i].skill
	keptFromModel := v.filter.ForModel && skill.ModelHidden
	return !keptFromModel && len(v.missingTools(skill)) == 0 && v.visible(i)
}

// listed reports whether entry i is allowed, and no better copy of it is.
func (v *View) listed(i int) bool { return v.allowed(i) && v.listedAs(i) == i }

// listedAs returns the best copy of an allowed entry that the caller may have.
func (v *View) listedAs(i int) int {
	if family := v.entries[i].family(); family != nil {
		for _, offset := range family.offsets {
			if better := v.firstNamesake(i) + offset; better == i || v.allowed(better) {
				return better
			}
		}
	}
	return i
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

// computeMask starts from what the fixed rules hide. It visits every entry only
// if some rule depends on the caller.
func (v *View) computeMask() (unlisted []bool, count int) {
	unlisted, count = slices.Clone(v.fixed.hidden()), len(v.entries)
	for _, hidden := range unlisted {
		if hidden {
			count--
		}
	}
	check := func(i int) {
		if unlisted != nil && unlisted[i] || v.listed(i) {
			return
		}
		if unlisted == nil {
			unlisted = make([]bool, len(v.entries))
		}
		unlisted[i] = true
		count--
	}
	if len(v.perCaller.rules) == 0 {
		for _, i := range v.conditional {
			check(i)
		}
		for _, name := range v.fixed.from.reserved {
			for i, end := v.namesakes(name); i < end; i++ {
				check(i)
			}
		}
		return unlisted, count
	}
	for i := range v.entries {
		check(i)
	}
	return unlisted, count
}

// skillAt returns entry i as the caller sees it, given the winner of its name.
func (v *View) skillAt(i, winner int) Skill {
	e := &v.entries[i]
	skill := *e.skill
	skill.ID, skill.ShadowedBy = e.key().ID, ""
	if winner >= 0 && winner != i {
		skill.ShadowedBy = v.entries[winner].key().ID
	}
	if v.hasRules() {
		skill.Content = v.withhold(e)
	}
	return skill
}

func (v *View) skill(i int) Skill { return v.skillAt(i, v.winner(v.entries[i].key().Name)) }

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
		winner := -1
		for i := v.after(key); i < len(v.entries); i++ {
			if !v.listed(i) {
				continue
			}
			if e := &v.entries[i]; !e.hasNamesake() {
				winner = i
			} else if winner < 0 || v.entries[winner].key().Name != e.key().Name {
				winner = v.winner(e.key().Name)
			}
			if !yield(v.skillAt(i, winner)) {
				return
			}
		}
	}
}

// Unusable returns a problem for each visible flow template that is left out
// because it names a tool that the agent does not have.
func (v *View) Unusable() []Problem {
	var problems []Problem
	for _, i := range v.conditional {
		s := v.entries[i].skill
		if len(v.missingTools(s)) == 0 {
			continue
		}
		copies := v.copiesOf(i)
		if at := slices.IndexFunc(copies, v.visible); at < 0 || copies[at] != i {
			continue
		}
		problems = append(problems, Problem{
			Code: CodeInvalidFlowTemplate, Severity: SeverityWarning,
			Repo: s.Repo, Path: s.Path, Subscription: s.Subscription,
			Message: v.entries[i].key().ID + " is left out: " + v.needsTools(s),
		})
	}
	return problems
}

func (v *View) needsTools(s *Skill) string {
	return "its flow needs tools that the agent does not have: " + strings.Join(v.missingTools(s), ", ")
}

// Problems returns what the sources could not load, each blocked skill, and a warning
// for each skill that a spec selected and that loses its name. The first two are
// not filtered, and may name skills that the caller cannot see.
func (v *View) Problems() []Problem {
	problems := slices.Clone(v.failures)
	for _, set := range v.sets {
		problems = append(problems, set.Problems()...)
	}
	return slices.Concat(problems, v.fixed.blocked(), v.shadowWarnings())
}
