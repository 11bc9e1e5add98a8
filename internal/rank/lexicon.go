package rank

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A lexicon holds the distinct words of a segment's labels as they are spelt, which its terms do not tell.
type lexicon struct {
	words  column
	shapes []uint32 // of each word, sorted
}

// The lengths, in letters, of the words that are worth spelling right.
const (
	shortestSpelt = 3
	longestSpelt  = 32
)

// A shape is a word's length, above a bit for each letter that it has. Other alphabets share those bits.
const (
	letterBits = 26
	letterMask = 1<<letterBits - 1
)

func shapeOf(word string) (shape uint32) {
	for _, r := range word {
		shape = shape + 1<<letterBits | 1<<(r%letterBits)
	}
	return shape
}

// spacedWords yields the words of folded text, but for those of scripts without spaces.
func spacedWords(folded string) iter.Seq[string] {
	return strings.FieldsFuncSeq(folded, func(r rune) bool { return !isWordRune(r) || isDense(r) })
}

// isSpelt reports whether word can be mistyped or be a correction. One with a digit is an identifier.
func isSpelt(word string) bool {
	letters := utf8.RuneCountInString(word)
	return shortestSpelt <= letters && letters <= longestSpelt && !hasDigit(word)
}

func hasDigit(s string) bool { return strings.ContainsFunc(s, unicode.IsDigit) }

func newLexicon(labels []column) lexicon {
	type shapedWord struct {
		shape uint32
		word  string
	}
	var words []shapedWord
	var seen idTable
	for _, c := range labels {
		for doc := range len(c.bounds) - 1 {
			for word := range spacedWords(c.at(doc)) {
				hash := hashMore(hashSeed, word)
				if seen.get(hash) != noTerm {
					continue
				}
				seen.put(hash, 1)
				if isSpelt(word) && !isStopWord(word) {
					words = append(words, shapedWord{shapeOf(word), word})
				}
			}
		}
	}
	slices.SortFunc(words, func(x, y shapedWord) int { return cmp.Compare(x.shape, y.shape) })
	var spellings openColumn
	shapes := make([]uint32, len(words))
	for i, w := range words {
		spellings.addWritten(w.word)
		shapes[i] = w.shape
	}
	return lexicon{spellings.close(), shapes}
}

// candidates yields every word that is at most slips away from word, and some that are not.
// A slip changes the length by one at most, and gains and loses at most one letter.
func (l *lexicon) candidates(word string, slips int) iter.Seq[string] {
	return func(yield func(string) bool) {
		shape := shapeOf(word)
		length, letters := int(shape>>letterBits), shape&letterMask
		start, _ := slices.BinarySearch(l.shapes, uint32(max(0, length-slips))<<letterBits)
		end, _ := slices.BinarySearch(l.shapes, uint32(length+slips+1)<<letterBits)
		for i, other := range l.shapes[start:end] {
			if bits.OnesCount32(letters&^other) > slips || bits.OnesCount32(other&letterMask&^letters) > slips {
				continue
			}
			if !yield(l.words.at(start + i)) {
				return
			}
		}
	}
}
