package websource

import (
	"bytes"
	"context"
	"io"

	"github.com/skilldriver/skilldriver/globalskills/internal/download"
	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// A store keeps a source's artifacts by digest, and a note on each revision.
// What is missing, damaged or cannot be written is downloaded again, so no error matters.
type store struct{ download.Store }

// artifact returns nil unless the cache has the artifact intact.
func (s store) artifact(ctx context.Context, digest string) (a *artifact) {
	err := s.Read(ctx, digest, func(file io.Reader) (err error) {
		a, err = readArtifact(io.LimitReader(file, maxArchiveBytes))
		return err
	})
	if err != nil || a.digest != digest {
		a.close()
		return nil
	}
	return a
}

func (s store) saveArtifact(ctx context.Context, a *artifact) { _ = s.Write(ctx, a.digest, a.content) }

func noteID(revision string) string { return "note on " + revision }

// readNote returns nil if there is no note on a revision.
func (s store) readNote(ctx context.Context, revision string) (data []byte) {
	_ = s.Read(ctx, noteID(revision), func(file io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(file, maxArchiveBytes))
		return err
	})
	return data
}

// loadNote returns nil unless the cache has a revision's note intact.
func loadNote[T any](ctx context.Context, s store, revision string) *T {
	note, _ := sealed.Decode[*T](s.Key(noteID(revision)), s.readNote(ctx, revision))
	return note
}

// lastNote is loadNote for the revision that was served last. What the host says now replaces
// that note, so its redirects stay out of the trail.
func lastNote[T any](ctx context.Context, s store, revision string) *T {
	return loadNote[T](gitremote.WithTrail(ctx), s, revision)
}

// saveNote writes nothing if the cache has that note already.
func saveNote[T any](ctx context.Context, s store, revision string, note *T) {
	data, err := sealed.Encode(s.Key(noteID(revision)), note)
	if err == nil && !bytes.Equal(data, s.readNote(gitremote.WithTrail(ctx), revision)) {
		_ = s.Write(ctx, noteID(revision), io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	}
}
