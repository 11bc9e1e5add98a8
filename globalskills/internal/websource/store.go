package websource

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
)

const (
	artifactFile = "artifact"
	noteFile     = "note"
)

// A store keeps the downloads of one source by digest, and a note on each revision. Sources share
// none, or knowing a digest would give one source the private files of another.
// What is missing, damaged or cannot be written is downloaded again, so no error matters.
type store struct {
	cache     *cache.Dir
	sourceKey string
}

func (s store) key(file, id string) string {
	return s.sourceKey + " " + file + " " + id + " v" + sealed.Format
}

// artifact returns nil unless the cache has the artifact intact.
func (s store) artifact(ctx context.Context, digest string) *artifact {
	entry, err := s.cache.Use(ctx, cache.Objects, s.key(artifactFile, digest))
	if err != nil {
		return nil
	}
	defer entry.Close()
	file, _, err := sealed.OpenRegular(filepath.Join(entry.Path(), artifactFile))
	if err != nil {
		return nil
	}
	defer file.Close()
	a, err := readArtifact(io.LimitReader(file, maxArchiveBytes))
	if err != nil || a.digest != digest {
		a.close()
		return nil
	}
	return a
}

func (s store) saveArtifact(ctx context.Context, a *artifact) {
	s.write(ctx, artifactFile, a.digest, a.reader)
}

// write replaces whatever the entry held, since that may be damaged.
func (s store) write(ctx context.Context, name, id string, content func() io.Reader) {
	if s.cache == nil {
		return
	}
	written := false
	fill := func(dir string) error {
		written = true
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content())
		return cmp.Or(err, file.Close())
	}
	entry, err := s.cache.Fill(ctx, cache.Objects, s.key(name, id), fill)
	if err != nil {
		return
	}
	defer entry.Close()
	if !written {
		_ = entry.Refill(ctx, fill)
	}
}

// loadNote returns nil if there is no note on a revision.
func loadNote[T any](ctx context.Context, s store, revision string) *T {
	entry, err := s.cache.Use(ctx, cache.Objects, s.key(noteFile, revision))
	if err != nil {
		return nil
	}
	defer entry.Close()
	note, _ := sealed.ReadFile[*T](s.key(noteFile, revision), filepath.Join(entry.Path(), noteFile))
	return note
}

// saveNote writes nothing if the cache has that note already.
func saveNote[T any](ctx context.Context, s store, revision string, note *T) {
	key := s.key(noteFile, revision)
	data, err := sealed.Encode(key, note)
	old, _ := sealed.Encode(key, loadNote[T](ctx, s, revision))
	if err == nil && !bytes.Equal(data, old) {
		s.write(ctx, noteFile, revision, func() io.Reader { return bytes.NewReader(data) })
	}
}
