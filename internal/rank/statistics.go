package rank

import "math"

// statistics describes the items that a search may see.
type statistics struct {
	docs    int
	perTerm [fieldCount]float32 // what one term adds to a field's length, as BM25 normalises it
}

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
		s.perTerm[f] = lengthEffect[f] * float32(s.docs) / float32(max(1, sum[f]))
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
