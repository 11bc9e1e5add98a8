package rank

import (
	"cmp"
	"slices"
)

const (
	leaders       = 3    // how many of the best results say what the topic is
	topicTerms    = 10   // how many of their terms stand for it
	relatedWeight = 0.25 // the most that an item gains, as a share of the best score
)

// favourRelated is pseudo-relevance feedback. A task often needs several skills, of which
// the query describes only one well, so results that read like the best ones move up.
// It adds no result, and the best one stays the best.
func (s *search) favourRelated(top []hit) {
	related := s.clearScratch()
	for _, t := range s.topic(top) {
		s.addLabels(t.term, s.worthOf(t), related, nil)
	}
	var most float32
	for _, score := range related {
		if score > most { // slices.Max, which minds NaN, is several times slower
			most = score
		}
	}
	if most == 0 {
		return
	}
	related[top[0].position] = most
	scale := relatedWeight * top[0].score / most
	for position, score := range s.scores {
		if score > 0 {
			s.scores[position] += scale * related[position]
		}
	}
}

// topic returns the terms that are most typical of the labels of hits, which stand best first.
func (s *search) topic(hits []hit) []weightedTerm {
	var topic bag
	for _, h := range hits {
		p, doc := s.locate(h.position)
		size, share := p.lengths[doc], h.score/hits[0].score
		// A runner-up counts only if it is close.
		weight := share * share * share * share / float32(size[nameField]+size[tagsField]+size[descriptionField])
		for f := range bodyField {
			s.stemmer.eachTerm(p.phrases.field(doc, f), func(t term) { topic.add(t, weight) })
		}
	}
	terms := s.mayBeTypical(topic.terms)
	for i, t := range terms {
		terms[i].weight *= s.rarity(t.term)
	}
	slices.SortStableFunc(terms, func(x, y weightedTerm) int { return cmp.Compare(y.weight, x.weight) })
	return terms[:min(topicTerms, len(terms))]
}

// mayBeTypical drops the terms that cannot be among the topic's, whichever documents are closed.
// The exact rarity of a common term would then take all its postings.
func (s *search) mayBeTypical(terms []weightedTerm) (kept []weightedTerm) {
	closed := -s.docs
	for _, p := range s.parts {
		closed += len(p.positions)
	}
	if closed == 0 || len(terms) <= topicTerms {
		return terms
	}
	least, most := make([]float32, len(terms)), make([]float32, len(terms))
	for i, t := range terms {
		docs := 0
		for _, p := range s.parts {
			docs += p.docsWith(t.term)
		}
		least[i], most[i] = t.weight*s.idf(docs), t.weight*s.idf(max(0, docs-closed))
	}
	slices.Sort(least)
	for i, t := range terms {
		if most[i] >= least[len(terms)-topicTerms] {
			kept = append(kept, t)
		}
	}
	return kept
}

func (s *search) locate(position int32) (part, int) {
	for _, p := range s.parts {
		if doc := slices.Index(p.positions, position); doc >= 0 {
			return p, doc
		}
	}
	panic("rank: a position is in no part")
}
