package rank

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// phrases holds the name, tags and description of a segment's documents for substring search.
type phrases struct {
	columns [bodyField]column
	// grams is a signature file: bit d of a row is set if document d has a byte pair or triple that
	// hashes to that row. It rules most documents out without reading them. A row has a word for
	// each block of 64 documents, side by side, since a search reads a few rows whole.
	grams   []uint64
	blocks  int
	lexicon lexicon
}

// A column holds one field of every document, as appendPhrase writes it.
type column struct {
	text   string
	bounds []uint32 // document d is text[bounds[d]:bounds[d+1]]
}

func (c *column) at(i int) string { return c.text[c.bounds[i]:c.bounds[i+1]] }

// An openColumn is a column that is being written.
type openColumn struct {
	text []byte
	ends []uint32
}

// add writes the next document. Its texts are parted by line feeds, which no needle has.
func (c *openColumn) add(texts ...string) {
	for i, text := range texts {
		if i > 0 {
			c.text = append(c.text, '\n')
		}
		c.text = appendPhrase(c.text, text)
	}
	c.addWritten("")
}

// addWritten ends the next document with text that is already in the form of a column.
func (c *openColumn) addWritten(text string) {
	c.text = append(c.text, text...)
	c.ends = append(c.ends, uint32(len(c.text)))
}

// close returns the column, and empties c.
func (c *openColumn) close() column {
	closed := column{string(c.text), slices.Concat([]uint32{0}, c.ends)}
	c.text, c.ends = c.text[:0], c.ends[:0]
	return closed
}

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

func closePhrases(open *[bodyField]openColumn) phrases {
	docs := len(open[nameField].ends)
	blocks := (docs + 63) / 64
	p := phrases{grams: make([]uint64, blocks<<gramBits), blocks: blocks}
	for f := range bodyField {
		p.columns[f] = open[f].close()
		for doc := range docs {
			block, bit := doc/64, uint64(1)<<(doc%64)
			for row := range eachRow(p.field(doc, f)) {
				p.grams[int(row)*blocks+block] |= bit
			}
		}
	}
	p.lexicon = newLexicon(p.columns[:])
	return p
}

func (p *phrases) field(doc int, f field) string { return p.columns[f].at(doc) }

// A needle is a query prepared for substring search.
type needle struct {
	text string
	rows []uint32
}

// mostRows is enough rows to leave hardly a false candidate.
const mostRows = 32

func newNeedle(query string) needle {
	return needleOf(strings.TrimSpace(string(appendPhrase(nil, query))))
}

// needleOf takes text that is already in the form of a column.
func needleOf(text string) needle {
	n := needle{text: text}
	for row := range eachRow(n.text[:min(len(n.text), mostRows/2)]) {
		n.rows = append(n.rows, row)
	}
	return n
}

// candidates yields every document that contains one of needles, and some that do not.
func (p *phrases) candidates(needles ...needle) iter.Seq[int] {
	return func(yield func(int) bool) {
		docs := len(p.columns[nameField].bounds) - 1
		for i := range p.blocks {
			var set uint64
			for _, n := range needles {
				set |= p.candidatesIn(i, n.rows)
			}
			set &= ^uint64(0) >> max(0, (i+1)*64-docs)
			for ; set != 0; set &= set - 1 {
				if !yield(i*64 + bits.TrailingZeros64(set)) {
					return
				}
			}
		}
	}
}

// candidatesIn returns a bit for each document of a block that is in all of rows.
func (p *phrases) candidatesIn(block int, rows []uint32) uint64 {
	set := ^uint64(0)
	for _, row := range rows {
		set &= p.grams[int(row)*p.blocks+block]
		if set == 0 {
			break
		}
	}
	return set
}

func (p *phrases) contains(doc int, text string) bool {
	for f := range bodyField {
		if strings.Contains(p.field(doc, f), text) {
			return true
		}
	}
	return false
}

func (p *phrases) hasWord(doc int, word string) bool {
	if !p.contains(doc, word) {
		return false
	}
	for f := range bodyField {
		for other := range spacedWords(p.field(doc, f)) {
			if other == word {
				return true
			}
		}
	}
	return false
}

// A tier says where the whole query was found. A higher tier outranks any score.
type tier uint8

const (
	wordsOnly    tier = iota
	possibleName      // a slip away from a query that may be right
	bestByWords       // stays ahead of such a name
	inDescription
	inTag
	inName
	namePrefix
	nearName // a slip away from a mistyped query
	exactName
)

// shortTier returns the tier that a document earns by its name and tags.
func (p *phrases) shortTier(doc int, n needle) tier {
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
