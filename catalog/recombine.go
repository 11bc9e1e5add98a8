package catalog

import (
	"slices"
	"sort"
	"strings"

	"github.com/skilldriver/skilldriver/internal/slicediff"
	"github.com/skilldriver/skilldriver/skills"
)

// mostRecombined is the number of changed skills up to which the last combined list is edited.
const mostRecombined = 256

// combineAfter is combine for the copies of a snapshot that follows last. While every skill has
// the same name in all its subscriptions, only the skills of the changed names are combined again.
func (t *tx) combineAfter(last *snapshot, copies []*loadedCopy) (all []*skills.Skill, renamed bool) {
	var lists [][]*skills.Skill
	for _, loaded := range copies {
		if len(loaded.skills) > 0 {
			lists = append(lists, loaded.skills)
		}
	}
	sameGeneration := func(a, b *loadedCopy) bool { return a.generation == b.generation }
	if len(lists) < 2 || last.renamed || !slices.EqualFunc(last.copies, copies, sameGeneration) {
		return combine(lists)
	}
	names, ok := t.changedNames(last.copies, copies)
	if !ok {
		return combine(lists)
	}
	rest := last.set.All()
	all = make([]*skills.Skill, 0, len(rest)+len(names))
	for _, name := range names {
		namesakes := make([][]*skills.Skill, len(lists))
		for i, list := range lists {
			start, end := namesakesIn(list, name)
			namesakes[i] = list[start:end]
		}
		combined, _ := combine(namesakes)
		start, end := namesakesIn(rest, name)
		all, rest = append(append(all, rest[:start]...), combined...), rest[end:]
	}
	return append(all, rest...), false
}

// changedNames returns the folded names of the skills that came or went, sorted. It reports
// false if they are many, or if another subscription has one of them under another name.
func (t *tx) changedNames(before, after []*loadedCopy) (names []string, ok bool) {
	for i := range after {
		old, now := before[i].skills, after[i].skills
		runs := slicediff.Common(old, now)
		changed := len(old) + len(now) - 2*slicediff.Covered(runs)
		if len(names)+changed > mostRecombined {
			return nil, false
		}
		for at := range slicediff.Removed(runs, len(old)) {
			names = append(names, skills.FoldName(old[at].Name))
		}
		for at := range slicediff.Added(runs, len(now)) {
			if t.hasOtherName(now[at], after) {
				return nil, false
			}
			names = append(names, skills.FoldName(now[at].Name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

func (t *tx) hasOtherName(skill *skills.Skill, copies []*loadedCopy) bool {
	const selectKey = `SELECT sort_key FROM skills WHERE generation = ? AND id = ? AND body != 0`
	return slices.ContainsFunc(copies, func(in *loadedCopy) bool {
		var key string
		found := t.get([]any{&key}, selectKey, in.generation, strings.TrimPrefix(skill.ID, idPrefix))
		return found && !strings.HasPrefix(key, skills.FoldName(skill.Name)+"\x00")
	})
}

// namesakesIn returns the bounds of the skills with a folded name, in a list that is sorted by name.
func namesakesIn(list []*skills.Skill, name string) (start, end int) {
	start = sort.Search(len(list), func(i int) bool { return skills.FoldName(list[i].Name) >= name })
	end = sort.Search(len(list), func(i int) bool { return skills.FoldName(list[i].Name) > name })
	return start, end
}
