package rank

import (
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/parallel"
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
	ix.consult(func(parts []part) (sound bool) {
		s := searches.Get().(*search)
		defer s.release()
		s.begin(parts, min(limit, len(ix.items)), keep)
		use(s)
		return !slices.ContainsFunc(s.parts, func(p *partSearch) bool { return p.reader.failed })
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

// A search is the working state of one query.
type search struct {
	// parts has more beyond its length, whose memory a later search may use.
	parts   []*partSearch
	stemmer termCache
	statistics
	best best
	// total counts the results so far, and scored the open documents that have a score.
	total, scored int
}

var searches = sync.Pool{New: func() any { return new(search) }}

func (s *search) begin(parts []part, limit int, keep func(int) bool) {
	s.best, s.total, s.scored = best{limit: limit}, 0, 0
	s.parts = slices.Grow(s.parts[:0], len(parts))[:len(parts)]
	for i, p := range parts {
		if s.parts[i] == nil {
			s.parts[i] = new(partSearch)
		}
		s.parts[i].begin(p, keep)
	}
	s.measure()
}

func (s *search) release() {
	for _, p := range s.parts {
		p.end()
	}
	s.best = best{}
	searches.Put(s)
}

// fewestShared is the number of documents from which it pays to share a search between the cores.
const fewestShared = 20_000

// inEachPart calls do for every part, perhaps from several goroutines.
func (s *search) inEachPart(do func(*partSearch)) {
	cores := 1
	if s.docs >= fewestShared {
		cores = runtime.GOMAXPROCS(0)
	}
	parallel.EachUpTo(cores, len(s.parts), func(i int) { do(s.parts[i]) })
}

// offerPhrases offers the items in whose name, tags or description the whole query occurs.
func (s *search) offerPhrases(n needle) {
	for _, p := range s.parts {
		for doc := range p.phrases.candidates(n) {
			if !p.closed[doc] {
				s.offerPhrase(p, doc, n)
			}
		}
	}
}

func (s *search) offerPhrase(p *partSearch, doc int, n needle) {
	h := p.hit(p.phrases.shortTier(doc, n), doc)
	switch h.tier {
	case exactName:
		h.score = 0 // Namesakes keep the caller's order.
	case wordsOnly:
		h.tier = inDescription
		// A scored item counts in any case, so its description matters only if it could place.
		if h.score > 0 && !s.best.wants(h) || !strings.Contains(p.phrases.field(doc, descriptionField), n.text) {
			return
		}
	}
	s.offer(h)
}

// offerScored offers the remaining items that have a word of the query.
func (s *search) offerScored() {
	s.total += s.scored
	s.collectScored(&s.best)
}

// collectScored gives b the open documents that have a score.
func (s *search) collectScored(b *best) {
	least := b.leastScore()
	for _, p := range s.parts {
		for doc, score := range p.scores {
			if score >= least && !p.closed[doc] {
				b.offer(p.hit(wordsOnly, doc))
				least = b.leastScore()
			}
		}
	}
}

// offer makes a result of an open document.
func (s *search) offer(h hit) {
	h.in.closed[h.doc] = true
	s.total++
	if h.in.scores[h.doc] > 0 {
		s.scored--
	}
	s.best.offer(h)
}
