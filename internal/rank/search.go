package rank

import (
	"slices"
	"strings"
	"sync"
)

// Search returns the positions of the best limit items for query, best first, and how many
// items match in all. Equal results stand in the order of their positions. A blank query
// matches nothing. A short query may have slips.
//
// keep, unless nil, is asked once about each position. An item that it rejects has no effect:
// the result is that of an index without it.
func (ix *Index[T]) Search(query string, limit int, keep func(i int) bool) (positions []int, total int) {
	n := newNeedle(query)
	if ix == nil || n.text == "" {
		return nil, 0
	}
	ix.withSearch(limit, keep, func(s *search) {
		s.find(query, n)
		positions, total = s.best.positions(), s.total
	})
	return positions, total
}

// withSearch calls use with a new search. It calls it again if a stored segment failed.
func (ix *Index[T]) withSearch(limit int, keep func(int) bool, use func(*search)) {
	ix.consult(func(parts []part) {
		s := searches.Get().(*search)
		defer s.release()
		s.begin(parts, len(ix.items), limit, keep)
		use(s)
	})
}

// find offers every result.
func (s *search) find(query string, n needle) {
	q := s.stemmer.query(query)
	if s.isMistyped(q.terms, n) {
		corrected := s.correct(n.text)
		s.score(s.stemmer.query(corrected))
		s.offerNearNames(n.text)
		s.offerPhrases(needleOf(corrected))
	} else {
		s.score(q)
		s.offerPhrases(n)
		s.raiseNearNames(n.text)
	}
	s.offerScored()
}

// A search is the working state of one query. Its slices are indexed by position.
type search struct {
	parts    []part
	open     []bool // kept, and not yet offered as a result
	keepsAll bool
	scores   []float32
	scratch  []float32
	stemmer  termCache
	statistics
	best  best
	total int
}

var searches = sync.Pool{New: func() any { return new(search) }}

func (s *search) begin(parts []part, items, limit int, keep func(int) bool) {
	s.parts, s.best, s.total = parts, best{limit: min(limit, items)}, 0
	s.open = slices.Grow(s.open[:0], items)[:items]
	s.scores = slices.Grow(s.scores[:0], items)[:items]
	clear(s.scores)
	open, keepsAll := s.open, true
	for i := range open {
		open[i] = keep == nil || keep(i)
		keepsAll = keepsAll && open[i]
	}
	s.keepsAll = keepsAll
	s.measure()
}

func (s *search) clearScratch() []float32 {
	s.scratch = slices.Grow(s.scratch[:0], len(s.scores))[:len(s.scores)]
	clear(s.scratch)
	return s.scratch
}

func (s *search) release() {
	s.parts, s.best = nil, best{}
	searches.Put(s)
}

func (s *search) isOpen(position int32) bool { return position != gone && s.open[position] }

// offerPhrases offers the items in whose name, tags or description the whole query occurs.
func (s *search) offerPhrases(n needle) {
	for _, p := range s.parts {
		for doc := range p.phrases.candidates(n) {
			if position := p.positions[doc]; s.isOpen(position) {
				s.offerPhrase(&p.phrases, doc, n, position)
			}
		}
	}
}

func (s *search) offerPhrase(p *phrases, doc int, n needle, position int32) {
	h := hit{p.shortTier(doc, n), s.scores[position], position}
	switch h.tier {
	case exactName:
		h.score = 0 // Namesakes keep the caller's order.
	case wordsOnly:
		h.tier = inDescription
		// A scored item counts in any case, so its description matters only if it could place.
		if h.score > 0 && !s.best.wants(h) || !strings.Contains(p.field(doc, descriptionField), n.text) {
			return
		}
	}
	s.offer(h)
}

// offerScored offers the remaining items that have a word of the query.
func (s *search) offerScored() {
	for position, score := range s.scores {
		if score > 0 && s.open[position] {
			s.offer(hit{wordsOnly, score, int32(position)})
		}
	}
}

func (s *search) offer(h hit) {
	s.open[h.position] = false
	s.total++
	s.best.offer(h)
}
