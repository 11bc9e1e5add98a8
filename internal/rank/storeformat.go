package rank

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"unicode"
	"unsafe"

	"golang.org/x/text/unicode/norm"
)

// A stored segment is its postings, then its head, and then the size of the head in 8 bytes.
// The head is a list of arrays, each a length in 8 bytes and elements as they lie in memory,
// padded to 8 bytes. It has a checksum for each page of the postings. Its own is kept elsewhere.
const (
	wordSize     = 8
	postingSize  = int(unsafe.Sizeof(posting{}))
	pagePostings = 256
)

// formatVersion must grow whenever the same skill could be stored differently: with a change
// to the layout, to the words, stop words or stems, or to what a caller puts in a [Doc].
const formatVersion = 1

// Format names the way in which this program stores segments. One that was stored in another
// way must not be opened. Besides formatVersion it covers the Unicode tables and how a sample
// is stored, which shows the byte order and most changes that forget the version.
func Format() string { return format() }

var format = sync.OnceValue(func() string {
	const sample = "The C++ Skies generously re-Used naïve_ＰＤＦs, 2 счетами 发票"
	var w Writer
	w.Add(1, Doc{Name: "a name", Description: sample, WhenToUse: "when asked", Tags: []string{"x", "y"}, Body: sample})
	checksum, _ := w.Flush(io.Discard) // that cannot fail
	return fmt.Sprintf("%d %s %s %08x", formatVersion, unicode.Version, norm.Version, checksum)
})

// head is all of a stored segment but its postings.
type head struct {
	*segment
	keys          []int64 // of each document, in ascending order
	pageChecksums []uint32
}

// arrays passes each array of the head to c. What is added here needs a check in isSound.
func (h *head) arrays(c *codec) {
	array(c, &h.keys)
	array(c, &h.pageChecksums)
	array(c, &h.terms)
	array(c, &h.starts)
	array(c, &h.lengths)
	array(c, &h.phrases.grams)
	for f := range h.phrases.columns {
		c.column(&h.phrases.columns[f])
	}
	c.column(&h.phrases.lexicon.words)
	array(c, &h.phrases.lexicon.shapes)
}

// isSound reports whether a search of a segment with so many postings stays within the arrays.
func (h *head) isSound(postings int) bool {
	docs, lexicon := len(h.keys), &h.phrases.lexicon
	for _, c := range h.phrases.columns {
		if !divides(c.bounds, docs, len(c.text)) {
			return false
		}
	}
	counted := docs > 0 && len(h.lengths) == docs && len(h.pageChecksums) == pagesOf(postings)
	return counted && len(h.phrases.grams) == h.phrases.blocks<<gramBits &&
		slices.IsSorted(h.terms) && divides(h.starts, len(h.terms), postings) &&
		slices.IsSorted(lexicon.shapes) && divides(lexicon.words.bounds, len(lexicon.shapes), len(lexicon.words.text))
}

// divides reports whether bounds cut something of this length into so many pieces.
func divides(bounds []uint32, pieces, length int) bool {
	return len(bounds) == pieces+1 && slices.IsSorted(bounds) && int64(bounds[pieces]) == int64(length)
}

func pagesOf(postings int) int { return (postings + pagePostings - 1) / pagePostings }

func (h *head) encode() []byte {
	var c codec
	h.arrays(&c)
	return c.data
}

// decodeHead returns a head that shares the memory of data, which must be aligned to a word.
func decodeHead(data []byte, postings int) (h head, ok bool) {
	h.segment = &segment{}
	c := codec{data: data, decoding: true}
	h.arrays(&c)
	h.phrases.blocks = (len(h.keys) + 63) / 64
	if c.failed || !h.isSound(postings) {
		return head{}, false
	}
	h.fillBuckets()
	for _, size := range h.lengths {
		for f := range fieldCount {
			h.sum[f] += uint64(size[f])
		}
	}
	return h, true
}

// A codec appends arrays to data or, if it is decoding, takes them from it.
type codec struct {
	data             []byte
	decoding, failed bool
}

// array encodes or decodes a slice whose elements hold no pointer.
func array[E any](c *codec, s *[]E) {
	if !c.decoding {
		c.data = append(binary.NativeEndian.AppendUint64(c.data, uint64(len(*s))), bytesOf(*s)...)
		c.data = append(c.data, make([]byte, padding(len(c.data)))...)
		return
	}
	if len(c.data) < wordSize {
		c.failed = true
		return
	}
	length, rest := binary.NativeEndian.Uint64(c.data), c.data[wordSize:]
	elementSize := int(unsafe.Sizeof(*new(E)))
	if length > uint64(len(rest)/elementSize) {
		c.failed = true
		return
	}
	if length > 0 {
		*s = unsafe.Slice((*E)(unsafe.Pointer(&rest[0])), length)
	}
	size := int(length) * elementSize
	c.data = rest[size+padding(size):]
}

func (c *codec) column(col *column) {
	text := unsafe.Slice(unsafe.StringData(col.text), len(col.text))
	array(c, &text)
	col.text = unsafe.String(unsafe.SliceData(text), len(text))
	array(c, &col.bounds)
}

func padding(size int) int { return -size & (wordSize - 1) }

// bytesOf returns the memory of a slice whose elements hold no pointer.
func bytesOf[E any](s []E) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(E))))
}

func checksumOf(data []byte) uint32 { return crc32.ChecksumIEEE(data) }
