package rank

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync/atomic"
)

// A Stored is a segment in a file. Its head is in memory, and a search reads the postings that
// it needs. They are read and not mapped, so a file that is cut short or overwritten while
// it is open fails a checksum and cannot crash the process.
type Stored struct {
	head
	file             io.ReaderAt
	retired, damaged atomic.Bool
}

var errDamaged = errors.New("the stored segment is damaged")

// OpenStored reads the head of what a [Writer] of the same [Format] wrote.
// The file must stay open until the segment is retired.
func OpenStored(file io.ReaderAt, size int64, checksum uint32) (*Stored, error) {
	var last [wordSize]byte
	if _, err := file.ReadAt(last[:], size-wordSize); err != nil {
		return nil, err
	}
	headSize := binary.NativeEndian.Uint64(last[:])
	if headSize > uint64(size-wordSize) {
		return nil, errDamaged
	}
	postingsSize := size - wordSize - int64(headSize)
	data := bytesOf(make([]uint64, headSize/wordSize))
	if _, err := file.ReadAt(data, postingsSize); err != nil {
		return nil, err
	}
	if checksumOf(data) != checksum {
		return nil, errDamaged
	}
	h, ok := decodeHead(data, int(postingsSize)/postingSize)
	if !ok {
		return nil, errDamaged
	}
	h.stored = &Stored{head: h, file: file}
	return h.stored, nil
}

// A Place is one document of a stored segment. The zero value is none.
type Place struct {
	stored *Stored
	doc    int
}

// Find returns the place of the document that was added under key, if there is one.
func (s *Stored) Find(key int64) (Place, bool) {
	doc, found := slices.BinarySearch(s.keys, key)
	if !found {
		return Place{}, false
	}
	return Place{s, doc}, true
}

// A Keeper is the content of an item that a stored segment may hold. Its
// methods are given the item's name, description and tags.
type Keeper interface {
	// Locate returns the place of the item, or none.
	Locate(labels Doc) Place
	// WithText returns the whole document, as a segment would hold it.
	WithText(ctx context.Context, labels Doc) Doc
}

// Retire makes each index look for the segment's documents elsewhere. The file may then be closed.
func (s *Stored) Retire() { s.retired.Store(true) }

// IsDamaged reports whether a search has failed to read the file.
func (s *Stored) IsDamaged() bool { return s.damaged.Load() }

// isSpent reports whether an index should let go of s, which may be nil.
func (s *Stored) isSpent() bool { return s != nil && (s.retired.Load() || s.damaged.Load()) }

// A postingReader reads one stored segment for one search.
type postingReader struct {
	pages  []posting
	failed bool
}

// read returns the postings from start to end, or none if the file is damaged.
func (r *postingReader) read(s *Stored, start, end int) []posting {
	first := start - start%pagePostings
	length := min(pagesOf(end)*pagePostings, s.postingCount()) - first
	held := len(r.pages)
	r.pages = slices.Grow(r.pages, length)[:held+length]
	pages := r.pages[held:]
	if !s.readPages(pages, first) {
		s.damaged.Store(true)
		r.failed = true
		return nil
	}
	return pages[start-first : end-first]
}

// discard lets later reads overwrite the earlier ones.
func (r *postingReader) discard() { r.pages = r.pages[:0] }

// readPages fills pages from the file, and reports whether they are as they were written.
func (s *Stored) readPages(pages []posting, first int) bool {
	if _, err := s.file.ReadAt(bytesOf(pages), int64(first)*int64(postingSize)); err != nil {
		return false
	}
	checksums := s.pageChecksums[first/pagePostings:]
	for page := range slices.Chunk(pages, pagePostings) {
		if checksumOf(bytesOf(page)) != checksums[0] {
			return false
		}
		checksums = checksums[1:]
	}
	return true
}
