// Package download is what the kinds of source that speak HTTP have in common:
// what a request's error means, and a cache of their downloads.
package download

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/filewrite"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/webclient"
)

// ErrUncached answers a query that forbids requests.
var ErrUncached = errors.New("the cache does not have it")

// ReplyOf says what came of a request that ended with err, which may be nil.
func ReplyOf(err error) source.Reply { return source.Reply{Outcome: webclient.Outcome(err), Err: err} }

const contentFile = "content"

// A Store keeps the downloads of one source. Sources share none, or knowing a
// digest would give one source the private files of another.
type Store struct {
	// Cache may be nil.
	Cache     *cache.Dir
	SourceKey string
	// Host has the source policy, for a download that came through a redirect.
	Host githost.Config
}

// Key is the cache's name for a download.
func (s Store) Key(id string) string { return s.SourceKey + " download " + id + " v" + sealed.Format }

// Read gives a download to read, which must check it. It fails if there is none that may be used.
func (s Store) Read(ctx context.Context, id string, read func(io.Reader) error) error {
	entry, err := s.Cache.Use(ctx, cache.Objects, s.Key(id))
	if err != nil {
		return err
	}
	defer entry.Close()
	if err := sealed.Admit(ctx, s.Host, entry.Path()); err != nil {
		return err
	}
	file, _, err := sealed.OpenRegular(filepath.Join(entry.Path(), contentFile))
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

// Write replaces what the cache has under id, since that may be damaged. The trail of ctx is the download's.
func (s Store) Write(ctx context.Context, id string, content *io.SectionReader) error {
	if s.Cache == nil {
		return nil
	}
	written := false
	fill := func(dir string) error {
		written = true
		if err := sealed.SaveTrail(ctx, dir); err != nil {
			return err
		}
		return filewrite.Create(filepath.Join(dir, contentFile), 0o444, func(w io.Writer) error {
			_, err := io.Copy(w, io.NewSectionReader(content, 0, content.Size()))
			return err
		})
	}
	entry, err := s.Cache.Fill(ctx, cache.Objects, s.Key(id), fill)
	if err == nil && !written {
		err = entry.Refill(ctx, fill)
	}
	return errors.Join(err, entry.Close())
}

// CheckEach calls check for several names at once, and returns the replies by name.
func CheckEach(names []string, check func(name string) source.Reply) map[string]source.Reply {
	replies := make(map[string]source.Reply, len(names))
	var mu sync.Mutex
	parallel.EachUpTo(webclient.MaxParallel, len(names), func(i int) {
		reply := check(names[i])
		mu.Lock()
		defer mu.Unlock()
		replies[names[i]] = reply
	})
	return replies
}
