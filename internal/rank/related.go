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
	for _, p := range s.parts {
		p.clearScratch()
	}
	s.weigh(s.topic(top), func(p *partSearch, postings termPostings, w worth) {
		s.addLabels(p, postings.inLabels, w, p.scratch)
	})
	var most float32
	for _, p := range s.parts {
		for _, related := range p.scratch {
			if related > most { // slices.Max, which minds NaN, is several times slower
				most = related
			}
		}
	}
	if most == 0 {
		return
	}
	top[0].in.scratch[top[0].doc] = most
	scale := relatedWeight * top[0].score / most
	for _, p := range s.parts {
		for doc, related := range p.scratch {
			if related > 0 && p.scores[doc] > 0 {
				p.scores[doc] += scale * related
			}
		}
	}
}

// topic returns the terms that are most typical of the labels of hits, which stand best first.
func (s *search) topic(hits []hit) []weightedTerm {
	var topic bag
	for _, h := range hits {
		size, share := h.in.lengths[h.doc], h.score/hits[0].score
		// A runner-up counts only if it is close.
		weight := share * share * share * share / float32(size[nameField]+size[tagsField]+size[descriptionField])
		for f := range bodyField {
			s.stemmer.eachTerm(h.label(f), func(t term) { topic.add(t, weight) })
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
	closed := 0
	for _, p := range s.parts {
		closed += p.unseen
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
