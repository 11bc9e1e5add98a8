package skills

import (
	"context"
	"slices"
	"sync"
)

// A Rule hides skills from callers. Give rules to [Manager.SetRules]. A hidden
// skill answers like one that does not exist, and its files are withheld from
// any skill that contains or names them. Only [View.Why] tells of it.
type Rule struct {
	// Hides returns why the caller may not have the skill, or "" if it may. ctx
	// is the one given to [Manager.View]. Hides may be called for every skill in
	// one query, and from several goroutines. It must not change the skill.
	Hides func(ctx context.Context, skill *Skill) (reason string)
	// Fixed promises that the answer depends on the skill alone. The manager then
	// remembers the answer until the skill or the rules change.
	Fixed bool
	// AllCopies hides a skill under every id if the rule hides it under one.
	// Otherwise a caller gets the best copy that it may see.
	AllCopies bool

	// isBlock makes a problem of each skill that the rule hides.
	isBlock bool
}

// VisibleRule returns a rule that hides each skill for which visible is false.
func VisibleRule(visible func(*Skill) bool) Rule {
	return Rule{Hides: func(_ context.Context, skill *Skill) string {
		if visible(skill) {
			return ""
		}
		return "it is filtered out by the harness's Visible function"
	}}
}

// managerRules is what a manager judges by. It never changes.
type managerRules struct {
	// given is the list that was split into fixed and perCaller.
	given, fixed, perCaller []Rule
	// reserved has folded names, sorted.
	reserved []string
}

var noRules managerRules

func newManagerRules(rules []Rule, reserved []string) *managerRules {
	set := &managerRules{given: rules}
	for _, rule := range rules {
		if rule.Fixed {
			set.fixed = append(set.fixed, rule)
		} else {
			set.perCaller = append(set.perCaller, rule)
		}
	}
	for _, name := range reserved {
		set.reserved = append(set.reserved, FoldName(name))
	}
	slices.Sort(set.reserved)
	return set
}

// sameAs reports whether the two were made of the very same list of rules, and of equal names.
func (s *managerRules) sameAs(other *managerRules) bool {
	return sameRules(s.given, other.given) && slices.Equal(s.reserved, other.reserved)
}

// A gate applies some rules to one listing. It is the only caller of a rule.
type gate struct {
	ctx     context.Context
	listing *mergedList
	rules   []Rule
	// byFamily remembers what the rules with AllCopies said of each *family.
	byFamily sync.Map
}

// reason returns why entry i is hidden, or "".
func (g *gate) reason(i int) string {
	if len(g.rules) == 0 {
		return ""
	}
	e := &g.listing.entries[i]
	if reason := g.judge(e.underOwnID()); reason != "" || e.family() == nil {
		return reason
	}
	reason, known := g.byFamily.Load(e.family())
	if !known {
		reason, _ = g.byFamily.LoadOrStore(e.family(), g.judgeCopies(g.listing.copiesOf(i)))
	}
	return reason.(string)
}

// judge returns the reason of the first rule that hides the skill, or "".
func (g *gate) judge(skill *Skill) string {
	for _, rule := range g.rules {
		if reason := rule.Hides(g.ctx, skill); reason != "" {
			return reason
		}
	}
	return ""
}

// judgeCopies returns why a rule hides all the copies of a skill, or "".
func (g *gate) judgeCopies(copies []int) string {
	for _, rule := range g.rules {
		if !rule.AllCopies {
			continue
		}
		for _, i := range copies {
			skill := g.listing.entries[i].underOwnID()
			if reason := rule.Hides(g.ctx, skill); reason != "" {
				return "it is the same skill as " + skill.ID + ", and " + reason
			}
		}
	}
	return ""
}

// hiddenBecause returns why the caller may not have entry i, or "".
func (v *View) hiddenBecause(i int) string {
	if reason := v.fixed.reason(i); reason != "" {
		return reason
	}
	return v.perCaller.reason(i)
}

// visible reports whether entry i passes the gate.
func (v *View) visible(i int) bool { return !v.hasRules() || v.hiddenBecause(i) == "" }

// hasRules reports whether the gate could hide anything.
func (v *View) hasRules() bool { return len(v.fixed.rules)+len(v.perCaller.rules) > 0 }
