package rank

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

func (s *search) worthOf(t weightedTerm) worth {
	return worth{t.weight * s.rarity(t.term), t.weight * s.rarityInLabels(t.term)}
}

// earned returns the score of a posting that is in a label.
func (st *statistics) earned(o posting, size *lengths, w worth) float32 {
	body := st.density(o, size, bodyField)
	var label float32
	weighted := fieldWeight[bodyField] * body
	for f := range bodyField {
		d := st.density(o, size, f)
		label, weighted = label+d, weighted+fieldWeight[f]*d
	}
	return w.anywhere*saturate(weighted) + partWeight*(w.inLabels*saturate(label)+w.anywhere*saturate(body))
}

// addLabels adds to scores what t earns the items that have it in a label.
// It also adds to named, unless that is nil, the share of each name that t makes up.
func (s *search) addLabels(t term, w worth, scores, named []float32) {
	for _, p := range s.parts {
		for _, o := range p.labelPostingsOf(t) {
			position, size := p.positions[o.doc], &p.lengths[o.doc]
			if !s.isOpen(position) {
				continue
			}
			scores[position] += s.earned(o, size, w)
			if count := o.count(nameField); count > 0 && named != nil {
				named[position] += float32(count) / float32(size[nameField])
			}
		}
	}
}

// addBodies adds what t earns the items that have it only in the body. Most postings are
// such, so this is earned without the labels, and with both fractions over one divisor.
func (s *search) addBodies(t term, w worth) {
	scores, open, weight := s.scores, s.open, fieldWeight[bodyField]
	for _, p := range s.parts {
		postings := p.postingsOf(t)
		for _, o := range postings[countInLabels(postings):] {
			position := p.positions[o.doc]
			if position == gone || !open[position] {
				continue
			}
			count, half := float32(o.counts), saturation*s.norm(&p.lengths[o.doc], bodyField)
			joint, alone := half+weight*count, half+count
			scores[position] += w.anywhere * count * (weight*alone + partWeight*joint) / (joint * alone)
		}
	}
}

// score fills s.scores. An item that has no term of the query scores zero.
func (s *search) score(q *query) {
	if len(q.terms) == 0 {
		return
	}
	named, rarities := s.clearScratch(), make([]float32, len(q.terms))
	for i, t := range q.terms {
		t.weight *= (querySaturation + 1) / (querySaturation + t.weight)
		w := s.worthOf(t)
		s.addLabels(t.term, w, s.scores, named)
		s.addBodies(t.term, w)
		rarities[i] = w.anywhere / t.weight
	}
	top, matches := best{limit: rereadHits}, 0
	for position, score := range s.scores {
		if score > 0 {
			matches++
			s.scores[position] *= 1 + nameBonus*named[position]
			top.offer(hit{score: s.scores[position], position: int32(position)})
		}
	}
	top.trim()
	s.favourPairs(q, rarities, top.hits)
	if matches > leaders {
		top.trim()
		s.favourRelated(top.hits[:leaders])
	}
}
