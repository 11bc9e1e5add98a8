package rank

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skilldriver/skilldriver/internal/text"
)

const (
	// shortestCorrected is in letters. Most shorter words are a slip away from several others.
	shortestCorrected = 4
	// A query with more terms than mostCorrectedTerms is a task. Its other words carry it,
	// and its unknown ones are file names and identifiers.
	mostCorrectedTerms = 12
	mostCorrections    = 4
	// nearNamePlace is where a name stands that is a slip away from a query of real words.
	nearNamePlace = 3
)

// isMistyped reports whether a short query has a word that no item has, and is not a fragment of a label.
func (s *search) isMistyped(terms []weightedTerm, n needle) bool {
	if len(terms) > mostCorrectedTerms {
		return false
	}
	hasUnknown := slices.ContainsFunc(terms, func(t weightedTerm) bool { return !s.knows(t.term) })
	return hasUnknown && !s.hasPhrase(n)
}

func (s *search) knows(t term) bool {
	return slices.ContainsFunc(s.parts, func(p *partSearch) bool { return p.seenWith(t) > 0 })
}

func (s *search) hasPhrase(n needle) bool {
	for _, p := range s.parts {
		for doc := range p.phrases.candidates(n) {
			if !p.closed[doc] && p.phrases.contains(doc, n.text) {
				return true
			}
		}
	}
	return false
}

// correct replaces the unknown words of a folded query by the commonest words that are a slip away.
func (s *search) correct(query string) string {
	var corrected strings.Builder
	rest, tries := query, 0
	for word := range spacedWords(query) {
		before, after, _ := strings.Cut(rest, word)
		if tries < mostCorrections && s.needsCorrection(word) {
			tries++
			if near := s.nearWords(word, 1, 1); len(near) > 0 {
				word = near[0]
			}
		}
		corrected.WriteString(before + word)
		rest = after
	}
	return corrected.String() + rest
}

func (s *search) needsCorrection(word string) bool {
	if !isSpelt(word) || utf8.RuneCountInString(word) < shortestCorrected {
		return false
	}
	t, counts := s.stemmer.term(word)
	return counts && !s.knows(t)
}

// nearNames yields the open items whose name is a slip away from the whole query, as hits of this tier.
func (s *search) nearNames(query string, t tier) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		if len(query) > text.MaxTypedBytes || utf8.RuneCountInString(query) < shortestSpelt {
			return
		}
		// A slip leaves one of the halves around the middle character as it is.
		characters := []rune(query)
		middle := len(characters) / 2
		halves := []needle{needleOf(string(characters[:middle])), needleOf(string(characters[middle+1:]))}
		for _, p := range s.parts {
			for doc := range p.phrases.candidates(halves...) {
				if isSlip(query, p.phrases.field(doc, nameField)) && !p.closed[doc] && !yield(p.hit(t, doc)) {
					return
				}
			}
		}
	}
}

// isSlip is false where only a number differs, since that is another version or item.
func isSlip(typed, name string) bool {
	if max(len(typed)-len(name), len(name)-len(typed)) > utf8.UTFMax {
		return false
	}
	inTyped, inName, isSlip := text.Slip(typed, name)
	if !isSlip {
		return false
	}
	onlyDigitsDiffer := strings.TrimFunc(inTyped+inName, unicode.IsDigit) == ""
	return !onlyDigitsDiffer || !hasDigit(typed) || !hasDigit(name)
}

// offerNearNames puts first the names that a mistyped query was meant to be.
func (s *search) offerNearNames(query string) {
	for h := range s.nearNames(query, nearName) {
		s.offer(h)
	}
}

// raiseNearNames allows for a slip that made another real word. The query may as well be right,
// so the results that have it whole, and the best two of the others, keep their places.
func (s *search) raiseNearNames(query string) {
	if s.total >= nearNamePlace {
		return
	}
	near := slices.Collect(s.nearNames(query, possibleName))
	if len(near) == 0 {
		return
	}
	ahead := best{limit: nearNamePlace - 1 - s.total}
	s.collectScored(&ahead)
	ahead.trim()
	for _, h := range ahead.hits {
		h.tier = bestByWords
		s.offer(h)
	}
	for _, h := range near {
		if !h.in.closed[h.doc] {
			s.offer(h)
		}
	}
}
