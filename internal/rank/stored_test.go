package rank

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func storedDocs(count int) []Doc {
	docs := make([]Doc, count)
	for i := range docs {
		docs[i] = Doc{
			Name: fmt.Sprint("merge-pdf-", i), Description: "Send an invoice", Tags: []string{"billing"},
			Body: strings.Repeat("deploy ", i%7) + strings.Repeat("发票 ", i%3),
		}
	}
	return docs
}

func writeSegment(t testing.TB, docs []Doc) (data []byte, checksum uint32) {
	var w Writer
	for i, d := range docs {
		w.Add(int64(i), d)
	}
	var out bytes.Buffer
	checksum, err := w.Flush(&out)
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), checksum
}

// indexOver finds each document by its position in the segment that open returns, which may be nil.
func indexOver(docs []Doc, open func() *Stored) *Index[int] {
	items := make([]int, len(docs))
	for i := range items {
		items[i] = i
	}
	return (*Index[int])(nil).UpdateStored(items, func(i int) Doc { return docs[i] }, func(i int) (place Place) {
		if stored := open(); stored != nil && !stored.IsDamaged() {
			place, _ = stored.Find(int64(i))
		}
		return place
	})
}

func answers[T comparable](ix *Index[T]) (all []string) {
	for _, query := range []string{"deploy", "pdf 3", "发票 billing", "invocie", "an inv"} {
		positions, total := ix.Search(query, 20, nil)
		all = append(all, fmt.Sprint(positions, total))
	}
	return all
}

func TestNoDamageShowsInAResult(t *testing.T) {
	docs := storedDocs(70)
	want := answers(indexOf(docs))
	sound, checksum := writeSegment(t, docs)
	for at := 0; at < len(sound); at += 197 {
		flipped := slices.Clone(sound)
		flipped[at] ^= 4
		for _, data := range [][]byte{flipped, sound[:at]} {
			stored, _ := OpenStored(bytes.NewReader(data), int64(len(sound)), checksum)
			if got := answers(indexOver(docs, func() *Stored { return stored })); !slices.Equal(got, want) {
				t.Fatalf("with damage at %d: got %v, want %v", at, got, want)
			}
		}
	}
}

func TestASearchEndsOnADiskThatDamagesEveryFile(t *testing.T) {
	docs := storedDocs(3)
	data, checksum := writeSegment(t, docs)
	data[0] ^= 1
	var stored *Stored
	ix := indexOver(docs, func() *Stored {
		if stored == nil || stored.IsDamaged() {
			stored, _ = OpenStored(bytes.NewReader(data), int64(len(data)), checksum)
		}
		return stored
	})
	if got, want := answers(ix), answers(indexOf(docs)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// FuzzStored changes a segment and mends its checksums. Such a forgery may give any result, but no panic.
func FuzzStored(f *testing.F) {
	docs := storedDocs(5)
	sound, checksum := writeSegment(f, docs)
	original, err := OpenStored(bytes.NewReader(sound), int64(len(sound)), checksum)
	if err != nil {
		f.Fatal(err)
	}
	headStart := original.postingCount() * postingSize
	for _, at := range []int{0, 2, headStart, headStart + 8, headStart + 300, len(sound) - 30, len(sound) - 8} {
		f.Add(uint16(at), []byte{0xff})
	}
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		data := slices.Clone(sound)
		copy(data[int(at)%len(data):], patch)
		end := len(data) - wordSize
		headSize := min(binary.NativeEndian.Uint64(data[end:]), uint64(end))
		stored, err := OpenStored(bytes.NewReader(data), int64(len(data)), checksumOf(data[end-int(headSize):end]))
		if err != nil {
			t.Skip()
		}
		stored.pageChecksums[0] = checksumOf(data[:headStart])
		answers(indexOver(docs, func() *Stored { return stored }))
	})
}
