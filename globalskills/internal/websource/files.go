package websource

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"

	"github.com/skilldriver/skilldriver/internal/archive"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/skills"
)

// A fileSet is the download of an entry of version 0.1, whose files come one by one and have no digests.
type fileSet struct {
	*batch
	dir string
	// old has the files of the last download, and etags their ETags by name.
	old   *archive.FS
	etags map[string]string
	size  atomic.Int64
}

// downloadFiles gives a skill the tar of its files as its artifact. Files that have not changed come from the cache.
func (b *batch) downloadFiles(s *siteSkill) error {
	ctx := gitremote.WithInnerTrail(b.ctx)
	set := &fileSet{batch: b, dir: s.URL, etags: map[string]string{}}
	last := b.earlier.find(s.Name)
	if last.URL == s.URL && last.ETags != nil {
		defer set.remember(ctx, last).close()
	}
	files, err := set.getAll(ctx, s.Files)
	defer func() {
		for _, file := range files {
			file.close()
		}
	}()
	if err != nil {
		return err
	}
	s.ETags = make([]string, len(files))
	for i, file := range files {
		if file != nil {
			s.ETags[i] = file.etag
			continue
		}
		s.Problems = append(s.Problems, skills.Problem{
			Code: skills.CodeFileNotFound, Severity: skills.SeverityWarning, Path: s.Name + "/" + s.Files[i],
			Message: "the index lists the file, but the site does not have it",
		})
	}
	if s.artifact, err = pack(s.Files, files); err != nil {
		return err
	}
	s.Digest = s.artifact.digest
	if s.Digest != last.Digest || set.old == nil {
		b.site.store.saveArtifact(ctx, s.artifact)
	}
	return nil
}

// remember opens the last download, if the cache still has it.
func (set *fileSet) remember(ctx context.Context, last entry) *artifact {
	old := set.site.store.artifact(ctx, last.Digest)
	if old == nil || len(last.ETags) != len(last.Files) {
		return old
	}
	var err error
	if set.old, err = old.unpack(); err == nil {
		for i, name := range last.Files {
			set.etags[name] = last.ETags[i]
		}
	}
	return old
}

// getAll leaves a file nil if the site does not have it. The caller closes the files, also after an error.
func (set *fileSet) getAll(ctx context.Context, names []string) ([]*artifact, error) {
	files := make([]*artifact, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(webclient.MaxParallel)
	for i, name := range names {
		group.Go(func() (err error) {
			set.requests <- struct{}{}
			defer func() { <-set.requests }()
			files[i], err = set.get(ctx, name)
			if errors.Is(err, webclient.ErrNotFound) && !isMainFile(name) {
				return nil
			}
			return err
		})
	}
	return files, group.Wait()
}

func (set *fileSet) get(ctx context.Context, name string) (file *artifact, err error) {
	u, err := url.Parse(set.dir + escapePath(name))
	if err != nil {
		return nil, err
	}
	isText := !slices.Contains([]string{".gz", ".tgz"}, path.Ext(name))
	request := webclient.Request{URL: u, MaxBytes: skills.MaxSkillSize, ETag: set.etags[name], Compressible: isText}
	if isMainFile(name) {
		request.MaxBytes = skills.MaxDocumentSize
	}
	err = set.site.get(ctx, set.client, request, func(resp *http.Response) (err error) {
		body := metered{resp.Body, &set.size}
		if isMainFile(name) {
			file, err = readAnswer(u, resp, body)
		} else if file, err = readArtifact(body); err == nil {
			file.etag = resp.Header.Get("ETag")
		}
		return err
	})
	if errors.Is(err, webclient.ErrNotModified) {
		return set.unchanged(name)
	}
	return file, err
}

func (set *fileSet) unchanged(name string) (*artifact, error) {
	content, err := set.old.Open(norm.NFC.String(name))
	if err != nil {
		return nil, err
	}
	defer content.Close()
	file, err := readArtifact(metered{content, &set.size})
	if err == nil {
		file.etag = set.etags[name]
	}
	return file, err
}

// metered fails once all the files of a skill are too large together.
type metered struct {
	file io.Reader
	size *atomic.Int64
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.file.Read(p)
	if m.size.Add(int64(n)) > skills.MaxSkillSize {
		err = skills.Errorf(skills.CodeTooLarge, "the skill's files have more than %d MiB", skills.MaxSkillSize>>20)
	}
	return n, err
}

// pack returns a tar that depends only on the names and the content. It leaves out the files that are nil.
func pack(names []string, files []*artifact) (*artifact, error) {
	r, w := io.Pipe()
	var writing sync.WaitGroup
	writing.Go(func() { w.CloseWithError(writeTar(w, names, files)) })
	defer writing.Wait()
	defer r.Close()
	return readArtifact(r)
}

func writeTar(w io.Writer, names []string, files []*artifact) error {
	packer := tar.NewWriter(w)
	for i, file := range files {
		if file == nil {
			continue
		}
		if err := packer.WriteHeader(&tar.Header{Name: names[i], Mode: 0o644, Size: file.content.Size()}); err != nil {
			return err
		}
		if _, err := io.Copy(packer, file.reader()); err != nil {
			return err
		}
	}
	return packer.Close()
}
