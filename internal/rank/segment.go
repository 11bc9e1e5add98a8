package rank

import (
	"math/bits"
	"slices"
)

// A field is a part of a Doc.
type field uint8

const (
	nameField field = iota
	tagsField
	descriptionField
	bodyField
	fieldCount
)

// A posting says how often a term occurs in each field of one document of a segment.
// Counts stop at the top of their bits; scores have levelled off long before.
type posting struct {
	doc    uint16
	counts uint16
}

const nameShift, tagsShift = 14, 12

var (
	countShift = [fieldCount]uint8{nameField: nameShift, tagsField: tagsShift, descriptionField: 8, bodyField: 0}
	countLimit = [fieldCount]uint16{nameField: 3, tagsField: 3, descriptionField: 15, bodyField: 255}
)

func (p posting) count(f field) uint16 { return p.counts >> countShift[f] & countLimit[f] }

// inLabels reports whether the term is in the name, the tags or the description.
func (p posting) inLabels() bool { return p.counts > countLimit[bodyField] }

// The counts of the name and the tags have the top bits.
func (p posting) inNameOrTags() bool { return p.counts >= 1<<tagsShift }
func (p posting) inName() bool       { return p.counts >= 1<<nameShift }

func (p *posting) add(f field) {
	if p.count(f) < countLimit[f] {
		p.counts += 1 << countShift[f]
	}
}

// lengths holds the number of terms in each field of a document.
type lengths [fieldCount]uint32

// A segment is an immutable inverted index of some documents, numbered from zero.
// It holds raw counts and no scores, so a ranking cannot depend on how documents were grouped.
type segment struct {
	terms []term // sorted
	// buckets[b] is the first of terms whose bucket is b or more. A search
	// looks many terms up in every segment, and this saves it most cache misses.
	buckets  []uint32
	starts   []uint32  // postings[starts[i]:starts[i+1]] are those of terms[i]
	postings []posting // nil in a stored segment
	lengths  []lengths
	sum      [fieldCount]uint64 // of lengths
	phrases  phrases
	stored   *Stored // nil unless the postings are in a file
}

// fullSegment is the weight at which a segment is closed. It bounds a builder's scratch memory
// and the cost of a merge. docWeight keeps the documents of two segments within a uint16.
const (
	fullSegment = 1 << 17
	docWeight   = 16
)

func weight(postings, docs int) int { return postings + docs*docWeight }

// termsPerBucket is about what one cache line holds.
const termsPerBucket = 8

// bucket grows with t. Terms are hashes, so each bucket gets about as many.
func (s *segment) bucket(t term) int {
	bucket, _ := bits.Mul64(uint64(t), uint64(len(s.buckets)-1))
	return int(bucket)
}

func (s *segment) fillBuckets() {
	s.buckets = make([]uint32, len(s.terms)/termsPerBucket+2)
	for _, t := range s.terms {
		s.buckets[s.bucket(t)+1]++
	}
	for b := 1; b < len(s.buckets); b++ {
		s.buckets[b] += s.buckets[b-1]
	}
}

// span returns where the postings of t start and end.
func (s *segment) span(t term) (start, end int) {
	bucket := s.bucket(t)
	first, last := s.buckets[bucket], s.buckets[bucket+1]
	i, found := slices.BinarySearch(s.terms[first:last], t)
	if !found {
		return 0, 0
	}
	i += int(first)
	return int(s.starts[i]), int(s.starts[i+1])
}

// docsWith counts the documents that have t, gone or not. It reads no posting.
func (s *segment) docsWith(t term) int {
	start, end := s.span(t)
	return end - start
}

func (s *segment) postingCount() int { return int(s.starts[len(s.terms)]) }

func (s *segment) postingsAt(i int) []posting { return s.postings[s.starts[i]:s.starts[i+1]] }

// A part is a segment as one Index uses it.
type part struct {
	*segment
	positions []int32 // of each document among the index's items, or gone
	live      int     // how many are not gone
}

const gone = -1

// liveWeight estimates the weight that is left without the documents that are gone.
func (p part) liveWeight() int {
	return int(int64(weight(len(p.postings), len(p.positions))) * int64(p.live) / int64(len(p.positions)))
}
