package rank

import (
	"math/bits"
	"math/rand/v2"
)

// An idTable maps hashes to termIDs by linear probing. Every word of every document is looked
// up in one, and with a Go map that was half the time of a build. The zero value is empty.
type idTable struct {
	slots []idSlot
	used  int
	shift uint8
	// spread is random, so that no text can be written to crowd one slot.
	spread uint64
}

// An idSlot holds its hash in halves, which saves a quarter of its size in padding.
type idSlot struct {
	low, high uint32
	id        termID // noTerm in a free slot
}

func (s *idSlot) hash() uint64 { return uint64(s.high)<<32 | uint64(s.low) }

// slot returns the slot that holds hash, or the free one in which it belongs.
func (t *idTable) slot(hash uint64) *idSlot {
	for i := hash * t.spread >> t.shift; ; i++ {
		if s := &t.slots[i&uint64(len(t.slots)-1)]; s.hash() == hash || s.id == noTerm {
			return s
		}
	}
}

// get returns the id of hash, or noTerm.
func (t *idTable) get(hash uint64) termID {
	if t.used == 0 {
		return noTerm
	}
	return t.slot(hash).id
}

// put adds a hash that the table does not have.
func (t *idTable) put(hash uint64, id termID) {
	if t.used*8 >= len(t.slots)*7 {
		t.grow()
	}
	*t.slot(hash) = idSlot{uint32(hash), uint32(hash >> 32), id}
	t.used++
}

// grow takes long steps up to the size that real text needs, which leaves less garbage.
func (t *idTable) grow() {
	old := t.slots
	t.slots = make([]idSlot, max(1024, 2*len(old), min(8*len(old), 1<<16)))
	t.shift, t.spread = uint8(64-bits.TrailingZeros(uint(len(t.slots)))), rand.Uint64()|1
	for _, s := range old {
		if s.id != noTerm {
			*t.slot(s.hash()) = s
		}
	}
}
