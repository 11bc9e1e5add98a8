package gitwire

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A packed is one object of a hand-made pack.
type packed struct {
	kind plumbing.ObjectType
	data string
	base []byte // a delta's id or distance
	size int    // what the header claims, if not the truth
}

func (p packed) encode() []byte {
	size := max(p.size, len(p.data))
	out := bytes.NewBuffer(binary.AppendUvarint([]byte{0x80 | byte(p.kind)<<4 | byte(size&15)}, uint64(size>>4)))
	out.Write(p.base)
	compress := zlib.NewWriter(out)
	_, _ = io.WriteString(compress, p.data)
	_ = compress.Close()
	return out.Bytes()
}

func makePack(objects ...packed) []byte {
	pack := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(objects)))
	for _, object := range objects {
		pack = append(pack, object.encode()...)
	}
	sum := sha1.Sum(pack)
	return append(pack, sum[:]...)
}

func blobID(text string) Hash { return plumbing.ComputeHash(plumbing.BlobObject, []byte(text)) }

func deltaOf(from, to string) packed {
	base := blobID(from)
	return packed{
		kind: plumbing.REFDeltaObject, base: base[:], data: string(packfile.DiffDelta([]byte(from), []byte(to))),
	}
}

func newStore(t testing.TB) *Store {
	store := &Store{}
	t.Cleanup(store.Close)
	return store
}

func wantBlobs(t *testing.T, store *Store, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if data, err := store.read(blobID(text)); err != nil || string(data) != text {
			t.Errorf("read %.20q: got %.20q, %v", text, data, err)
		}
	}
}

func TestDeltasMayPrecedeTheirBase(t *testing.T) {
	first, second := deltaOf("one", "two"), deltaOf("two", "three")
	second.kind, second.base = plumbing.OFSDeltaObject, []byte{byte(len(first.encode()))}
	store := newStore(t)
	if err := store.readPack(t.Context(),
		bytes.NewReader(makePack(first, second, packed{kind: plumbing.BlobObject, data: "one"}))); err != nil {
		t.Fatal(err)
	}
	wantBlobs(t, store, "one", "two", "three")
}

func TestBlobsBeyondMemoryGoToAFile(t *testing.T) {
	large := strings.Repeat("x", blobMemory+1)
	store := newStore(t)
	pack := makePack(packed{kind: plumbing.BlobObject, data: large}, deltaOf(large, "small"),
		packed{kind: plumbing.BlobObject})
	if err := store.readPack(t.Context(), bytes.NewReader(pack)); err != nil || store.blobBytes > blobMemory {
		t.Fatal(err, store.blobBytes)
	}
	wantBlobs(t, store, large, "small", "")

	var archive bytes.Buffer
	if err := errors.Join(store.Save(&archive, []Hash{blobID("small"), blobID("absent")}),
		store.Save(&archive, []Hash{blobID(large)})); err != nil {
		t.Fatal(err)
	}
	loaded := newStore(t)
	if ids, err := loaded.Load(&archive); err != nil || len(ids) != 2 {
		t.Fatal(ids, err)
	}
	wantBlobs(t, loaded, large, "small")
}

func TestPackLimits(t *testing.T) {
	for name, pack := range map[string][]byte{
		"total":   makePack(packed{kind: plumbing.BlobObject, size: MaxTotalBytes + 1}),
		"trees":   makePack(packed{kind: plumbing.TreeObject, size: MaxTreeBytes + 1}),
		"objects": binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), MaxObjects+1),
	} {
		if err := newStore(t).readPack(t.Context(), bytes.NewReader(pack)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: %v", name, err)
		}
	}
	bomb := deltaOf("base", "")
	bomb.data = string(binary.AppendUvarint([]byte{4}, MaxObjectBytes+1))
	store := newStore(t)
	if err := store.readPack(t.Context(), bytes.NewReader(makePack(packed{kind: plumbing.BlobObject, data: "base"},
		bomb))); err != nil || !store.skipped {
		t.Errorf("a delta with a huge result: %v, skipped %t", err, store.skipped)
	}
}

type repeater string

func (r repeater) Read(p []byte) (int, error) { return copy(p, r), nil }

func TestEndlessRefs(t *testing.T) {
	line := "1000" + strings.Repeat("a", 0x1000-4)
	err := newLineReader(bufio.NewReaderSize(repeater(line), len(line))).section(func(string) error { return nil })
	if !errors.Is(err, ErrTooLarge) {
		t.Error(err)
	}
}

func TestDamagedPacksFail(t *testing.T) {
	pack := makePack(packed{kind: plumbing.BlobObject, data: "one"}, deltaOf("one", "two"))
	for i := range pack {
		flipped := bytes.Clone(pack)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{pack[:i], flipped} {
			if err := newStore(t).readPack(t.Context(), bytes.NewReader(damaged)); err == nil {
				t.Errorf("damage at byte %d went unnoticed", i)
			}
		}
	}
}

func pkt(lines ...string) (text string) {
	for _, line := range lines {
		text += fmt.Sprintf("%04x%s", len(line)+4, line)
	}
	return text
}

// FuzzConversation feeds one answer to each reader of what a host, or the cache, may send.
func FuzzConversation(f *testing.F) {
	id := blobID("")
	pack := string(makePack(packed{kind: plumbing.BlobObject, data: "one"}, deltaOf("one", "two")))
	f.Add([]byte(pkt("version 2\n", "fetch=shallow filter\n", "object-format=sha1\n") + "0000"))
	f.Add([]byte(pkt("# service=git-upload-pack\n") + "0000" + pkt(id.String()+" refs/tags/v\x00shallow\n",
		id.String()+" refs/tags/v^{}\n") + "0000"))
	f.Add([]byte(pkt(id.String()+" HEAD peeled:"+id.String()) + "0000"))
	f.Add([]byte(pkt("shallow-info\n") + "0001" + pkt("packfile\n", "\x02progress", "\x01"+pack) + "0000"))
	f.Add([]byte(pkt("NAK\n") + pack))
	f.Add([]byte(pkt("ERR access denied")))
	f.Add([]byte(archiveHeader + "\x03\x03one"))
	f.Fuzz(func(t *testing.T, answer []byte) {
		in := func() *bufio.Reader { return bufio.NewReader(bytes.NewReader(answer)) }
		_, _ = readAdvertisement(in())
		_ = newLineReader(in()).section(new(Refs).addLine)
		store := newStore(t)
		_ = likelyHost().readPackResponse(t.Context(), in(), store.readPack)
		_ = new(advertisement).readPackResponse(t.Context(), in(), store.readPack)
		_, _ = store.Load(in())
		for id, object := range store.objects {
			if data, err := store.read(id); err == nil && plumbing.ComputeHash(object.kind, data) != id {
				t.Errorf("the object %s has other content", id)
			}
		}
	})
}
