package rank

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// wordByte maps an ASCII letter or digit to its lower case, and every other byte to zero.
var wordByte = func() (table [256]byte) {
	for c := byte('0'); c <= '9'; c++ {
		table[c] = c
	}
	for c := byte('a'); c <= 'z'; c++ {
		table[c], table[c-'a'+'A'] = c, c
	}
	return table
}()

// Words and terms are known by their 64-bit FNV-1a hash, so an index stores no vocabulary.
const (
	hashSeed  uint64 = 14695981039346656037
	hashPrime uint64 = 1099511628211
)

func hashMore(hash uint64, s string) uint64 {
	for i := range len(s) {
		hash = (hash ^ uint64(s[i])) * hashPrime
	}
	return hash
}

// A wordFunc receives a word and the hash of its folded form. The word itself may still
// have ASCII capitals: folding it is left to the rare caller that has not seen the hash.
type wordFunc func(hash uint64, word string)

// eachWord calls emit for each word of text, in order. ASCII words cost no allocation.
func eachWord(text string, emit wordFunc) {
	for i := 0; i < len(text); {
		if c := text[i]; wordByte[c] == 0 && c < utf8.RuneSelf {
			i++
			continue
		}
		start, hash := i, hashSeed
		for ; i < len(text) && wordByte[text[i]] != 0; i++ {
			hash = (hash ^ uint64(wordByte[text[i]])) * hashPrime
		}
		if i < len(text) && text[i] >= utf8.RuneSelf {
			if n := wordPrefix(text[i:]); n > 0 {
				i += n
				i += len(languageSuffix(text[i:]))
				eachFoldedWord(fold(text[start:i]), emit)
				continue
			}
			if i == start {
				_, size := utf8.DecodeRuneInString(text[i:])
				i += size
				continue
			}
		}
		if i == start+1 {
			suffix := languageSuffix(text[i:])
			i, hash = i+len(suffix), hashMore(hash, suffix)
		}
		emit(hash, text[start:i])
	}
}

// languageSuffix returns the start of rest that makes a lone letter a name: C++, C#, F#.
func languageSuffix(rest string) string {
	switch {
	case strings.HasPrefix(rest, "++"):
		return "++"
	case strings.HasPrefix(rest, "#"):
		return "#"
	}
	return ""
}

// wordPrefix returns the length of the letters, digits and marks that start s.
func wordPrefix(s string) int {
	for i, r := range s {
		if !isWordRune(r) {
			return i
		}
	}
	return len(s)
}

func isWordRune(r rune) bool {
	switch {
	case r < utf8.RuneSelf:
		return wordByte[r] != 0
	case r >= 0x2190 && r < 0x2C00, r >= 0xFE00 && r <= 0xFE0F:
		return false // Arrows, box drawing and emoji selectors are most of Markdown's non-ASCII.
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// eachFoldedWord splits a folded run of word characters where its script changes.
func eachFoldedWord(run string, emit wordFunc) {
	for run != "" {
		first, _ := utf8.DecodeRuneInString(run)
		dense := isDense(first)
		end := strings.IndexFunc(run, func(r rune) bool { return isDense(r) != dense })
		if end < 0 {
			end = len(run)
		}
		switch part := run[:end]; {
		case dense:
			eachGram(part, emit)
		case len(strings.TrimRight(part, "+#")) > 1:
			part = strings.TrimRight(part, "+#")
			emit(hashMore(hashSeed, part), part)
		case isWordRune(first):
			emit(hashMore(hashSeed, part), part)
		}
		run = run[end:]
	}
}

// isDense reports whether r is of a script in which spaces do not mark off words.
// Korean has spaces, but attaches its particles to the word.
func isDense(r rune) bool {
	return r >= 0x0E00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// eachGram stands in for a dictionary: it emits each pair of neighbouring characters,
// each Han character (which is a word by itself), and a character that stands alone.
func eachGram(run string, emit wordFunc) {
	previous := -1
	for i, r := range run {
		end := i + utf8.RuneLen(r)
		if previous >= 0 {
			emit(hashMore(hashSeed, run[previous:end]), run[previous:end])
		}
		if end-i == len(run) || unicode.Is(unicode.Han, r) {
			emit(hashMore(hashSeed, run[i:end]), run[i:end])
		}
		previous = i
	}
}
