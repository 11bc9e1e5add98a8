package rank

import (
	"math"
	"sort"
)

// The score is BM25F with its usual constants, and three additions that docs/search.md explains.
const (
	saturation      = 1.2 // BM25's k1: how soon more occurrences in a document stop counting
	querySaturation = 2   // k3: the same for occurrences in the query
	labelWeight     = 0.5 // of a second BM25 score over name, tags and description alone
	nameBonus       = 0.5 // share added to the score when the query has every word of the name
)

var (
	fieldWeight = [fieldCount]float32{nameField: 5, tagsField: 3, descriptionField: 3, bodyField: 0.3}
	// lengthEffect is BM25's b. Bodies differ in length a hundredfold, and a long one is
	// rarely about more than a short one, so there only the density of a term counts.
	lengthEffect = [fieldCount]float32{nameField: 0.75, tagsField: 0.75, descriptionField: 0.75, bodyField: 1}
)

// A weightedTerm is a term of a query.
type weightedTerm struct {
	term   term
	weight float32
}

// A bag counts terms, and keeps them in the order in which they first came.
type bag struct {
	terms []weightedTerm
	index map[term]int
}

func (b *bag) add(t term, weight float32) {
	i, known := b.index[t]
	if !known {
		if b.index == nil {
			b.index = map[term]int{}
		}
		i, b.index[t] = len(b.terms), len(b.terms)
		b.terms = append(b.terms, weightedTerm{term: t})
	}
	b.terms[i].weight += weight
}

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
	return postings[:sort.Search(len(postings), func(i int) bool { return !postings[i].inLabels() })]
}

func (st *statistics) idf(docs int) float32 {
	return float32(math.Log(float64(st.docs+1) / (float64(docs) + 0.5)))
}

// density is the count of a posting in one field, adjusted for the length of the field.
func (st *statistics) density(o posting, size *lengths, f field) float32 {
	count := o.count(f)
	if count == 0 {
		return 0
	}
	return float32(count) / (1 - lengthEffect[f] + st.perTerm[f]*float32(size[f]))
}

func saturate(density float32) float32 { return density / (saturation + density) }

// accumulate adds what t earns each item to scores.
// It also adds to named, unless that is nil, the share of each name that t makes up.
func (s *search) accumulate(t weightedTerm, scores, named []float32) {
	anywhere, inLabels := t.weight*s.rarity(t.term), t.weight*s.rarityInLabels(t.term)*labelWeight
	for _, p := range s.parts {
		for _, o := range p.postingsOf(t.term) {
			position, size := p.positions[o.doc], &p.lengths[o.doc]
			if !s.isOpen(position) {
				continue
			}
			weighted := fieldWeight[bodyField] * s.density(o, size, bodyField)
			if o.inLabels() {
				var label float32
				for f := range bodyField {
					d := s.density(o, size, f)
					label, weighted = label+d, weighted+fieldWeight[f]*d
				}
				scores[position] += inLabels * saturate(label)
				if count := o.count(nameField); count > 0 && named != nil {
					named[position] += float32(count) / float32(size[nameField])
				}
			}
			scores[position] += anywhere * saturate(weighted)
		}
	}
}

// termsOf returns the terms of a query, each weighted by how often it comes.
func (s *search) termsOf(query string) []weightedTerm {
	var terms bag
	s.stemmer.eachTerm(query, func(t term) { terms.add(t, 1) })
	return terms.terms
}

// score fills s.scores. An item that has none of the terms scores zero.
func (s *search) score(terms []weightedTerm) {
	if len(terms) == 0 {
		return
	}
	named := s.clearScratch()
	for _, t := range terms {
		t.weight *= (querySaturation + 1) / (querySaturation + t.weight)
		s.accumulate(t, s.scores, named)
	}
	for position, share := range named {
		if share > 0 {
			s.scores[position] *= 1 + nameBonus*share
		}
	}
	s.favourRelated()
}
