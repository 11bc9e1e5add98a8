package gitwire

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/go-git/go-git/v5/plumbing"
)

// Hash is the id of a git object.
type Hash = plumbing.Hash

// ParseHash reads a full object id.
func ParseHash(text string) (Hash, bool) {
	return plumbing.NewHash(text), plumbing.IsHash(text)
}

// Limits on what a host may send for one repository.
const (
	// MaxObjectBytes is the size of the largest object that is kept.
	MaxObjectBytes = 128 << 20
	// MaxTotalBytes bounds all the objects together, uncompressed.
	MaxTotalBytes = 1 << 30
	// MaxTreeBytes bounds the commits, trees and waiting deltas, which stay in memory.
	MaxTreeBytes = 256 << 20
	// MaxObjects bounds the number of objects in a pack.
	MaxObjects = 2_000_000

	// blobMemory is how many bytes of blobs stay in memory; the rest go to a temporary file.
	blobMemory = 8 << 20
)

// ErrTooLarge marks input that is past one of this package's limits.
var ErrTooLarge = errors.New("too large")

// errStorage marks a failure of this machine, which asking the host again cannot mend.
var errStorage = errors.New("cannot write a temporary file")

// A Store holds git objects under the ids that their content hashes to, so a
// forged or damaged object is simply absent. The zero value is an empty store.
// It may be read from several goroutines while nothing is being added.
type Store struct {
	objects   map[Hash]object
	total     int64
	treeBytes int64
	blobBytes int64
	spill     *os.File
	spillSize int64
	// skipped is set once an object was too large even to learn its id.
	skipped bool
}

type object struct {
	kind     plumbing.ObjectType
	spilled  bool
	oversize bool
	size     int64
	offset   int64
	data     []byte
}

// Has reports whether the store has seen the object.
func (s *Store) Has(id Hash) bool {
	_, ok := s.objects[id]
	return ok
}

// Close removes the store's temporary file.
func (s *Store) Close() {
	if s.spill != nil {
		_ = s.spill.Close()
		_ = os.Remove(s.spill.Name())
		s.spill = nil
	}
}

func (s *Store) read(id Hash) ([]byte, error) {
	obj, ok := s.objects[id]
	switch {
	case !ok:
		return nil, ErrNotFetched
	case obj.oversize:
		return nil, tooLarge("a file", MaxObjectBytes)
	case !obj.spilled:
		return obj.data, nil
	}
	data := make([]byte, obj.size)
	_, err := s.spill.ReadAt(data, obj.offset)
	return data, err
}

// add stores the size bytes that fill writes as an object, and returns its id.
func (s *Store) add(kind plumbing.ObjectType, size int64, fill func(io.Writer) error) (Hash, error) {
	obj := object{kind: kind, size: size}
	sink, err := s.place(&obj)
	if err != nil {
		return Hash{}, err
	}
	sink.hasher = plumbing.NewHasher(kind, size)
	if err := fill(sink); err != nil {
		return Hash{}, err
	}
	if sink.written != size {
		return Hash{}, fmt.Errorf("an object has %d bytes instead of %d", sink.written, size)
	}
	obj.data = sink.data
	id := sink.hasher.Sum()
	s.put(id, obj)
	return id, nil
}

func (s *Store) put(id Hash, obj object) {
	if s.objects == nil {
		s.objects = map[Hash]object{}
	}
	s.objects[id] = obj
}

// place charges obj against the limits and decides where its bytes go.
func (s *Store) place(obj *object) (*objectSink, error) {
	if err := s.charge(obj.size, obj.kind != plumbing.BlobObject); err != nil {
		return nil, err
	}
	switch {
	case obj.size > MaxObjectBytes:
		obj.oversize = true
		return &objectSink{}, nil
	case obj.kind != plumbing.BlobObject:
		return &objectSink{data: make([]byte, 0, obj.size)}, nil
	case s.blobBytes+obj.size <= blobMemory:
		s.blobBytes += obj.size
		return &objectSink{data: make([]byte, 0, obj.size)}, nil
	}
	if err := s.openSpill(); err != nil {
		return nil, err
	}
	obj.spilled, obj.offset = true, s.spillSize
	s.spillSize += obj.size
	return &objectSink{file: io.NewOffsetWriter(s.spill, obj.offset)}, nil
}

func (s *Store) charge(size int64, inMemory bool) error {
	if size < 0 || size > MaxTotalBytes-s.total {
		return tooLarge("what the host sent", MaxTotalBytes)
	}
	if inMemory && size > MaxTreeBytes-s.treeBytes {
		return tooLarge("the repository's list of files", MaxTreeBytes)
	}
	s.total += size
	if inMemory {
		s.treeBytes += size
	}
	return nil
}

func (s *Store) openSpill() error {
	if s.spill != nil {
		return nil
	}
	file, err := os.CreateTemp("", "skilldriver-objects-")
	if err != nil {
		return fmt.Errorf("%w: %w", errStorage, err)
	}
	// Where an open file can be unlinked, a killed process then leaves nothing behind.
	_ = os.Remove(file.Name())
	s.spill = file
	return nil
}

func tooLarge(what string, limit uint64) error {
	return fmt.Errorf("%s is %w: the limit is %s", what, ErrTooLarge, humanize.IBytes(limit))
}

// An objectSink hashes an object on its way to memory, to a file or to nowhere.
type objectSink struct {
	hasher  plumbing.Hasher
	written int64
	data    []byte
	file    io.Writer
}

func (k *objectSink) Write(p []byte) (int, error) {
	if k.file != nil {
		if _, err := k.file.Write(p); err != nil {
			return 0, fmt.Errorf("%w: %w", errStorage, err)
		}
	} else if k.data != nil {
		k.data = append(k.data, p...)
	}
	k.written += int64(len(p))
	return k.hasher.Write(p)
}
