package rank

import (
	"slices"
	"sort"
)

// A partSearch is the working state of one query in one part. Its slices are indexed by
// document, so postings are read and scores are written in the order in which they lie in memory.
type partSearch struct {
	part
	closed []bool // gone, not kept, or offered as a result already
	// unseen counts the documents that are gone or not kept.
	unseen          int
	scores, scratch []float32

	reader postingReader
	// loaded has the postings of each term of the last load.
	loaded []termPostings
}

// termPostings are the postings of one term in one part.
type termPostings struct {
	inLabels, inBodyOnly []posting
	// docs and docsInLabels count only the documents that the search may see.
	docs, docsInLabels int
}

// begin keeps the memory of an earlier search.
func (p *partSearch) begin(of part, keep func(int) bool) {
	docs := len(of.positions)
	p.part, p.unseen = of, 0
	p.closed, p.scores = zeroed(p.closed, docs), zeroed(p.scores, docs)
	if keep == nil && of.live == docs {
		return
	}
	for doc, position := range of.positions {
		if position == gone || keep != nil && !keep(int(position)) {
			p.closed[doc] = true
			p.unseen++
		}
	}
}

func zeroed[E any](s []E, length int) []E {
	s = slices.Grow(s[:0], length)[:length]
	clear(s)
	return s
}

func (p *partSearch) clearScratch() { p.scratch = zeroed(p.scratch, len(p.scores)) }

// end lets go of the segment.
func (p *partSearch) end() {
	clear(p.loaded[:cap(p.loaded)])
	p.part, p.reader.failed = part{}, false
}

// load finds the postings of terms. They are valid until the next load.
func (p *partSearch) load(terms ...weightedTerm) []termPostings {
	p.loaded = p.loaded[:0]
	p.reader.discard()
	for _, t := range terms {
		all := p.postingsOf(t.term)
		// Those in labels come first.
		split := sort.Search(len(all), func(i int) bool { return !all[i].inLabels() })
		found := termPostings{inLabels: all[:split], inBodyOnly: all[split:]}
		found.docsInLabels = p.countSeen(found.inLabels)
		found.docs = found.docsInLabels + p.countSeen(found.inBodyOnly)
		p.loaded = append(p.loaded, found)
	}
	return p.loaded
}

func (p *partSearch) loadOne(t term) termPostings { return p.load(weightedTerm{term: t})[0] }

func (p *partSearch) postingsOf(t term) []posting {
	start, end := p.span(t)
	switch {
	case start == end:
		return nil
	case p.stored != nil:
		return p.reader.read(p.stored, start, end)
	}
	return p.postings[start:end]
}

// isOpen reports whether a posting's document is not closed. A forged file can name one that
// the segment lacks. To test for that here costs nothing, as it replaces the bounds check.
func (o posting) isOpen(closed []bool) bool { return int(o.doc) < len(closed) && !closed[o.doc] }

func (p *partSearch) countSeen(postings []posting) int {
	seen := len(postings)
	if p.unseen == 0 {
		return seen
	}
	for _, o := range postings {
		if !o.isOpen(p.closed) {
			seen--
		}
	}
	return seen
}

// seenWith counts the documents that have t and that the search may see.
func (p *partSearch) seenWith(t term) int {
	if p.unseen == 0 {
		return p.docsWith(t)
	}
	return p.loadOne(t).docs
}

func (p *partSearch) hit(t tier, doc int) hit {
	return hit{tier: t, score: p.scores[doc], position: p.positions[doc], in: p, doc: doc}
}
