package rank

import (
	"cmp"
	"slices"
)

// A builder makes segments, one after another, in the same scratch memory.
// It belongs to one goroutine.
type builder struct {
	vocabulary
	done      []part
	unbounded bool // the caller closes the segment

	// The open segment.
	entries   []entry
	used      []termID // the terms in entries, once each
	lengths   []lengths
	positions []int32
	columns   [bodyField]openColumn
}

// An entry is a posting that has not been sorted under its term yet.
type entry struct {
	id termID
	posting
}

// add indexes the item at position.
func (b *builder) add(position int32, d Doc) {
	doc, first := uint16(len(b.positions)), uint32(len(b.entries))
	var size lengths
	var current field
	count := func(hash uint64, word string) {
		id := b.wordID(hash, word)
		if id == stopWord {
			return
		}
		size[current]++
		state := b.state(id)
		if state.end <= first {
			b.append(id, posting{doc: doc})
		}
		b.entries[state.end-1].add(current)
	}
	description := []string{d.Description}
	if d.WhenToUse != "" {
		description = append(description, d.WhenToUse)
	}
	for f, texts := range [fieldCount][]string{{d.Name}, d.Tags, description, {d.Body}} {
		current = field(f)
		for _, text := range texts {
			eachWord(text, count)
		}
		if current != bodyField {
			b.columns[f].add(texts...)
		}
	}
	b.lengths, b.positions = append(b.lengths, size), append(b.positions, position)
	b.closeIfFull()
}

func (b *builder) append(id termID, p posting) {
	state := b.state(id)
	if state.postings == 0 {
		b.used = append(roomy(b.used, usualTerms/2), id)
	}
	b.entries = append(roomy(b.entries, fullSegment), entry{id, p})
	state.postings++
	state.end = uint32(len(b.entries))
}

// absorb copies the live documents of p, without reading their text again.
func (b *builder) absorb(p part) {
	renumbered := make([]uint16, len(p.positions))
	for doc, position := range p.positions {
		if position == gone {
			continue
		}
		renumbered[doc] = uint16(len(b.positions))
		b.lengths, b.positions = append(b.lengths, p.lengths[doc]), append(b.positions, position)
		for f := range bodyField {
			b.columns[f].addWritten(p.phrases.field(doc, f))
		}
	}
	for i, t := range p.terms {
		id := b.termID(t)
		for _, old := range p.postingsAt(i) {
			if p.positions[old.doc] != gone {
				b.append(id, posting{renumbered[old.doc], old.counts})
			}
		}
	}
	b.closeIfFull()
}

func (b *builder) closeIfFull() {
	if !b.unbounded && weight(len(b.entries), len(b.positions)) >= fullSegment {
		b.close()
	}
}

// finish returns all that was added.
func (b *builder) finish() []part {
	if len(b.positions) > 0 {
		b.close()
	}
	return b.done
}

// close turns the open segment into a part.
func (b *builder) close() {
	s := &segment{lengths: slices.Clone(b.lengths), phrases: closePhrases(&b.columns)}
	for _, size := range s.lengths {
		for f := range fieldCount {
			s.sum[f] += uint64(size[f])
		}
	}
	b.invert(s)
	s.fillBuckets()
	b.done = append(b.done, part{segment: s, positions: slices.Clone(b.positions), live: len(b.positions)})
	for _, id := range b.used {
		b.state(id).postings, b.state(id).end = 0, 0
	}
	b.entries, b.used, b.lengths, b.positions = b.entries[:0], b.used[:0], b.lengths[:0], b.positions[:0]
	b.forgetIfLarge()
}

// invert fills s with the entries, by a counting sort on their terms.
// The postings of a term that are in labels stand before its others.
func (b *builder) invert(s *segment) {
	slices.SortFunc(b.used, func(x, y termID) int { return cmp.Compare(b.state(x).term, b.state(y).term) })
	s.terms, s.starts = make([]term, len(b.used)), make([]uint32, len(b.used)+1)
	for i, id := range b.used {
		state := b.state(id)
		s.terms[i], s.starts[i+1] = state.term, s.starts[i]+state.postings
		state.end = s.starts[i]
	}
	s.postings = make([]posting, len(b.entries))
	for _, inLabels := range []bool{true, false} {
		for _, e := range b.entries {
			if e.inLabels() == inLabels {
				state := b.state(e.id)
				s.postings[state.end] = e.posting
				state.end++
			}
		}
	}
}
