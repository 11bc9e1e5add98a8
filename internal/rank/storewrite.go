package rank

import (
	"encoding/binary"
	"io"
	"slices"
)

// fullStored is the weight at which a stored segment is full. A search reads from every
// segment, so they are large; a Writer needs about 12 bytes for each unit.
const (
	fullStored     = 1 << 21
	mostStoredDocs = 1 << 16
)

// A Writer makes stored segments, one after another. The zero value is ready, for one goroutine.
type Writer struct {
	builder builder
	keys    []int64
}

// Add puts a document in the open segment, under a key that is greater than those before it.
// If it reports that the segment is full, Flush must come next.
func (w *Writer) Add(key int64, d Doc) (full bool) {
	b := &w.builder
	b.unbounded = true
	if len(b.entries) > fullSegment/2 && cap(b.entries) < fullStored {
		b.entries = slices.Grow(b.entries, fullStored) // at once, which leaves less garbage
	}
	b.add(int32(len(w.keys)), d)
	w.keys = append(w.keys, key)
	return weight(len(b.entries), len(w.keys)) >= fullStored || len(w.keys) == mostStoredDocs
}

// Len returns the number of documents in the open segment.
func (w *Writer) Len() int { return len(w.keys) }

// Flush writes the open segment, which must not be empty, and begins the next.
// [OpenStored] needs the checksum.
func (w *Writer) Flush(out io.Writer) (checksum uint32, err error) {
	h := head{segment: w.builder.finish()[0].segment, keys: w.keys}
	w.builder.done, w.keys = nil, nil
	for page := range slices.Chunk(h.postings, pagePostings) {
		h.pageChecksums = append(h.pageChecksums, checksumOf(bytesOf(page)))
	}
	if _, err := out.Write(bytesOf(h.postings)); err != nil {
		return 0, err
	}
	encoded := h.encode()
	_, err = out.Write(binary.NativeEndian.AppendUint64(encoded, uint64(len(encoded))))
	return checksumOf(encoded), err
}
