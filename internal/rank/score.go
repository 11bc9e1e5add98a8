package rank

import "slices"

// The score is BM25F with its usual constants, and additions that docs/search.md explains.
const (
	saturation      = 1.2  // BM25's k1: how soon more occurrences in a document stop counting
	querySaturation = 2    // k3: the same for occurrences in the query
	partWeight      = 0.25 // of two more BM25 scores: over the labels alone, and over the body alone
	nameBonus       = 0.5  // share added to the score when the query has every word of the name
)

var (
	fieldWeight = [fieldCount]float32{nameField: 5, tagsField: 3, descriptionField: 3, bodyField: 0.3}
	// lengthEffect is BM25's b. Bodies differ in length a hundredfold, and a long one is
	// rarely about more than a short one, so there only the density of a term counts.
	lengthEffect = [fieldCount]float32{nameField: 0.75, tagsField: 0.75, descriptionField: 0.75, bodyField: 1}
)

func saturate(density float32) float32 { return density / (saturation + density) }

// worth is the most that a term can earn by each of its rarities.
type worth struct{ anywhere, inLabels float32 }

// termsAtOnce bounds the postings that a search holds in memory.
const termsAtOnce = 10

// weigh calls add with the postings and the worth of each term, in order within each part.
// It returns the worths.
func (s *search) weigh(terms []weightedTerm, add func(*partSearch, termPostings, worth)) []worth {
	worths := make([]worth, 0, len(terms))
	var loaded []worth // of the terms that the parts have loaded
	// The cores wait for each other once a batch: a worth needs the counts of all parts.
	addAndLoad := func(next []weightedTerm) {
		s.inEachPart(func(p *partSearch) {
			for i, w := range loaded {
				add(p, p.loaded[i], w)
			}
			p.load(next...)
		})
	}
	for batch := range slices.Chunk(terms, termsAtOnce) {
		addAndLoad(batch)
		for i, t := range batch {
			worths = append(worths, s.worthOfLoaded(i, t.weight))
		}
		loaded = worths[len(worths)-len(batch):]
	}
	addAndLoad(nil)
	return worths
}

func (s *search) worthOfLoaded(i int, weight float32) worth {
	docs, docsInLabels := 0, 0
	for _, p := range s.parts {
		docs, docsInLabels = docs+p.loaded[i].docs, docsInLabels+p.loaded[i].docsInLabels
	}
	return worth{weight * s.idf(docs), weight * s.idf(docsInLabels)}
}

// earned returns the score of a posting that is in a label.
func (st *statistics) earned(o posting, size *lengths, w worth) float32 {
	body := st.density(o, size, bodyField)
	var label float32
	weighted := fieldWeight[bodyField] * body
	if o.inNameOrTags() {
		name, tags := st.density(o, size, nameField), st.density(o, size, tagsField)
		label, weighted = name+tags, weighted+fieldWeight[nameField]*name+fieldWeight[tagsField]*tags
	}
	description := st.density(o, size, descriptionField)
	label, weighted = label+description, weighted+fieldWeight[descriptionField]*description
	return w.anywhere*saturate(weighted) + partWeight*(w.inLabels*saturate(label)+w.anywhere*saturate(body))
}

// addLabels adds to scores what a term earns the documents that have it in a label.
func (st *statistics) addLabels(p *partSearch, postings []posting, w worth, scores []float32) {
	for _, o := range postings {
		if o.isOpen(p.closed) {
			scores[o.doc] += st.earned(o, &p.lengths[o.doc], w)
		}
	}
}

// addBodies adds what a term earns the documents that have it only in the body. Most postings
// are such, so this is earned without the labels, and with both fractions over one divisor.
func (st *statistics) addBodies(p *partSearch, postings []posting, w worth) {
	// Slices of one length need one bounds check.
	scores, closed, sizes := p.scores, p.closed[:len(p.scores)], p.lengths[:len(p.scores)]
	// All that is the same for each posting is multiplied out beforehand.
	weight, norm := fieldWeight[bodyField], st.norms[bodyField]
	halfway := lengthNorm{saturation * norm.base, saturation * norm.perTerm}
	perHalf, perCount := w.anywhere*(weight+partWeight), w.anywhere*weight*(1+partWeight)
	for _, o := range postings {
		if o.isOpen(closed) {
			count, half := float32(o.counts), halfway.of(sizes[o.doc][bodyField])
			scores[o.doc] += count * (perHalf*half + perCount*count) / ((half + weight*count) * (half + count))
		}
	}
}

// addNameShares adds to p.scratch the share of each name that a term makes up.
func (p *partSearch) addNameShares(postings []posting) {
	for _, o := range postings {
		if o.inName() && o.isOpen(p.closed) {
			p.scratch[o.doc] += float32(o.count(nameField)) / float32(p.lengths[o.doc][nameField])
		}
	}
}

// favourNames applies the name shares, and counts the documents that have a score.
func (p *partSearch) favourNames() (scored int) {
	scores := p.scores[:len(p.scratch)]
	for doc, share := range p.scratch {
		score := scores[doc] * (1 + nameBonus*share)
		scores[doc] = score
		if score > 0 {
			scored++
		}
	}
	return scored
}

// score fills the scores. An item that has no term of the query scores zero.
func (s *search) score(q *query) {
	if len(q.terms) == 0 {
		return
	}
	terms := slices.Clone(q.terms)
	for i, t := range terms {
		terms[i].weight *= (querySaturation + 1) / (querySaturation + t.weight)
	}
	for _, p := range s.parts {
		p.clearScratch()
	}
	worths := s.weigh(terms, func(p *partSearch, postings termPostings, w worth) {
		s.addLabels(p, postings.inLabels, w, p.scores)
		s.addBodies(p, postings.inBodyOnly, w)
		p.addNameShares(postings.inLabels)
	})
	for _, p := range s.parts {
		s.scored += p.favourNames()
	}
	rarities := make([]float32, len(terms))
	for i, t := range terms {
		rarities[i] = worths[i].anywhere / t.weight
	}
	top := best{limit: rereadHits}
	s.collectScored(&top)
	top.trim()
	s.favourPairs(q, rarities, top.hits)
	if s.scored > leaders {
		top.trim()
		s.favourRelated(top.hits[:leaders])
	}
}
