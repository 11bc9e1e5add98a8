package collection

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// tooLarge stands for the size of a blob that the fetcher would not take.
const tooLarge = skillfs.MaxSize + 1

var errClosed = errors.New("the skill is no longer served")

// A store is the cache entry with the blobs of one source, each in a file named
// by its id. All revisions share it. A blob that does not hash to its id is absent.
type store struct {
	cache     *cache.Dir
	entry     *cache.Entry
	contentID func([]byte) string
	// losses counts the blobs that were intact, and later were not.
	losses atomic.Int64

	mu sync.Mutex
	// sizes holds the blobs that this process has found intact.
	sizes map[string]int64
	// overflow takes new blobs once the entry could not, for the reason in writeFault.
	overflow   *cache.Entry
	writeFault error
	closed     bool
}

func storeKey(sourceKey string) string { return sourceKey + " blobs v" + sealed.Format }

// IsCached reports whether the cache has ever held a collection of this source.
func IsCached(ctx context.Context, dir *cache.Dir, sourceKey string) bool {
	entry, err := dir.Use(ctx, cache.Skills, storeKey(sourceKey))
	_ = entry.Close()
	return err == nil
}

func openStore(ctx context.Context, cfg Config) (*store, error) {
	entry, err := cfg.Cache.Fill(ctx, cache.Skills, storeKey(cfg.SourceKey), func(string) error { return nil })
	if err != nil {
		return nil, errNotStored(err)
	}
	return &store{cache: cfg.Cache, entry: entry, contentID: cfg.Tree.ContentID, sizes: map[string]int64{}}, nil
}

func errNotStored(cause error) error {
	return skills.Errorf(skills.CodeCacheFailed, "the skills cannot be stored: %w", cause)
}

// read returns a blob, verified anew. The error of an absent one is [skillfs.ErrNotFetched].
func (s *store) read(id string) ([]byte, error) {
	s.mu.Lock()
	size, wasIntact := s.sizes[id]
	overflow := s.overflow
	s.mu.Unlock()
	if size == tooLarge {
		return nil, skills.Errorf(skills.CodeTooLarge, "the file is larger than %d MiB", skillfs.MaxSize>>20)
	}
	content, intact := s.readFrom(s.entry, id)
	if !intact && overflow != nil {
		content, intact = s.readFrom(overflow, id)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if intact {
		s.sizes[id] = int64(len(content))
		return content, nil
	}
	if wasIntact {
		delete(s.sizes, id)
		s.losses.Add(1)
	}
	return nil, skillfs.ErrNotFetched
}

func (s *store) readFrom(entry *cache.Entry, id string) (content []byte, intact bool) {
	file, size, err := sealed.OpenRegular(filepath.Join(entry.Path(), id))
	if err != nil {
		return nil, false
	}
	defer file.Close()
	content = make([]byte, min(size, skillfs.MaxSize))
	_, err = io.ReadFull(file, content)
	return content, err == nil && s.contentID(content) == id
}

// size verifies a blob, unless this process has done so before.
func (s *store) size(id string) (size int64, intact bool) {
	s.mu.Lock()
	size, intact = s.sizes[id]
	s.mu.Unlock()
	if intact {
		return size, true
	}
	content, err := s.read(id)
	return int64(len(content)), err == nil
}

func (s *store) put(ctx context.Context, blob source.Blob) error {
	size := int64(tooLarge)
	if !blob.TooLarge {
		size = int64(len(blob.Content))
		if err := s.write(ctx, blob.ID, blob.Content); err != nil {
			return errNotStored(err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sizes[blob.ID] = size
	return nil
}

func (s *store) write(ctx context.Context, name string, content []byte) error {
	err := s.entry.Put(name, content)
	if err == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	if s.overflow == nil {
		s.writeFault = err
		if s.overflow, err = s.cache.Temp(ctx); err != nil {
			return err
		}
	}
	return s.overflow.Put(name, content)
}

// uncached returns why some blobs last only until close, or nil.
func (s *store) uncached() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.entry.Uncached(), s.writeFault)
}

func (s *store) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return errors.Join(s.entry.Close(), s.overflow.Close())
}
