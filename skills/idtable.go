package skills

import (
	"hash/maphash"
	"slices"

	"github.com/skilldriver/skilldriver/internal/slicediff"
)

// An idTable finds a listing's entries by id. Unlike a map it is quick to copy.
type idTable struct {
	// slots are sorted. Each has the hash of an id in its upper half, and an entry in the lower.
	slots []uint64
}

const entryBits = 1<<32 - 1

var idSeed = maphash.MakeSeed()

func idHash(id string) uint64 { return maphash.String(idSeed, id) &^ entryBits }

// ids returns the listing's table, which is made at its first use.
func (m *mergedList) ids() *idTable {
	table := m.idTable.Load()
	if table == nil {
		table = new(idTable).updated(m, nil)
		m.idTable.Store(table)
	}
	return table
}

// updated returns the table of a listing that has kept these entries of t's.
func (t *idTable) updated(listing *mergedList, kept []slicediff.Run) *idTable {
	var added []uint64
	for i := range slicediff.Added(kept, len(listing.entries)) {
		added = append(added, idHash(listing.entries[i].key().ID)|uint64(i))
	}
	slices.Sort(added)
	// The slots come in no order of entries, so a search of the runs for each would be slow.
	moved := make([]int32, len(t.slots)) // one more than the new entry, and 0 for none
	for _, run := range kept {
		for i := range run.Len {
			moved[run.From+i] = int32(run.To + i + 1)
		}
	}
	slots := make([]uint64, 0, len(listing.entries))
	for _, slot := range t.slots {
		to := moved[slot&entryBits]
		if to == 0 {
			continue
		}
		slot = slot&^entryBits | uint64(to-1)
		for ; len(added) > 0 && added[0] < slot; added = added[1:] {
			slots = append(slots, added[0])
		}
		slots = append(slots, slot)
	}
	return &idTable{append(slots, added...)}
}

// all returns the entries that have this id, in order.
func (t *idTable) all(listing *mergedList, id string) []int {
	var found []int
	hash := idHash(id)
	at, _ := slices.BinarySearch(t.slots, hash)
	for ; at < len(t.slots) && t.slots[at]&^entryBits == hash; at++ {
		if i := int(t.slots[at] & entryBits); listing.entries[i].key().ID == id {
			found = append(found, i)
		}
	}
	return found
}
