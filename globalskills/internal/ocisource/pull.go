package ocisource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/skilldriver/skilldriver/globalskills/internal/download"
	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/archive"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/tempfile"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/skills"
)

// maxIndexDepth allows for an index around a multi-platform image, which containerd makes.
const maxIndexDepth = 3

// A pull is one call of Fetch. Its methods are safe for concurrent use.
type pull struct {
	*fetcher
	query source.Query
	// downloads bounds the requests that run at once, and bytes is what all its images take.
	downloads *semaphore.Weighted
	bytes     atomic.Int64
	// keep caches a download while the pull goes on. Saving waits for all those.
	keep   func(repo *repository, id digest.Digest, content *io.SectionReader, via []string)
	saving sync.WaitGroup

	mu     sync.Mutex
	spools []*tempfile.Buffer
}

func newPull(ctx context.Context, f *fetcher, query source.Query) *pull {
	p := &pull{fetcher: f, query: query, downloads: semaphore.NewWeighted(webclient.MaxParallel)}
	p.keep = func(repo *repository, id digest.Digest, content *io.SectionReader, via []string) {
		p.saving.Go(func() { repo.save(gitremote.WithTrail(ctx, via...), id, content) })
	}
	return p
}

func (p *pull) run(ctx context.Context) (*source.Delivery, error) {
	id, err := digest.Parse(p.query.Revision.ID)
	if err != nil {
		return nil, err
	}
	m, err := p.manifest(ctx, p.repository, id)
	if err != nil {
		return nil, err
	}
	if len(m.Manifests) > 0 {
		return p.selectMembers(ctx, m.Manifests)
	}
	image, err := p.unpack(ctx, p.repository, m, ".")
	if err != nil {
		return nil, err
	}
	return p.selectFrom(ctx, image, p.query.Selectors)
}

// selectFrom takes an image for a copy of a working directory, from which secrets are left out.
func (p *pull) selectFrom(ctx context.Context, image *archive.Layers, selectors []string) (*source.Delivery, error) {
	query := p.query
	query.Selectors = selectors
	tree := selection.Tree{FS: image.FS(), Name: p.ref.Registry + "/" + p.ref.Repository, Noun: Kind{}.Noun()}
	return tree.Select(ctx, query)
}

// newSpool returns a buffer that lasts until the delivery is released.
func (p *pull) newSpool() *tempfile.Buffer {
	p.mu.Lock()
	defer p.mu.Unlock()
	spool := &tempfile.Buffer{}
	p.spools = append(p.spools, spool)
	return spool
}

func (p *pull) release() {
	p.saving.Wait()
	for _, spool := range p.spools {
		spool.Close()
	}
}

// read returns an item whose digest is right: from the cache, or else from the registry.
func (p *pull) read(ctx context.Context, repo *repository, it item) (*io.SectionReader, error) {
	if repo == p.repository && it.digest == p.resolvedID {
		p.keep(repo, it.digest, section(p.resolved), gitremote.TrailOf(ctx).URLs())
		return section(p.resolved), nil
	}
	if err := p.downloads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer p.downloads.Release(1)
	if content := repo.cached(ctx, it, p.newSpool()); content != nil {
		return content, nil
	}
	if p.query.CachedOnly {
		return nil, download.ErrUncached
	}
	ctx = gitremote.WithInnerTrail(ctx)
	content, err := repo.download(ctx, it, p.newSpool(), p.query.Silence)
	if err == nil {
		p.keep(repo, it.digest, content, gitremote.TrailOf(ctx).URLs())
	}
	return content, err
}

// manifest returns that of an image or of a collection. It resolves an index of platforms.
func (p *pull) manifest(ctx context.Context, repo *repository, id digest.Digest) (manifest, error) {
	for range maxIndexDepth {
		content, err := p.read(ctx, repo, manifestItem(id))
		if err == nil {
			err = p.take(content.Size())
		}
		if err != nil {
			return manifest{}, err
		}
		data, err := io.ReadAll(content)
		if err != nil {
			return manifest{}, err
		}
		m, err := parseManifest(data)
		variant, hasVariants := m.variant()
		if err != nil || !hasVariants {
			return m, err
		}
		id = variant.Digest
	}
	return manifest{}, fmt.Errorf("the artifact has %d or more indexes inside each other", maxIndexDepth)
}

// take counts bytes against the limit on all that one source gives.
func (p *pull) take(size int64) error {
	if p.bytes.Add(size) > selection.MaxBytes {
		return selection.ErrTooLarge()
	}
	return nil
}

// unpack downloads an image's layers side by side, and stacks them in dir.
func (p *pull) unpack(ctx context.Context, repo *repository, m manifest, dir string) (*archive.Layers, error) {
	size, err := m.downloadSize()
	if err == nil {
		err = p.take(size)
	}
	if err != nil {
		return nil, err
	}
	layers := make([]layer, len(m.Layers))
	group, downloading := errgroup.WithContext(ctx)
	for i, entry := range m.Layers {
		layers[i].Descriptor = entry
		group.Go(func() (err error) {
			layers[i].content, err = p.read(downloading, repo, item{blobs, entry.Digest, entry.Size})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	image := archive.NewLayers(dir, p.newSpool())
	err = stack(ctx, image, layers)
	return image, errors.Join(err, p.take(image.Size()))
}

type layer struct {
	ocispec.Descriptor
	content *io.SectionReader
}

func stack(ctx context.Context, image *archive.Layers, layers []layer) error {
	// Where SKILL.md is a layer, so is each other file, and an archive among them is one of the skill's files.
	isFileByFile := slices.ContainsFunc(layers, func(l layer) bool {
		return path.Base(titleOf(l.Descriptor)) == skills.MainFile
	})
	for _, l := range layers {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := l.addTo(image, isFileByFile); err != nil {
			cause := skills.ProblemOf(err, skills.CodeFetchFailed, skills.SeverityError)
			return skills.Errorf(cause.Code,
				"the layer %s, of type %.100q: %s", short(l.Digest), l.MediaType, cause.Message)
		}
	}
	return nil
}

// addTo unpacks an archive. Any other layer is a file if it has a title, and else no part of the image.
func (l layer) addTo(image *archive.Layers, isFileByFile bool) error {
	title := titleOf(l.Descriptor)
	isDirectory := l.Annotations["io.deis.oras.content.unpack"] == "true"
	if isFileByFile && title != "" && !isDirectory {
		return image.AddFile(title, l.content)
	}
	err := image.Add(l.content)
	switch {
	case !errors.Is(err, archive.ErrFormat):
		return err
	case title != "":
		return image.AddFile(title, l.content)
	case isTar(l.Descriptor):
		return err
	}
	return nil
}
