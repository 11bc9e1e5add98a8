package rank

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/russian"
)

// A term is the hash of a word's stem.
type term uint64

// longestStemmed is the length in bytes past which a word is no word of a language.
const longestStemmed = 48

// A stemmer turns words into terms. The zero value is ready, for one goroutine.
type stemmer struct {
	env snowballstem.Env
}

// term returns the term of a word from eachWord, or false for a stop word.
func (s *stemmer) term(word string) (term, bool) {
	word = strings.ToLower(word)
	if isStopWord(word) {
		return 0, false
	}
	return term(hashMore(hashSeed, s.stem(word))), true
}

func (s *stemmer) stem(word string) string {
	last, _ := utf8.DecodeLastRuneInString(word)
	var stem func(*snowballstem.Env) bool
	switch {
	case len(word) > longestStemmed:
		return word
	case strings.ContainsRune(englishEndings, last):
		stem = english.Stem
	case unicode.Is(unicode.Cyrillic, last):
		stem = russian.Stem
	default:
		return word
	}
	s.env.SetCurrent(word)
	stem(&s.env)
	return s.env.Current()
}

// englishEndings are the last letters of the suffixes that the English stemmer knows.
const englishEndings = "cdegilmnrsty"

// isStopWord reports whether word is an English function word, which says nothing about a topic.
func isStopWord(word string) bool {
	switch word {
	case "a", "an", "the", "this", "that", "these", "those", "each", "any", "some", "such", "all", "both",
		"and", "or", "but", "if", "then", "than", "so", "as", "not", "no", "also", "only", "there", "here",
		"of", "in", "on", "at", "to", "for", "from", "by", "with", "into", "about", "via", "per",
		"i", "me", "my", "we", "us", "our", "you", "your", "it", "its", "they", "them", "their",
		"what", "which", "who", "when", "where", "why", "how", "please", "s", "t",
		"am", "is", "are", "was", "were", "be", "been", "being", "do", "does", "did", "has", "have", "had",
		"can", "could", "will", "would", "shall", "should", "may", "might", "must":
		return true
	}
	return false
}

// A termCache is the stemmer of a search, which reads the labels of its best results and meets the same words again.
type termCache struct {
	stemmer
	recent [2048]struct {
		hash uint64
		term term // zero for a stop word
	}
}

// termOf is term for a word whose hash is known.
func (c *termCache) termOf(hash uint64, word string) (term, bool) {
	slot := &c.recent[hash%uint64(len(c.recent))]
	if slot.hash != hash {
		slot.hash = hash
		slot.term, _ = c.term(word)
	}
	return slot.term, slot.term != 0
}

func (c *termCache) eachTerm(text string, emit func(term)) {
	eachWord(text, func(hash uint64, word string) {
		if t, ok := c.termOf(hash, word); ok {
			emit(t)
		}
	})
}
