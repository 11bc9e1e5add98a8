package rank

import "slices"

// A termID numbers the terms that one builder has met, from one.
type termID int32

const (
	noTerm   termID = 0
	stopWord termID = -1
)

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
	states         []termState
}

func (v *vocabulary) state(id termID) *termState { return &v.states[id-1] }

func (v *vocabulary) wordID(hash uint64, word string) termID {
	id := v.byWord.get(hash)
	if id == noTerm {
		id = stopWord
		if t, ok := v.stemmer.term(word); ok {
			id = v.termID(t)
		}
		v.byWord.put(hash, id)
	}
	return id
}

func (v *vocabulary) termID(t term) termID {
	id := v.byTerm.get(uint64(t))
	if id == noTerm {
		id = termID(len(v.states) + 1)
		v.byTerm.put(uint64(t), id)
		v.states = append(roomy(v.states, usualTerms), termState{term: t})
	}
	return id
}

const (
	// usualTerms is about how many terms a few thousand skills have.
	usualTerms = 48 << 10
	// mostTerms bounds the memory of a vocabulary on text that never repeats itself.
	mostTerms = 128 << 10
)

// forgetIfLarge makes every termID invalid, so it is called between segments.
func (v *vocabulary) forgetIfLarge() {
	if len(v.states) > mostTerms {
		*v = vocabulary{states: v.states[:0]}
	}
}

// roomy makes room for one more element. Once a slice is long it goes straight to its usual
// final length, since growing by append alone would leave four times as much garbage.
func roomy[E any](s []E, usual int) []E {
	if len(s) < cap(s) || len(s) < usual/64 {
		return s
	}
	return slices.Grow(s, max(1, usual-len(s)))
}
