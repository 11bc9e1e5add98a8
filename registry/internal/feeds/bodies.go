package feeds

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/skilldriver/skilldriver/internal/tempfile"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

// memoryBytes bounds the bodies that wait in memory for their clients. The others wait on disk.
const memoryBytes = 24 << 20

// bodies holds the encoded skills of the pages that are being sent. A fleet fetches the same
// skills at the same time, so equal bodies are made and held once. None outlives its last reader.
type bodies struct {
	memory *semaphore.Weighted

	mu    sync.Mutex
	byKey map[bodyKey]*body
}

// bodyKey is a hash of the skills' ids, versions and other fields.
type bodyKey [sha256.Size]byte

type body struct {
	owner   *bodies
	key     bodyKey
	data    *io.SectionReader
	discard func()
	readers int // under owner.mu
}

func newBodies() *bodies {
	return &bodies{memory: semaphore.NewWeighted(memoryBytes), byKey: map[bodyKey]*body{}}
}

// open returns the body of a plan's skills, which the caller closes. It makes none of more than mostBytes.
func (bs *bodies) open(tx *store.Tx, p *plan, mostBytes int64) (*body, error) {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(p.skills); err != nil {
		return nil, err
	}
	b := &body{owner: bs, key: bodyKey(hash.Sum(nil)), readers: 1}
	if shared := bs.join(b.key); shared != nil {
		return shared, nil
	}
	if p.bytes > mostBytes {
		return nil, errPastLane
	}
	if err := b.encode(tx, p); err != nil {
		return nil, err
	}
	bs.mu.Lock()
	defer bs.mu.Unlock()
	bs.byKey[b.key] = b
	return b, nil
}

func (bs *bodies) join(key bodyKey) *body {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	b := bs.byKey[key]
	if b != nil {
		b.readers++
	}
	return b
}

func (b *body) encode(tx *store.Tx, p *plan) error {
	if p.bytes > pageBytes { // only a page of one skill is that large
		return b.spool(func(w *bufio.Writer) error { return encodeLarge(w, tx, p.skills[0]) })
	}
	data, err := encodeUsual(tx, p.skills)
	if err != nil {
		return err
	}
	size := int64(len(data))
	if !b.owner.memory.TryAcquire(size) {
		return b.spool(func(w *bufio.Writer) error {
			_, err := w.Write(data)
			return err
		})
	}
	b.data = io.NewSectionReader(bytes.NewReader(data), 0, size)
	b.discard = func() { b.owner.memory.Release(size) }
	return nil
}

func (b *body) spool(write func(*bufio.Writer) error) error {
	copied, err := tempfile.Fill(write)
	if err == nil {
		b.data, b.discard = copied.SectionReader, copied.Close
	}
	return err
}

func (b *body) close() {
	b.owner.mu.Lock()
	b.readers--
	isLast := b.readers == 0
	// Two requests that began together have each made the body, and only one is in the map.
	if isLast && b.owner.byKey[b.key] == b {
		delete(b.owner.byKey, b.key)
	}
	b.owner.mu.Unlock()
	if isLast {
		b.discard()
	}
}
