package skills

import "slices"

// RuleSource is a [Source] that also hides skills of every other source, as a catalog does with its
// registry's blocks. Its rules come after the manager's own.
type RuleSource interface {
	// Rules is called on every query, after Skills. It returns the same slice while nothing has changed.
	Rules() []Rule
}

// joinedRules is a manager's own rules, with those of its sources.
type joinedRules struct {
	own       *managerRules
	ofSources [][]Rule
	all       *managerRules
}

// withRulesOf returns the same value while no rule has changed, so that the fixed gate is kept.
func (m *Manager) withRulesOf(sources []Source, own *managerRules) *managerRules {
	var ofSources [][]Rule
	for _, source := range sources {
		if ruler, ok := source.(RuleSource); ok {
			if rules := ruler.Rules(); len(rules) > 0 {
				ofSources = append(ofSources, rules)
			}
		}
	}
	if ofSources == nil {
		return own
	}
	last := m.joined.Load()
	if last != nil && last.own == own && slices.EqualFunc(last.ofSources, ofSources, sameRules) {
		return last.all
	}
	all := newManagerRules(slices.Concat(own.given, slices.Concat(ofSources...)), own.reserved)
	m.joined.Store(&joinedRules{own, ofSources, all})
	return all
}

// sameRules reports whether the two are the very same list. Functions cannot be compared.
func sameRules(a, b []Rule) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
