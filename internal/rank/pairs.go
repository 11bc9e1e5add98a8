package rank

const (
	rereadHits = 10  // how many of the best results are read for pairs
	pairWeight = 0.5 // what a pair earns, as a share of the mean rarity of its terms
)

// favourPairs rewards the hits in whose labels two neighbouring words of the query stand together,
// in either order and with one word between them at most. Postings hold no places, so it reads the text.
func (s *search) favourPairs(q *query, rarities []float32, hits []hit) {
	if len(q.pairs) == 0 {
		return
	}
	counted := map[pair]bool{}
	for i := range hits {
		h := &hits[i]
		clear(counted)
		for f := range bodyField {
			s.eachPair(q, h.label(f), func(found pair) {
				if !counted[found] {
					counted[found] = true
					h.score += pairWeight * (rarities[found[0]] + rarities[found[1]]) / 2
				}
			})
		}
		h.in.scores[h.doc] = h.score
	}
}

// eachPair emits the pairs of q that a label has.
func (s *search) eachPair(q *query, label string, emit func(pair)) {
	const other = -1 // a word that is not of the query
	before := [2]int{other, other}
	eachWord(label, func(hash uint64, word string) {
		if isStopWord(word) {
			return
		}
		i := other
		if q.openings[openingOf(word)] { // Most words are ruled out without stemming.
			t, _ := s.stemmer.termOf(hash, word)
			if at, found := q.index[t]; found {
				i = at
			}
		}
		for _, j := range before {
			if i != other && j != other && q.pairs[pairOf(i, j)] {
				emit(pairOf(i, j))
			}
		}
		before = [2]int{before[1], i}
	})
}
