package driver

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/slicediff"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// candidates follows the skills that one ownerless spec may mean, and their namesakes.
// After a source has changed, only its new skills are looked at.
type candidates struct {
	spec skills.Spec

	mu sync.Mutex
	// names are folded. They include the name of every skill that the spec may mean.
	names map[string]bool
	// found has what the last call found in each set.
	found []foundInSet
}

type foundInSet struct {
	set       *skills.Set
	positions []int
}

func newCandidates(spec skills.Spec) *candidates {
	return &candidates{spec: spec, names: map[string]bool{text.FoldName(spec.Skill): true}}
}

// in returns the candidates of each set.
func (c *candidates) in(sets []*skills.Set) [][]*skills.Skill {
	c.mu.Lock()
	defer c.mu.Unlock()
	lists := c.update(sets)
	names := map[string]bool{text.FoldName(c.spec.Skill): true}
	for _, skill := range slices.Concat(lists...) {
		if c.mayMean(skill) {
			names[text.FoldName(skill.Name)] = true
		}
	}
	if maps.Equal(names, c.names) {
		return lists
	}
	c.names, c.found = names, nil
	return c.update(sets)
}

func (c *candidates) update(sets []*skills.Set) [][]*skills.Skill {
	if len(c.found) != len(sets) {
		c.found = make([]foundInSet, len(sets))
	}
	lists := make([][]*skills.Skill, len(sets))
	for i, set := range sets {
		last, all := c.found[i], set.All()
		isCandidate := func(position int) bool {
			return c.names[text.FoldName(all[position].Name)] || c.mayMean(all[position])
		}
		positions := slicediff.Where(slicediff.Common(last.set.All(), all), last.positions, len(all), isCandidate)
		c.found[i] = foundInSet{set, positions}
		for _, position := range positions {
			lists[i] = append(lists[i], all[position])
		}
	}
	return lists
}

// mayMean reports whether the spec could be the skill's id, or select it by its place in a repo.
func (c *candidates) mayMean(skill *skills.Skill) bool {
	prefix, endsInSpec := strings.CutSuffix(skill.ID, c.spec.Skill)
	isID := endsInSpec && (prefix == "" || strings.HasSuffix(prefix, ":"))
	return isID || skill.Path != "" && c.spec.MayName(skill)
}
