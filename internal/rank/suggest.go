package rank

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/skilldriver/skilldriver/internal/text"
)

const mostSuggestions = 3

// Suggest returns up to three words of labels that look like words of query, for a search that found
// nothing. They may be further away than Search dares to correct. keep is as for Search.
func (ix *Index[T]) Suggest(query string, keep func(i int) bool) (words []string) {
	if ix == nil {
		return nil
	}
	ix.withSearch(0, keep, func(s *search) { words = s.suggest(newNeedle(query).text) })
	return words
}

// suggest gives the best word for each word of a folded query before the second best for any.
func (s *search) suggest(query string) (words []string) {
	var near [][]string
	for word := range spacedWords(query) {
		if !isSpelt(word) || isStopWord(word) {
			continue
		}
		edits := min(3, (utf8.RuneCountInString(word)+3)/4)
		if near = append(near, s.nearWords(word, edits, mostSuggestions)); len(near) == mostCorrections {
			break
		}
	}
	for place := range mostSuggestions {
		for _, others := range near {
			if place < len(others) && !slices.Contains(words, others[place]) {
				words = append(words, others[place])
			}
		}
	}
	return words[:min(len(words), mostSuggestions)]
}

// nearWords returns up to limit words from the labels of open items that are at most edits away from word.
// The nearest come first, and of those the commonest.
func (s *search) nearWords(word string, edits, limit int) (near []string) {
	byDistance := make([][]string, edits+1)
	seen := map[string]bool{word: true}
	for _, p := range s.parts {
		for other := range p.phrases.lexicon.candidates(word, edits) {
			if seen[other] {
				continue
			}
			seen[other] = true
			if distance := text.Distance(word, other); distance <= edits {
				byDistance[distance] = append(byDistance[distance], other)
			}
		}
	}
	for _, words := range byDistance {
		if len(near) < limit {
			near = append(near, s.commonestFirst(words)...)
		}
	}
	return near[:min(len(near), limit)]
}

// commonestFirst sorts words, and drops those that only closed items have.
func (s *search) commonestFirst(words []string) []string {
	uses := make(map[string]int, len(words))
	for _, word := range words {
		uses[word] = s.uses(word)
	}
	words = slices.DeleteFunc(words, func(word string) bool { return uses[word] == 0 })
	slices.SortFunc(words, func(x, y string) int { return cmp.Or(uses[y]-uses[x], strings.Compare(x, y)) })
	return words
}

// uses counts the open items that have a form of word in a label. It is zero unless one has
// this very form, since a lexicon also holds the words of items that the search may not see.
func (s *search) uses(word string) (docs int) {
	t, _ := s.stemmer.term(word)
	isSeen := false
	for _, p := range s.parts {
		for _, o := range p.loadOne(t).inLabels {
			if o.isOpen(p.closed) {
				docs++
				isSeen = isSeen || p.phrases.hasWord(int(o.doc), word)
			}
		}
	}
	if !isSeen {
		return 0
	}
	return docs
}
