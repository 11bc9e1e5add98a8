package rank

import (
	"cmp"
	"math"
	"slices"
)

type hit struct {
	tier     tier
	score    float32
	position int32
	// The item is this document of this part.
	in  *partSearch
	doc int
}

// label returns one of the hit's labels, in the form of a column.
func (h hit) label(f field) string { return h.in.phrases.field(h.doc, f) }

func (h hit) beats(other hit) bool {
	switch {
	case h.tier != other.tier:
		return h.tier > other.tier
	case h.score != other.score:
		return h.score > other.score
	}
	return h.position < other.position
}

// best keeps the best limit hits of those offered. It gathers twice as many, then cuts.
type best struct {
	limit int
	hits  []hit
	cut   bool // hits[limit-1] is a bar that a hit must beat
}

func (b *best) wants(h hit) bool {
	return b.limit > 0 && (!b.cut || h.beats(b.hits[b.limit-1]))
}

// leastScore returns the score below which b wants no hit of the lowest tier. It is above zero.
func (b *best) leastScore() float32 {
	switch {
	case b.limit <= 0 || b.cut && b.hits[b.limit-1].tier > wordsOnly:
		return math.MaxFloat32
	case b.cut:
		return b.hits[b.limit-1].score
	}
	return math.SmallestNonzeroFloat32
}

func (b *best) offer(h hit) {
	if !b.wants(h) {
		return
	}
	if b.hits = append(b.hits, h); len(b.hits) >= 2*b.limit {
		b.trim()
		b.cut = true
	}
}

func (b *best) trim() {
	slices.SortFunc(b.hits, func(x, y hit) int {
		return cmp.Or(cmp.Compare(y.tier, x.tier), cmp.Compare(y.score, x.score), cmp.Compare(x.position, y.position))
	})
	b.hits = b.hits[:max(0, min(len(b.hits), b.limit))]
}

func (b *best) positions() []int {
	b.trim()
	positions := make([]int, len(b.hits))
	for i, h := range b.hits {
		positions[i] = int(h.position)
	}
	return positions
}
