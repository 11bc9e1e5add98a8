package rank

import "math"

// statistics describes the items that a search may see.
type statistics struct {
	docs  int
	norms [fieldCount]lengthNorm
}

// A lengthNorm gives the length of a field as BM25 counts it: 1 for an average one.
type lengthNorm struct{ base, perTerm float32 }

// leastNorm is that of an empty body. It spares each division a test for zero.
const leastNorm = 1e-20

func (n lengthNorm) of(terms uint32) float32 { return n.base + n.perTerm*float32(terms) }

func (s *search) measure() {
	var sum [fieldCount]uint64
	s.docs = 0
	for _, p := range s.parts {
		s.docs += len(p.positions) - p.unseen
		for f, length := range p.seenLengths() {
			sum[f] += length
		}
	}
	for f := range fieldCount {
		s.norms[f] = lengthNorm{
			base:    max(1-lengthEffect[f], leastNorm),
			perTerm: lengthEffect[f] * float32(s.docs) / float32(max(1, sum[f])),
		}
	}
}

// seenLengths adds up the lengths of the documents that the search may see.
func (p *partSearch) seenLengths() [fieldCount]uint64 {
	sum := p.sum
	if p.unseen == 0 {
		return sum
	}
	for doc, closed := range p.closed {
		if closed {
			for f, length := range p.lengths[doc] {
				sum[f] -= uint64(length)
			}
		}
	}
	return sum
}

// rarity returns the inverse document frequency of t over all fields.
func (s *search) rarity(t term) float32 {
	docs := 0
	for _, p := range s.parts {
		docs += p.seenWith(t)
	}
	return s.idf(docs)
}

func (st *statistics) idf(docs int) float32 {
	return float32(math.Log(float64(st.docs+1) / (float64(docs) + 0.5)))
}

// density is the count of a posting in one field, adjusted for the length of the field.
func (st *statistics) density(o posting, size *lengths, f field) float32 {
	return float32(o.count(f)) / st.norms[f].of(size[f])
}
