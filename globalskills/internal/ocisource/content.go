package ocisource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/opencontainers/go-digest"

	"github.com/skilldriver/skilldriver/globalskills/internal/download"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/tempfile"
)

const (
	// maxManifestBytes is what the distribution specification has registries accept.
	maxManifestBytes = 4 << 20
	digestHeader     = "Docker-Content-Digest"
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
func (r *repository) resolve(ctx context.Context, reference string, expectsCached bool, silence time.Duration) (
	id digest.Digest, manifest []byte, err error,
) {
	ask := request{http.MethodHead, manifests, reference, silence}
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

func (r *repository) store() download.Store {
	return download.Store{Cache: r.Cache, SourceKey: urlOf(r.ref), Host: r.Host}
}

// cached returns an item if the cache has it intact, and else nil.
func (r *repository) cached(ctx context.Context, it item, to *tempfile.Buffer) (content *io.SectionReader) {
	_ = r.store().Read(ctx, it.digest.String(), func(file io.Reader) (err error) {
		content, err = it.verified(file, to)
		return err
	})
	return content
}

func (r *repository) save(ctx context.Context, id digest.Digest, content *io.SectionReader) {
	if err := r.store().Write(ctx, id.String(), content); err != nil && ctx.Err() == nil {
		r.Logger.WarnContext(ctx, "a download was not cached", "source", urlOf(r.ref), "error", err)
	}
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}
