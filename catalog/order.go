package catalog

import (
	"encoding/binary"
	"slices"
	"sort"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// sortKey orders the skills of one subscription bytewise: by folded name, then by
// precedence, then by id. Keys are stored, so those of precedence 0 must not change.
func sortKey(s *skills.Skill, precedence uint64) string {
	key := s.Key()
	// A folded name has no NUL, and the byte 0xFF sorts after the prefix of every id.
	if precedence == 0 {
		return key.Name + "\x00" + key.ID
	}
	return key.Name + "\x00\xff" + string(binary.BigEndian.AppendUint64(nil, precedence)) + key.ID
}

// combine makes one list of the subscriptions' lists, which are sorted by name and given in
// order of precedence. It also reports whether that gave any skill another name.
func combine(lists [][]*skills.Skill) (all []*skills.Skill, anyRenamed bool) {
	if len(lists) == 0 {
		return nil, false
	}
	newest := newestOfShared(lists)
	for _, list := range lists {
		list, renamed := inNewestForm(list, newest)
		all, anyRenamed = mergeByName(all, list), anyRenamed || renamed
	}
	return all, anyRenamed
}

// newestOfShared returns, by id, the most recently updated form of each skill that several lists
// have. It indexes all lists but the longest, since an agent's own subscription is mostly tiny.
func newestOfShared(lists [][]*skills.Skill) (newest map[string]*skills.Skill) {
	longest := 0
	for i, list := range lists {
		if len(list) > len(lists[longest]) {
			longest = i
		}
	}
	others := slices.Concat(slices.Delete(slices.Clone(lists), longest, longest+1)...)
	if len(others) == 0 {
		return nil
	}
	occurrences := make(map[string]int, len(others))
	for _, skill := range others {
		occurrences[skill.ID]++
	}
	anyShared := len(occurrences) < len(others)
	for _, skill := range lists[longest] {
		if occurrences[skill.ID] > 0 {
			occurrences[skill.ID]++
			anyShared = true
		}
	}
	if !anyShared {
		return nil
	}
	newest = map[string]*skills.Skill{}
	for _, skill := range slices.Concat(lists...) {
		best := newest[skill.ID]
		if occurrences[skill.ID] > 1 && (best == nil || skill.UpdatedAt.After(best.UpdatedAt)) {
			newest[skill.ID] = skill
		}
	}
	return newest
}

// inNewestForm returns one subscription's list with each outdated skill replaced by its newest form.
func inNewestForm(list []*skills.Skill, newest map[string]*skills.Skill) (_ []*skills.Skill, renamed bool) {
	if len(newest) == 0 {
		return list, false
	}
	list = slices.Clone(list)
	for i, skill := range list {
		best := newest[skill.ID]
		if best == nil || isSameForm(skill, best) {
			continue
		}
		replacement := *best
		replacement.Subscription = skill.Subscription
		list[i] = &replacement
		renamed = renamed || compareNames(best, skill) != 0
	}
	if renamed {
		slices.SortStableFunc(list, compareNames)
	}
	return list, renamed
}

func isSameForm(a, b *skills.Skill) bool {
	return a.UpdatedAt.Equal(b.UpdatedAt) && a.Name == b.Name && a.Description == b.Description
}

func compareNames(a, b *skills.Skill) int {
	return strings.Compare(skills.FoldName(a.Name), skills.FoldName(b.Name))
}

// mergeByName merges two lists that are sorted by name. Of namesakes, those of first come first.
// It moves whole runs at a time, so it folds few names when one list is much shorter.
func mergeByName(first, second []*skills.Skill) []*skills.Skill {
	if len(first) == 0 {
		return second
	}
	if len(second) == 0 {
		return first
	}
	merged := make([]*skills.Skill, 0, len(first)+len(second))
	for len(first) > 0 && len(second) > 0 {
		if compareNames(first[0], second[0]) <= 0 {
			run := sort.Search(len(first), func(i int) bool { return compareNames(first[i], second[0]) > 0 })
			merged, first = append(merged, first[:run]...), first[run:]
		} else {
			run := sort.Search(len(second), func(i int) bool { return compareNames(second[i], first[0]) >= 0 })
			merged, second = append(merged, second[:run]...), second[run:]
		}
	}
	return append(append(merged, first...), second...)
}
