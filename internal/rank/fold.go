package rank

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// fold removes the differences that a person does not mean when typing a query: letter case,
// compatibility forms (full-width letters, ligatures), and accents on Latin and Greek letters.
// Marks in other scripts tell letters apart, so they stay.
func fold(s string) string {
	if !strings.ContainsFunc(s, needsTables) {
		return strings.ToLower(s)
	}
	s = cases.Fold().String(norm.NFKD.String(s))
	out := make([]byte, 0, len(s))
	var base rune
	for _, r := range s {
		switch {
		case r < utf8.RuneSelf || !unicode.Is(unicode.Mn, r):
			base = r
		case unicode.In(base, unicode.Latin, unicode.Greek), unicode.Is(unicode.Variation_Selector, r):
			continue
		}
		if r == 'ı' { // Turkish pairs it with I, which folds to i.
			r = 'i'
		}
		out = utf8.AppendRune(out, r)
	}
	return string(norm.NFC.Bytes(out))
}

// needsTables is false for the commonest characters that folding only puts in lower case:
// ASCII, dashes and quotes, the ideographic comma and full stop, kana, Han and Hangul.
func needsTables(r rune) bool {
	between := func(first, last rune) bool { return first <= r && r <= last }
	plain := r < utf8.RuneSelf || between('–', '—') || between('‘', '”') || between('、', '。') ||
		between('ぁ', 'ゖ') || between('ァ', 'ー') || between(0x4E00, 0x9FFF) || between(0xAC00, 0xD7A3)
	return !plain
}

// appendPhrase appends s in the form in which substrings are compared: folded, and with each
// inner run of spaces, hyphens and underscores as one space, so "Code Review" equals "code-review".
func appendPhrase(dst []byte, s string) []byte {
	start, gap := len(dst), false
	put := func(c byte) {
		if c <= ' ' || c == '-' || c == '_' {
			gap = len(dst) > start
			return
		}
		if gap {
			dst, gap = append(dst, ' '), false
		}
		dst = append(dst, c)
	}
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c >= utf8.RuneSelf || i+1 < len(s) && s[i+1] >= utf8.RuneSelf:
			// Folding can make spaces and hyphens, as it does of the full-width ones.
			end := i + 1 + nonASCIIPrefix(s[i+1:])
			for _, folded := range []byte(fold(s[i:end])) {
				put(folded)
			}
			i = end - 1
		case wordByte[c] != 0:
			put(wordByte[c])
		default:
			put(c)
		}
	}
	return dst
}

// nonASCIIPrefix returns the number of bytes before the first ASCII character of s.
func nonASCIIPrefix(s string) int {
	n := 0
	for n < len(s) && s[n] >= utf8.RuneSelf {
		n++
	}
	return n
}
