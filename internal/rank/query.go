package rank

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

// add returns the index of t.
func (b *bag) add(t term, weight float32) int {
	i, known := b.index[t]
	if !known {
		if b.index == nil {
			b.index = map[term]int{}
		}
		i, b.index[t] = len(b.terms), len(b.terms)
		b.terms = append(b.terms, weightedTerm{term: t})
	}
	b.terms[i].weight += weight
	return i
}

// A query holds the terms of a text, each weighted by how often it comes.
type query struct {
	bag
	pairs    map[pair]bool // of the terms that stand side by side
	openings [256]bool     // of its words
}

// A pair is the indexes of two terms of a query, the lesser first.
type pair [2]int

func pairOf(i, j int) pair { return pair{min(i, j), max(i, j)} }

func (c *termCache) query(text string) *query {
	q := &query{pairs: map[pair]bool{}}
	previous := -1
	eachWord(text, func(hash uint64, word string) {
		t, counts := c.termOf(hash, word)
		if !counts {
			return
		}
		i := q.add(t, 1)
		if previous >= 0 && previous != i {
			q.pairs[pairOf(previous, i)] = true
		}
		q.openings[openingOf(word)], previous = true, i
	})
	return q
}

// openingOf hashes the first three bytes of a word, which other forms of it nearly always share.
func openingOf(word string) uint8 {
	const lowerCase = 'a' - 'A'
	var hash uint8
	for i := range min(3, len(word)) {
		hash = hash*31 + (word[i] | lowerCase)
	}
	return hash
}
