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
	if next := last.updatedTo(ctx, sets); next != nil {
		return next
	}
	empty := &mergedList{sets: make([]*Set, len(sets)), revision: last.revision}
	// A catalog comes sorted. Splicing a few other skills into it is quicker than sorting them all.
	if alone := onlyDominant(sets); alone != nil {
		first := newListUpdate(empty, alone).apply(ctx)
		if next := first.updatedTo(ctx, sets); next != nil {
			return next
		}
	}
	return newListUpdate(empty, sets).apply(ctx)
}

// updatedTo returns nil if the listing of sets has to be made anew.
func (m *mergedList) updatedTo(ctx context.Context, sets []*Set) *mergedList {
	if len(m.sets) != len(sets) || m.idsCross {
		return nil
	}
	return newListUpdate(m, sets).apply(ctx)
}

// dominance is how many times larger than all the others a set must be to be merged first.
const dominance = 8

// onlyDominant returns sets with all but a dominant one emptied. It returns nil
// if there is no such set, or no skill beside it.
func onlyDominant(sets []*Set) []*Set {
	total := 0
	for _, set := range sets {
		total += len(set.All())
	}
	for i, set := range sets {
		if others := total - len(set.All()); others > 0 && len(set.All()) >= dominance*others {
			alone := make([]*Set, len(sets))
			alone[i] = set
			return alone
		}
	}
	return nil
}

// A listUpdate makes a listing from the last one, which has as many sets.
type listUpdate struct {
	last *mergedList
	sets []*Set
	// common has, for each set, the skills that its earlier state had too.
	common [][]slicediff.Run
	// fresh has the new entries for the names that have changed.
	fresh []mergedEntry
	// needsArranging is false while the names in fresh are all different, and in order.
	needsArranging bool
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
		for position := range slicediff.Removed(u.common[i], len(before)) {
			u.replace(FoldName(before[position].Name))
		}
		u.fresh = slices.Grow(u.fresh, len(now)-slicediff.Covered(u.common[i]))
		for position := range slicediff.Added(u.common[i], len(now)) {
			e := newEntry(now[position], i, position)
			u.add(e)
			u.replace(e.key().Name)
		}
	}
	// A rescan may have been for a supporting file, which makes or parts twins and leaves the skill as it is.
	for _, i := range last.withNamesake {
		if e := &last.entries[i]; last.sets[e.set] != sets[e.set] && e.skill.Dir != "" {
			u.replace(e.key().Name)
		}
	}
	return u
}

// add compares the name while it is in the processor's cache.
func (u *listUpdate) add(e mergedEntry) {
	if n := len(u.fresh); n > 0 && !u.needsArranging {
		u.needsArranging = u.fresh[n-1].key().Name >= e.key().Name
	}
	u.fresh = append(u.fresh, e)
}

// replace drops the entries of a name, and makes fresh ones for those of its skills that stay.
func (u *listUpdate) replace(name string) {
	if len(u.last.entries) == 0 {
		return
	}
	start, end := u.last.namesakes(name)
	if _, done := u.replaced[start]; done || start == end {
		return
	}
	u.replaced[start] = end
	for _, e := range u.last.entries[start:end] {
		if position := slicediff.Moved(u.common[e.set], int(e.position)); position != slicediff.Gone {
			u.add(newEntry(e.skill, int(e.set), position))
		}
	}
}

// apply returns nil if the entries that it would keep have a say in the fresh ones' ids.
func (u *listUpdate) apply(ctx context.Context) *mergedList {
	taken := &takenIDs{}
	if u.needsArranging {
		taken = arrange(ctx, u.fresh)
	}
	next := &mergedList{sets: u.sets, entries: u.fresh, idsCross: taken.cross, revision: u.last.revision + 1}
	if len(u.last.entries) > 0 {
		next.entries, next.kept = u.splice()
	}
	if len(next.kept) > 0 && u.keepsAnyOf(taken, next.kept) {
		return nil
	}
	next.conditional = next.entriesWhere(u.last.conditional, (*mergedEntry).isConditional)
	next.withNamesake = next.entriesWhere(u.last.withNamesake, (*mergedEntry).hasNamesake)
	next.selected = next.entriesWhere(u.last.selected, (*mergedEntry).wasSelected)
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

	u.renumber(entries, kept)
	return entries, kept
}

// renumber gives the kept entries the positions that their skills have now.
func (u *listUpdate) renumber(entries []mergedEntry, kept []slicediff.Run) {
	hasShifted := func(run slicediff.Run) bool { return run.From != run.To }
	if !slices.ContainsFunc(slices.Concat(u.common...), hasShifted) {
		return
	}
	for _, run := range kept {
		for i := run.To; i < run.To+run.Len; i++ {
			e := &entries[i]
			e.position = int32(slicediff.Moved(u.common[e.set], int(e.position)))
		}
	}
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
func (m *mergedList) entriesWhere(before []int, test func(*mergedEntry) bool) []int {
	return slicediff.Where(m.kept, before, len(m.entries), func(i int) bool { return test(&m.entries[i]) })
}
