package skills

import (
	"context"
	"maps"
	"slices"

	"github.com/skilldriver/skilldriver/internal/slicediff"
)

// mergeSets returns the listing of sets. Only the names that they have changed
// since last, which may be nil, are arranged; the other entries are copied.
func mergeSets(ctx context.Context, last *mergedList, sets []*Set) *mergedList {
	if last == nil {
		last = &mergedList{}
	}
	if len(last.sets) == len(sets) && !last.idsCross {
		if next := newListUpdate(last, sets).apply(ctx); next != nil {
			return next
		}
	}
	empty := &mergedList{sets: make([]*Set, len(sets)), revision: last.revision}
	return newListUpdate(empty, sets).apply(ctx)
}

// A listUpdate makes a listing from the last one, which has as many sets.
type listUpdate struct {
	last *mergedList
	sets []*Set
	// common has, for each set, the skills that its earlier state had too.
	common [][]slicediff.Run
	// fresh has the new entries for the names that have changed.
	fresh []mergedEntry
	// replaced maps the first entry of each such name in last to the end of its entries.
	replaced map[int]int
}

func newListUpdate(last *mergedList, sets []*Set) *listUpdate {
	u := &listUpdate{last: last, sets: sets, replaced: map[int]int{}}
	for i, set := range sets {
		u.common = append(u.common, slicediff.Common(last.sets[i].All(), set.All()))
	}
	for i, set := range sets {
		before, now := last.sets[i].All(), set.All()
		for _, position := range slicediff.Removed(u.common[i], len(before)) {
			u.replace(FoldName(before[position].Name))
		}
		added := slicediff.Added(u.common[i], len(now))
		u.fresh = slices.Grow(u.fresh, len(added))
		for _, position := range added {
			e := newEntry(now[position], i, position)
			u.fresh = append(u.fresh, e)
			u.replace(e.key().Name)
		}
	}
	// A rescan may have been for a supporting file, which makes or parts twins and leaves the skill as it is.
	for i := range last.entries {
		if e := &last.entries[i]; e.hasNamesake() && last.sets[e.set] != sets[e.set] && e.skill.Dir != "" {
			u.replace(e.key().Name)
		}
	}
	return u
}

// replace drops the entries of a name, and makes fresh ones for those of its skills that stay.
func (u *listUpdate) replace(name string) {
	start, end := u.last.namesakes(name)
	if _, done := u.replaced[start]; done || start == end {
		return
	}
	u.replaced[start] = end
	for _, e := range u.last.entries[start:end] {
		if position := slicediff.Moved(u.common[e.set], int(e.position)); position != slicediff.Gone {
			u.fresh = append(u.fresh, newEntry(e.skill, int(e.set), position))
		}
	}
}

// apply returns nil if the entries that it would keep have a say in the fresh ones' ids.
func (u *listUpdate) apply(ctx context.Context) *mergedList {
	taken := arrange(ctx, u.fresh)
	next := &mergedList{sets: u.sets, entries: u.fresh, idsCross: taken.cross, revision: u.last.revision + 1}
	if len(u.last.entries) > 0 {
		next.entries, next.kept = u.splice()
	}
	if len(next.kept) > 0 && u.keepsAnyOf(taken, next.kept) {
		return nil
	}
	added := slicediff.Added(next.kept, len(next.entries))
	next.conditional = next.entriesWhere(u.last.conditional, added, func(e *mergedEntry) bool {
		return e.skill.ModelHidden || len(e.skill.Tools) > 0 || e.family() != nil
	})
	next.selected = next.entriesWhere(u.last.selected, added, func(e *mergedEntry) bool {
		return e.skill.wasSelected()
	})
	if ids := u.last.idTable.Load(); ids != nil {
		next.idTable.Store(ids.updated(next, next.kept))
	}
	return next
}

// splice returns the last listing's entries, without the replaced ones and with the fresh ones.
func (u *listUpdate) splice() (entries []mergedEntry, kept []slicediff.Run) {
	old := u.last.entries
	entries = make([]mergedEntry, 0, len(old)+len(u.fresh))
	replaced := slices.Sorted(maps.Keys(u.replaced))
	from := 0
	keepUntil := func(end int) {
		if from < end {
			kept = append(kept, slicediff.Run{From: from, To: len(entries), Len: end - from})
			entries, from = append(entries, old[from:end]...), end
		}
	}
	advanceTo := func(end int) {
		for ; len(replaced) > 0 && replaced[0] < end; replaced = replaced[1:] {
			keepUntil(replaced[0])
			from = u.replaced[replaced[0]]
		}
		keepUntil(end)
	}
	for _, e := range u.fresh {
		place, _ := u.last.search(Key{Name: e.key().Name})
		advanceTo(place)
		entries = append(entries, e)
	}
	advanceTo(len(old))

	for _, run := range kept {
		for i := run.To; i < run.To+run.Len; i++ {
			e := &entries[i]
			e.position = int32(slicediff.Moved(u.common[e.set], int(e.position)))
		}
	}
	return entries, kept
}

// keepsAnyOf reports whether namesakes that are kept have one of these ids.
func (u *listUpdate) keepsAnyOf(taken *takenIDs, kept []slicediff.Run) bool {
	for id := range taken.names {
		for _, i := range u.last.ids().all(u.last, id) {
			if u.last.entries[i].hasNamesake() && slicediff.Moved(kept, i) != slicediff.Gone {
				return true
			}
		}
	}
	return false
}

// entriesWhere returns the entries that pass a test, given those of the last listing that did.
func (m *mergedList) entriesWhere(before, added []int, test func(*mergedEntry) bool) []int {
	var found []int
	for _, from := range before {
		if i := slicediff.Moved(m.kept, from); i != slicediff.Gone {
			found = append(found, i)
		}
	}
	for _, i := range added {
		if test(&m.entries[i]) {
			found = append(found, i)
		}
	}
	slices.Sort(found)
	return found
}
