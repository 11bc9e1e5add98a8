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

type idSlot struct {
	hash  uint64
	id    termID
	taken bool
}

// slot returns the slot that holds hash, or the free one in which it belongs.
func (t *idTable) slot(hash uint64) *idSlot {
	for i := hash * t.spread >> t.shift; ; i++ {
		if s := &t.slots[i&uint64(len(t.slots)-1)]; s.hash == hash || !s.taken {
			return s
		}
	}
}

func (t *idTable) get(hash uint64) (termID, bool) {
	if t.used == 0 {
		return 0, false
	}
	s := t.slot(hash)
	return s.id, s.taken
}

// put adds a hash that the table does not have.
func (t *idTable) put(hash uint64, id termID) {
	if t.used*4 >= len(t.slots)*3 {
		t.grow()
	}
	*t.slot(hash) = idSlot{hash, id, true}
	t.used++
}

func (t *idTable) grow() {
	old := t.slots
	t.slots = make([]idSlot, max(1024, 2*len(old)))
	t.shift, t.spread = uint8(64-bits.TrailingZeros(uint(len(t.slots)))), rand.Uint64()|1
	for _, s := range old {
		if s.taken {
			*t.slot(s.hash) = s
		}
	}
}
