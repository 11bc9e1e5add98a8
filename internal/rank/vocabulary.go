package rank

// A termID numbers the terms that one builder has met.
type termID int32

const stopWord termID = -1

// termState is what the open segment holds of a term.
type termState struct {
	postings uint32
	end      uint32 // one past its latest entry
}

// A vocabulary remembers the term of each word, so that a word is stemmed once.
type vocabulary struct {
	stemmer stemmer
	byWord  map[uint64]termID
	byTerm  map[term]termID
	terms   []term      // by termID
	states  []termState // by termID
}

// mostWords bounds the memory of a vocabulary on text that never repeats itself.
const mostWords = 1 << 17

func (v *vocabulary) wordID(hash uint64, word string) termID {
	id, known := v.byWord[hash]
	if !known {
		id = stopWord
		if t, ok := v.stemmer.term(word); ok {
			id = v.termID(t)
		}
		if v.byWord == nil {
			v.byWord = map[uint64]termID{}
		}
		v.byWord[hash] = id
	}
	return id
}

func (v *vocabulary) termID(t term) termID {
	id, known := v.byTerm[t]
	if !known {
		id = termID(len(v.terms))
		if v.byTerm == nil {
			v.byTerm = map[term]termID{}
		}
		v.byTerm[t] = id
		v.terms, v.states = append(v.terms, t), append(v.states, termState{})
	}
	return id
}

// forgetIfLarge makes every termID invalid, so it is called between segments.
func (v *vocabulary) forgetIfLarge() {
	if len(v.terms) > mostWords {
		clear(v.byWord)
		clear(v.byTerm)
		v.terms, v.states = v.terms[:0], v.states[:0]
	}
}
