package skills

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

// A mergedList is the immutable listing of some sets, before any rule or filter.
type mergedList struct {
	sets []*Set
	// entries are ordered by key. Those with equal keys are copies of one skill,
	// in order of precedence.
	entries []mergedEntry
	// conditional has the entries that may go unlisted although no rule hides them.
	conditional []int
	// selected has the entries that a spec asked for.
	selected []int

	byID  func() map[string]int
	index func() searchIndex
}

// A mergedEntry is one skill of one set.
type mergedEntry struct {
	skill *Skill
	// key has the skill's own id, unless a different skill has taken that.
	key Key
	// position counts through all the sets, in their order.
	position, set int32
	// family is nil unless the same skill was reached more than once.
	family      *family
	hasNamesake bool
}

// A family is the copies of one skill. A caller gets the best that it may see.
type family struct {
	entries []int // in order of precedence
}

// underOwnID returns the skill with the id that it has in the listing.
func (e *mergedEntry) underOwnID() *Skill {
	if e.skill.ID == e.key.ID {
		return e.skill
	}
	renamed := *e.skill
	renamed.ID = e.key.ID
	return &renamed
}

func mergeSets(ctx context.Context, sets []*Set) *mergedList {
	entries := entriesOf(sets)
	var groups [][]mergedEntry // of namesakes
	var offsets []int
	for start, end := 0, 0; start < len(entries); start = end {
		for end < len(entries) && entries[end].key.Name == entries[start].key.Name {
			end++
		}
		if end-start > 1 {
			groups, offsets = append(groups, entries[start:end]), append(offsets, start)
		}
	}
	joinTwins(ctx, groups)
	takenIDs := map[string]bool{}
	for i, group := range groups {
		arrangeNamesakes(group, offsets[i], takenIDs)
	}
	m := &mergedList{sets: sets, entries: entries}
	for i := range entries {
		skill := entries[i].skill
		if skill.ModelHidden || len(skill.Tools) > 0 || entries[i].family != nil {
			m.conditional = append(m.conditional, i)
		}
		if skill.wasSelected() {
			m.selected = append(m.selected, i)
		}
	}
	m.byID = sync.OnceValue(m.mapIDs)
	return m
}

// entriesOf returns an entry for each skill, ordered by name and then by precedence.
func entriesOf(sets []*Set) []mergedEntry {
	total := 0
	for _, set := range sets {
		total += len(set.All())
	}
	entries := make([]mergedEntry, 0, total)
	for i, set := range sets {
		for _, skill := range set.All() {
			position := int32(len(entries))
			entries = append(entries, mergedEntry{skill: skill, key: skill.Key(), position: position, set: int32(i)})
		}
	}
	slices.SortFunc(entries, func(a, b mergedEntry) int {
		if c := strings.Compare(a.key.Name, b.key.Name); c != 0 {
			return c
		}
		return a.compare(&b)
	})
	return entries
}

// arrangeNamesakes takes the entries of one name, in order of precedence. It
// lists the copies in each family, gives different skills different
// ids, and orders the group by id. The group starts at offset in the listing.
func arrangeNamesakes(group []mergedEntry, offset int, takenIDs map[string]bool) {
	type copyID struct {
		family *family
		id     string
	}
	listedID := map[copyID]string{}
	for i := range group {
		e := &group[i]
		e.hasNamesake = true
		same := copyID{e.family, e.skill.ID}
		if e.family == nil || listedID[same] == "" {
			listedID[same] = freeID(e, takenIDs)
		}
		e.key.ID = listedID[same]
		takenIDs[e.key.ID] = true
	}

	slices.SortStableFunc(group, func(a, b mergedEntry) int { return a.key.Compare(b.key) })
	var copies []int
	for i := range group {
		if group[i].family != nil {
			copies = append(copies, i)
		}
	}
	slices.SortFunc(copies, func(a, b int) int { return group[a].compare(&group[b]) })
	for _, i := range copies {
		group[i].family.entries = append(group[i].family.entries, offset+i)
	}
}

// freeID returns the entry's id or, if a namesake has that, one that names the
// skill by its path.
func freeID(e *mergedEntry, taken map[string]bool) string {
	id, file := e.key.ID, e.skill.Path
	prefix, endsInName := strings.CutSuffix(id, e.key.Name)
	if taken[id] && endsInName && file != "" {
		id = prefix + file
		// A directory at the top would read as a name, so SKILL.md stays there.
		if strings.Count(file, "/") > 1 {
			id = prefix + path.Dir(file)
		}
	}
	for base, n := id, 2; taken[id]; n++ {
		id = fmt.Sprintf("%s~%d", base, n)
	}
	return id
}

// mapIDs maps each id to its first entry.
func (m *mergedList) mapIDs() map[string]int {
	ids := make(map[string]int, len(m.entries))
	for i := len(m.entries) - 1; i >= 0; i-- {
		ids[m.entries[i].key.ID] = i
	}
	return ids
}

// search returns the first entry at or after key, and whether it has that key.
func (m *mergedList) search(key Key) (int, bool) {
	return slices.BinarySearchFunc(m.entries, key, func(e mergedEntry, key Key) int { return e.key.Compare(key) })
}

// after returns the first entry whose key comes after key.
func (m *mergedList) after(key Key) int {
	i, _ := m.search(Key{Name: key.Name, ID: key.ID + "\x00"})
	return i
}

// namesakes returns the bounds of the entries with this folded name.
func (m *mergedList) namesakes(name string) (start, end int) {
	start, _ = m.search(Key{Name: name})
	end, _ = m.search(Key{Name: name + "\x00"})
	return start, end
}

// copiesOf returns the entries that hold the same skill as entry i, which is
// among them, in order of precedence.
func (m *mergedList) copiesOf(i int) []int {
	if family := m.entries[i].family; family != nil {
		return family.entries
	}
	return []int{i}
}
