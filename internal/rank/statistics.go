package rank

import (
	"math"
	"sort"
)

// statistics describes the items that a search may see.
type statistics struct {
	docs    int
	perTerm [fieldCount]float32 // what one term adds to a field's length, as BM25 normalises it
	whole   []bool              // of each part: the search may see all its documents
}

func (s *search) measure() {
	var sum [fieldCount]uint64
	s.docs, s.whole = 0, s.whole[:0]
	for _, p := range s.parts {
		closed := 0
		for f := range fieldCount {
			sum[f] += p.sum[f]
		}
		if !s.keepsAll || p.live < len(p.positions) {
			closed = s.subtractClosed(p, &sum)
		}
		s.docs += len(p.positions) - closed
		s.whole = append(s.whole, closed == 0)
	}
	for f := range fieldCount {
		s.perTerm[f] = lengthEffect[f] * float32(s.docs) / float32(max(1, sum[f]))
	}
}

// subtractClosed takes the documents that the search may not see out of sum, and counts them.
func (s *search) subtractClosed(p part, sum *[fieldCount]uint64) (closed int) {
	for doc, position := range p.positions {
		if !s.isOpen(position) {
			closed++
			for f, length := range p.lengths[doc] {
				sum[f] -= uint64(length)
			}
		}
	}
	return closed
}

// rarity returns the inverse document frequency of t over all fields.
func (s *search) rarity(t term) float32 {
	docs := 0
	for i := range s.parts {
		docs += s.docsWith(i, t)
	}
	return s.idf(docs)
}

// rarityInLabels returns the inverse document frequency of t over labels alone.
func (s *search) rarityInLabels(t term) float32 {
	docs := 0
	for i, p := range s.parts {
		docs += s.countOpen(i, p.labelPostingsOf(t))
	}
	return s.idf(docs)
}

// docsWith counts the open documents of part i that have t.
func (s *search) docsWith(i int, t term) int {
	if s.whole[i] {
		return s.parts[i].docsWith(t)
	}
	return s.countOpen(i, s.parts[i].postingsOf(t))
}

// countOpen counts the postings of part i whose documents are open.
func (s *search) countOpen(i int, postings []posting) int {
	if s.whole[i] {
		return len(postings)
	}
	docs, positions := 0, s.parts[i].positions
	for _, o := range postings {
		if s.isOpen(positions[o.doc]) {
			docs++
		}
	}
	return docs
}

func (p part) labelPostingsOf(t term) []posting {
	postings := p.postingsOf(t)
	return postings[:countInLabels(postings)]
}

// countInLabels takes the postings of one term, of which those in labels come first.
func countInLabels(postings []posting) int {
	return sort.Search(len(postings), func(i int) bool { return !postings[i].inLabels() })
}

func (st *statistics) idf(docs int) float32 {
	return float32(math.Log(float64(st.docs+1) / (float64(docs) + 0.5)))
}

// norm is the length of a field as BM25 counts it: 1 for an average one.
func (st *statistics) norm(size *lengths, f field) float32 {
	return 1 - lengthEffect[f] + st.perTerm[f]*float32(size[f])
}

// density is the count of a posting in one field, adjusted for the length of the field.
func (st *statistics) density(o posting, size *lengths, f field) float32 {
	count := o.count(f)
	if count == 0 {
		return 0
	}
	return float32(count) / st.norm(size, f)
}
