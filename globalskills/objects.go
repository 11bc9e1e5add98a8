package globalskills

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/internal/gitwire"
)

const (
	archiveFile = "objects"
	headersFile = "headers"
)

// An objectEntry is the cache entry with a commit's trees, the blobs of the
// skills that were selected from it, and the names of the other skills that were
// read. From it, a damaged snapshot or another list of specs needs no request.
type objectEntry struct {
	cache *cache.Dir
	key   string
}

func newObjectEntry(dir *cache.Dir, repo string, commit gitwire.Hash) objectEntry {
	return objectEntry{dir, fmt.Sprintf("%s %s v%s", repo, commit, cacheFormat)}
}

// load adds to store whatever of the entry is intact, and returns the headers.
func (o objectEntry) load(ctx context.Context, store *gitwire.Store) map[string]header {
	entry, err := o.cache.Use(ctx, cache.Objects, o.key)
	if err != nil {
		return map[string]header{}
	}
	defer entry.Close()
	_, headers := o.read(entry.Path(), store)
	return headers
}

func (o objectEntry) read(dir string, store *gitwire.Store) (ids []gitwire.Hash, headers map[string]header) {
	// Whatever is missing or damaged is fetched again, so no error matters here.
	if file, err := openRegular(filepath.Join(dir, archiveFile)); err == nil {
		ids, _ = store.Load(file)
		_ = file.Close()
	}
	data, _ := readRegular(filepath.Join(dir, headersFile))
	if headers, _ = unseal[map[string]header](o.key, data); headers == nil {
		headers = map[string]header{}
	}
	return ids, headers
}

// save adds objects and headers to the entry. It keeps the blobs that other lists of specs put there.
func (o objectEntry) save(ctx context.Context, store *gitwire.Store, ids []gitwire.Hash, headers map[string]header) error {
	written := false
	entry, err := o.cache.Fill(ctx, cache.Objects, o.key, func(dir string) error {
		written = true
		return o.write(dir, headers, func(w io.Writer) error { return store.Save(w, ids) })
	})
	if err != nil {
		return err
	}
	defer entry.Close()
	if written {
		return nil
	}
	return entry.Update(ctx, func(dir string) error {
		var old gitwire.Store
		defer old.Close()
		oldIDs, merged := o.read(dir, &old)
		maps.Copy(merged, headers)
		added := slices.DeleteFunc(slices.Clone(ids), old.Has)
		return o.write(dir, merged, func(w io.Writer) error {
			return errors.Join(old.Save(w, oldIDs), store.Save(w, added))
		})
	})
}

func (o objectEntry) write(dir string, headers map[string]header, objects func(io.Writer) error) error {
	data, err := seal(o.key, headers)
	if err != nil {
		return err
	}
	return errors.Join(
		replaceFile(filepath.Join(dir, archiveFile), objects),
		replaceFile(filepath.Join(dir, headersFile), func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		}))
}

// replaceFile is for a writer that holds the entry's lock. It does not sync,
// as libraries for atomic writes do: a start cannot afford that, and readers verify.
func replaceFile(name string, write func(io.Writer) error) error {
	scratch := name + ".new"
	_ = os.RemoveAll(scratch)
	file, err := os.OpenFile(scratch, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(scratch))
	}
	return os.Rename(scratch, name)
}
