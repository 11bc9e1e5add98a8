package rank

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// phrases holds the name, tags and description of a segment's documents for substring search.
type phrases struct {
	text   string   // every field of every document, as appendPhrase writes it
	bounds []uint32 // field f of document d starts at bounds[d*phraseFields+f]
	grams  []gramBlock
}

const phraseFields = int(bodyField)

// A gramBlock is a signature file for 64 documents: bit d of a row is set if document d has a
// byte pair or triple that hashes to that row. It rules most documents out without reading them.
type gramBlock [1 << gramBits]uint64

const gramBits = 10

// eachRow yields the row of each byte pair and triple of s.
func eachRow(s string) iter.Seq[uint32] {
	const spread = 0x9E3779B1
	return func(yield func(uint32) bool) {
		var window uint32
		for i := range len(s) {
			window = window<<8 | uint32(s[i])
			if i >= 1 && !yield((window&0xFFFF)*spread>>(32-gramBits)) {
				return
			}
			if i >= 2 && !yield((window&0xFFFFFF)*spread>>(32-gramBits)) {
				return
			}
		}
	}
}

func newPhrases(text []byte, bounds []uint32) phrases {
	docs := len(bounds) / phraseFields
	p := phrases{string(text), slices.Clone(bounds), make([]gramBlock, (docs+63)/64)}
	for doc := range docs {
		block, bit := &p.grams[doc/64], uint64(1)<<(doc%64)
		for row := range eachRow(p.text[bounds[doc*phraseFields]:bounds[(doc+1)*phraseFields]]) {
			block[row] |= bit
		}
	}
	return p
}

func (p *phrases) field(doc int, f field) string {
	at := doc*phraseFields + int(f)
	return p.text[p.bounds[at]:p.bounds[at+1]]
}

// A needle is a query prepared for substring search.
type needle struct {
	text string
	rows []uint32
}

// mostRows is enough rows to leave hardly a false candidate.
const mostRows = 32

func newNeedle(query string) needle {
	n := needle{text: strings.TrimSpace(string(appendPhrase(nil, query)))}
	for row := range eachRow(n.text[:min(len(n.text), mostRows/2)]) {
		n.rows = append(n.rows, row)
	}
	return n
}

// candidates yields every document that contains n, and some that do not.
func (p *phrases) candidates(n needle) iter.Seq[int] {
	return func(yield func(int) bool) {
		docs := len(p.bounds) / phraseFields
		for i := range p.grams {
			set := ^uint64(0) >> max(0, (i+1)*64-docs)
			for _, row := range n.rows {
				if set &= p.grams[i][row]; set == 0 {
					break
				}
			}
			for ; set != 0; set &= set - 1 {
				if !yield(i*64 + bits.TrailingZeros64(set)) {
					return
				}
			}
		}
	}
}

// A tier says where the whole query was found. A higher tier outranks any score.
type tier uint8

const (
	wordsOnly tier = iota
	inDescription
	inTag
	inName
	namePrefix
	exactName
)

// labelTier returns the tier that a document earns by its name and tags.
func (p *phrases) labelTier(doc int, n needle) tier {
	name := p.field(doc, nameField)
	switch at := strings.Index(name, n.text); {
	case at == 0 && len(name) == len(n.text):
		return exactName
	case at == 0:
		return namePrefix
	case at > 0:
		return inName
	case strings.Contains(p.field(doc, tagsField), n.text):
		return inTag
	}
	return wordsOnly
}
