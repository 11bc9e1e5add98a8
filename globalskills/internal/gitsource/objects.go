package gitsource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/internal/filewrite"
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
	host  githost.Config
}

// headers holds what was read of SKILL.md files, by path.
type headers = map[string]selection.Header

func (f *fetcher) objectsOf(commit string) objectEntry {
	return objectEntry{f.Cache, fmt.Sprintf("%s %s v%s", f.repo.Key(), commit, sealed.Format), f.Host}
}

// load adds to store whatever of the entry is intact, and returns the headers.
func (o objectEntry) load(ctx context.Context, store *gitwire.Store) headers {
	entry, err := o.cache.Use(ctx, cache.Objects, o.key)
	if err != nil {
		return headers{}
	}
	defer entry.Close()
	if sealed.Admit(ctx, o.host, entry.Path()) != nil {
		return headers{}
	}
	_, known := o.read(entry.Path(), store)
	return known
}

func (o objectEntry) read(dir string, store *gitwire.Store) (ids []gitwire.Hash, known headers) {
	// Whatever is missing or damaged is fetched again, so no error matters here.
	if file, _, err := sealed.OpenRegular(filepath.Join(dir, archiveFile)); err == nil {
		ids, _ = store.Load(file)
		_ = file.Close()
	}
	known, _ = sealed.ReadFile[headers](o.key, filepath.Join(dir, headersFile))
	if known == nil {
		known = headers{}
	}
	return ids, known
}

// save adds objects and headers to the entry. It keeps the blobs that other lists of specs put there.
func (o objectEntry) save(ctx context.Context, store *gitwire.Store, ids []gitwire.Hash, known headers) error {
	written := false
	entry, err := o.cache.Fill(ctx, cache.Objects, o.key, func(dir string) error {
		written = true
		return o.write(ctx, dir, known, func(w io.Writer) error { return store.Save(w, ids) })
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
		maps.Copy(merged, known)
		added := slices.DeleteFunc(slices.Clone(ids), old.Has)
		return o.write(ctx, dir, merged, func(w io.Writer) error {
			return errors.Join(old.Save(w, oldIDs), store.Save(w, added))
		})
	})
}

func (o objectEntry) write(ctx context.Context, dir string, known headers, objects func(io.Writer) error) error {
	data, err := sealed.Encode(o.key, known)
	if err != nil {
		return err
	}
	return errors.Join(
		sealed.SaveTrail(ctx, dir),
		filewrite.Replace(filepath.Join(dir, archiveFile), objects),
		filewrite.Replace(filepath.Join(dir, headersFile), filewrite.Bytes(data)))
}
