package ocisource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/opencontainers/go-digest"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/tempfile"
)

const (
	// maxManifestBytes is what the distribution specification has registries accept.
	maxManifestBytes = 4 << 20
	digestHeader     = "Docker-Content-Digest"
	contentFile      = "content"
)

// An item is a manifest or a blob. Its size is a limit, since some indexes give a manifest's as 0.
type item struct {
	endpoint string
	digest   digest.Digest
	maxBytes int64
}

func manifestItem(id digest.Digest) item { return item{manifests, id, maxManifestBytes} }

// verified copies an item to a spool, and checks its digest, which must be valid.
func (it item) verified(from io.Reader, to *tempfile.Buffer) (*io.SectionReader, error) {
	hash := it.digest.Algorithm().Digester()
	content, err := to.Append(io.TeeReader(io.LimitReader(from, it.maxBytes+1), hash.Hash()))
	switch {
	case err != nil:
		return nil, err
	case content.Size() > it.maxBytes:
		return nil, errTooLong(short(it.digest), it.maxBytes)
	case hash.Digest() != it.digest:
		return nil, errWrongDigest(it.digest, hash.Digest())
	}
	return content, nil
}

func errTooLong(what string, limit int64) error {
	return fmt.Errorf("the registry sends more than %s for %s", humanize.IBytes(uint64(limit)), what)
}

// errWrongDigest is worth another try, since a proxy may end an answer early.
func errWrongDigest(want, got digest.Digest) error {
	return giterr.Retryable(giterr.New(errDamaged, fmt.Errorf("%s came with the content of %s", want, got)))
}

var errDamaged = errors.New("wrong digest")

// resolve asks what a tag or digest names. It returns the manifest too, unless it expects the cache to have it:
// Docker Hub counts no HEAD request as a pull.
func (r *repository) resolve(ctx context.Context, expectsCached bool, silence time.Duration) (
	id digest.Digest, manifest []byte, err error,
) {
	ask := request{http.MethodHead, manifests, r.ref.Reference, silence}
	if expectsCached {
		err = r.do(ctx, ask, func(resp *http.Response) error {
			id = digest.Digest(resp.Header.Get(digestHeader))
			return nil
		})
		lacksDigest := err == nil && id.Validate() != nil
		if !lacksDigest && !errors.Is(err, errNeedsGet) && !errors.Is(err, giterr.ErrRejected) {
			return id, nil, err
		}
	}
	ask.method = http.MethodGet
	err = r.do(ctx, ask, func(resp *http.Response) (err error) {
		id, manifest, err = readManifest(resp)
		return err
	})
	return id, manifest, err
}

func readManifest(resp *http.Response) (digest.Digest, []byte, error) {
	manifest, err := io.ReadAll(io.LimitReader(resp.Body, maxManifestBytes+1))
	if err != nil {
		return "", nil, err
	}
	if len(manifest) > maxManifestBytes {
		return "", nil, errTooLong("a manifest", maxManifestBytes)
	}
	id, err := digest.Parse(resp.Header.Get(digestHeader))
	if err != nil { // the header is optional
		id = digest.FromBytes(manifest)
	}
	// A sign-in page is no revision, and the digest of schema 1 leaves out its signature.
	_, notManifest := parseManifest(manifest)
	if got := id.Algorithm().FromBytes(manifest); got != id && !errors.Is(notManifest, errSchema1) {
		return "", nil, errWrongDigest(id, got)
	}
	return id, manifest, notManifest
}

// download gets an item from the registry.
func (r *repository) download(ctx context.Context, it item, to *tempfile.Buffer, silence time.Duration) (
	content *io.SectionReader, err error,
) {
	ask := request{http.MethodGet, it.endpoint, it.digest.String(), silence}
	err = r.do(ctx, ask, func(resp *http.Response) (err error) {
		content, err = it.verified(resp.Body, to)
		return err
	})
	return content, err
}

// cacheKey has the repository, so that nothing is read by knowing its digest alone.
func (r *repository) cacheKey(id digest.Digest) string { return urlOf(r.ref) + " " + id.String() }

// cached returns an item if the cache has it intact, and else nil.
func (r *repository) cached(ctx context.Context, it item, to *tempfile.Buffer) *io.SectionReader {
	entry, err := r.Cache.Use(ctx, cache.Objects, r.cacheKey(it.digest))
	if err != nil {
		return nil
	}
	defer entry.Close()
	file, _, err := sealed.OpenRegular(filepath.Join(entry.Path(), contentFile))
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := it.verified(file, to)
	return content
}

// save replaces what the cache has for a digest, which may be damaged.
func (r *repository) save(ctx context.Context, id digest.Digest, content *io.SectionReader) {
	if r.Cache == nil {
		return
	}
	written := false
	write := func(dir string) error {
		file, err := os.Create(filepath.Join(dir, contentFile))
		if err != nil {
			return err
		}
		written = true
		_, err = io.Copy(file, io.NewSectionReader(content, 0, content.Size()))
		return errors.Join(err, file.Close())
	}
	entry, err := r.Cache.Fill(ctx, cache.Objects, r.cacheKey(id), write)
	if err == nil && !written {
		err = entry.Refill(ctx, write)
	}
	if err = errors.Join(err, entry.Close()); err != nil && ctx.Err() == nil {
		r.Logger.WarnContext(ctx, "a download was not cached", "source", urlOf(r.ref), "error", err)
	}
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}
