package rank

import "slices"

// A termID numbers the terms that one builder has met.
type termID int32

const stopWord termID = -1

// termState is a term, and what the open segment holds of it.
type termState struct {
	term     term
	postings uint32
	end      uint32 // one past its latest entry
}

// A vocabulary remembers the term of each word, so that a word is stemmed once.
type vocabulary struct {
	stemmer        stemmer
	byWord, byTerm idTable
	states         []termState // by termID
}

func (v *vocabulary) wordID(hash uint64, word string) termID {
	id, known := v.byWord.get(hash)
	if !known {
		id = stopWord
		if t, ok := v.stemmer.term(word); ok {
			id = v.termID(t)
		}
		v.byWord.put(hash, id)
	}
	return id
}

func (v *vocabulary) termID(t term) termID {
	id, known := v.byTerm.get(uint64(t))
	if !known {
		id = termID(len(v.states))
		v.byTerm.put(uint64(t), id)
		v.states = append(roomy(v.states), termState{term: t})
	}
	return id
}

// mostTerms bounds the memory of a vocabulary on text that never repeats itself.
const mostTerms = 1 << 17

// forgetIfLarge makes every termID invalid, so it is called between segments.
func (v *vocabulary) forgetIfLarge() {
	if len(v.states) > mostTerms {
		*v = vocabulary{states: v.states[:0]}
	}
}

// roomy doubles a full slice. Growing by append alone leaves four times as much garbage.
func roomy[E any](s []E) []E {
	if len(s) < cap(s) {
		return s
	}
	return slices.Grow(s, len(s)+1)
}
