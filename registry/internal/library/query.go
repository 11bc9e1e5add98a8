package library

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// query is the q of a listing: words that must all occur. It filters and does not rank, so that
// pages keep their order.
type query struct {
	words  []string
	sketch sketch
}

// searchable is the text that a query looks in.
type searchable struct {
	sketch sketch
	text   string
}

// sketch has a bit for each three bytes in a row of a text. A text that lacks one of a query's
// bits cannot match, which spares reading most of them.
type sketch [8]uint64

func (s *sketch) add(text string) {
	for i := 2; i < len(text); i++ {
		bit := (uint32(text[i-2])<<16 | uint32(text[i-1])<<8 | uint32(text[i])) * 0x9E3779B1 >> 23
		s[bit/64] |= 1 << (bit % 64)
	}
}

func fold(text string) string { return strings.ToLower(norm.NFKC.String(text)) }

func newQuery(text string) *query {
	q := &query{words: slices.Compact(slices.Sorted(strings.FieldsSeq(fold(text))))}
	for _, word := range q.words {
		q.sketch.add(word)
	}
	return q
}

func newSearchable(name, slug, description string, tags []string) searchable {
	s := searchable{text: fold(strings.Join(append([]string{name, slug, description}, tags...), "\n"))}
	s.sketch.add(s.text)
	return s
}

func (q *query) matches(s *searchable) bool {
	if len(q.words) == 0 {
		return true
	}
	var lacking uint64
	for i := range q.sketch {
		lacking |= q.sketch[i] &^ s.sketch[i]
	}
	isMissing := func(word string) bool { return !strings.Contains(s.text, word) }
	return lacking == 0 && !slices.ContainsFunc(q.words, isMissing)
}
