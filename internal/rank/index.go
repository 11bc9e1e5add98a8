// Package rank is the one ranker behind every search.
//
// Results in which the whole query occurs come first: exact name, name prefix, name contains,
// tag contains, description contains. Within each of those tiers, and for all other results,
// the order is by a BM25 score over the stemmed words of name, tags, description and body.
//
// An Index is a list of immutable segments. Update shares them with the index that it starts
// from, so a change costs about as much as the documents that changed. A segment is built in
// memory, or was written to a file beforehand by a Writer. That makes no difference to a result.
package rank

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/internal/slicediff"
)

// Doc is the text of one item.
type Doc struct {
	Name, Description string
	// WhenToUse counts as a part of the description.
	WhenToUse string
	Tags      []string
	Body      string
}

// Index ranks a list of items, which never changes. It is safe for concurrent use.
// A nil *Index is empty.
type Index[T comparable] struct {
	items  []T
	doc    func(T) Doc
	locate func(T) Place

	mu sync.Mutex
	// parts is replaced when a stored segment is retired or proves damaged.
	parts []part
}

// Update returns an index of exactly items; ix stays usable. Items that ix has are taken to be
// unchanged. doc is called once for each other item, from several goroutines.
func (ix *Index[T]) Update(items []T, doc func(T) Doc) *Index[T] {
	return ix.UpdateStored(slices.Clone(items), doc, nil)
}

// UpdateStored is Update, but calls doc only for the items that locate finds in no stored segment.
// A search calls both again for the items of a segment that is retired or damaged.
// The index keeps items, which the caller must not change.
func (ix *Index[T]) UpdateStored(items []T, doc func(T) Doc, locate func(T) Place) *Index[T] {
	if ix == nil {
		ix = &Index[T]{}
	}
	moved, added := match(ix.items, items)
	ix.mu.Lock()
	parts := move(ix.parts, moved)
	ix.mu.Unlock()
	next := &Index[T]{items: items, doc: doc, locate: locate}
	next.parts = next.complete(parts, added, locate)
	return next
}

// complete returns parts, which it may change, with the items at the positions that were added.
func (ix *Index[T]) complete(parts []part, added []int32, locate func(T) Place) []part {
	parts, orphans := dropSpent(parts)
	added = append(added, orphans...)
	if locate != nil {
		parts, added = attach(parts, added, func(position int32) Place { return locate(ix.items[position]) })
	}
	return append(compact(parts), build(added, func(position int32) Doc { return ix.doc(ix.items[position]) })...)
}

// match returns the new position of each old item (or gone), and the positions of new items.
// Only what has changed its place is hashed.
func match[T comparable](old, items []T) (moved, added []int32) {
	runs := slicediff.Common(old, items)
	moved = make([]int32, len(old))
	for _, run := range runs {
		for i := range run.Len {
			moved[run.From+i] = int32(run.To + i)
		}
	}
	was := make(map[T]int, len(old)-slicediff.Covered(runs))
	for i := range slicediff.Removed(runs, len(old)) {
		was[old[i]], moved[i] = i, gone
	}
	for i := range slicediff.Added(runs, len(items)) {
		if from, ok := was[items[i]]; ok && moved[from] == gone {
			moved[from] = int32(i)
		} else {
			added = append(added, int32(i))
		}
	}
	return moved, added
}

// move renumbers parts, and drops those that have no document left.
func move(parts []part, moved []int32) []part {
	var kept []part
	for _, old := range parts {
		p := part{segment: old.segment, positions: slices.Clone(old.positions)}
		for doc, position := range p.positions {
			if position != gone {
				p.positions[doc] = moved[position]
			}
			if p.positions[doc] != gone {
				p.live++
			}
		}
		if p.live > 0 {
			kept = append(kept, p)
		}
	}
	return kept
}

// mostSmallParts is how many small parts may gather before they are merged.
const mostSmallParts = 12

// compact rewrites the parts that are mostly gone, and merges small ones once there are many.
// It leaves stored ones to their owner.
func compact(parts []part) []part {
	isSmall := func(p part) bool { return p.stored == nil && p.liveWeight() < fullSegment/8 }
	small := 0
	for _, p := range parts {
		if isSmall(p) {
			small++
		}
	}
	var b builder
	var kept []part
	for _, p := range parts {
		mostlyGone := p.stored == nil && p.live*2 < len(p.positions)
		if mostlyGone || small > mostSmallParts && isSmall(p) {
			b.absorb(p)
		} else {
			kept = append(kept, p)
		}
	}
	return append(kept, b.finish()...)
}

// Each builder has its own vocabulary, so more of them cost memory and stem the same words again.
const (
	mostBuilders = 4
	batchSize    = 16
)

// build indexes the items at positions, in parallel.
func build(positions []int32, doc func(position int32) Doc) []part {
	batches := (len(positions) + batchSize - 1) / batchSize
	built := make([][]part, min(batches, runtime.GOMAXPROCS(0), mostBuilders))
	var next atomic.Int64
	var wg sync.WaitGroup
	for i := range built {
		wg.Go(func() {
			var b builder
			for {
				start := int(next.Add(batchSize)) - batchSize
				if start >= len(positions) {
					break
				}
				for _, position := range positions[start:min(start+batchSize, len(positions))] {
					b.add(position, doc(position))
				}
			}
			built[i] = b.finish()
		})
	}
	wg.Wait()
	return slices.Concat(built...)
}
