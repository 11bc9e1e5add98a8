package websource

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/globalskills/internal/download"
	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/archive"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/skills"
)

// A batch obtains a site's skills side by side, each once. It can outlast the call that began it.
type batch struct {
	site   *siteFetcher
	query  source.Query
	client *webclient.Client
	ctx    context.Context
	cancel context.CancelCauseFunc
	// work has the goroutines that nobody else waits for.
	work sync.WaitGroup
	// requests holds a value for each download of a single file.
	requests chan struct{}
	// earlier is the note whose ETags may be used. current gives the index of today.
	earlier *index
	current func() (*index, error)

	results      sync.Map // a func() *siteSkill for each entry
	bytes, files atomic.Int64
}

// A siteSkill is what came of an entry. Its paths begin with the entry's name.
type siteSkill struct {
	entry
	source.Match
	skill    source.Skill
	artifact *artifact
	err      error
}

// newBatch takes the URL of the page that names the entries.
func (f *siteFetcher) newBatch(ctx context.Context, page string, query source.Query) *batch {
	from, err := url.Parse(page)
	if err != nil {
		from = f.home
	}
	b := &batch{
		site: f, query: query, client: f.client.From(from).WithSilence(query.Silence),
		earlier: f.earlier, requests: make(chan struct{}, webclient.MaxParallel),
	}
	b.ctx, b.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	b.current = sync.OnceValues(func() (*index, error) { return f.findIndex(b.ctx, query.Silence, true) })
	return b
}

// close ends the downloads, and discards their files. It accepts nil.
func (b *batch) close() {
	if b == nil {
		return
	}
	b.cancel(nil)
	b.work.Wait()
	for _, result := range b.results.Range {
		result.(func() *siteSkill)().artifact.close()
	}
}

func (b *batch) obtainAll(entries []entry) []*siteSkill {
	results := make([]*siteSkill, len(entries))
	parallel.EachUpTo(webclient.MaxParallel, len(entries), func(i int) {
		e := entries[i]
		once, _ := b.results.LoadOrStore(e.key(), sync.OnceValue(func() *siteSkill { return b.obtain(e) }))
		results[i] = once.(func() *siteSkill)()
	})
	return results
}

// key is the same for entries that take the same requests.
func (e entry) key() string {
	if e.Type == typeFiles {
		e.Digest = ""
	}
	return e.Name + "/" + e.locator()
}

func (b *batch) obtain(e entry) *siteSkill {
	s := &siteSkill{entry: e}
	if s.err = b.spend(0, 0); s.err != nil {
		return s
	}
	// The digest of files without one of their own is only that of their last download.
	if e.Type != typeFiles || b.query.CachedOnly || b.isLocked() {
		s.artifact = b.site.store.artifact(b.ctx, e.Digest)
	}
	switch {
	case s.artifact != nil:
	case b.query.CachedOnly:
		s.err = download.ErrUncached
	case e.Type == typeFiles:
		s.err = b.downloadFiles(s)
	default:
		s.artifact, s.err = b.downloadArtifact(e)
	}
	if s.err == nil {
		s.err = b.list(s)
	}
	if s.err != nil {
		s.artifact.close()
	}
	return s
}

func (b *batch) isLocked() bool { return len(b.query.Locators) > 0 }

// downloadArtifact also looks for a locked artifact where the index has it today, as behind a new signature.
func (b *batch) downloadArtifact(e entry) (*artifact, error) {
	a, err := b.downloadAt(b.client, e)
	hasMoved := errors.Is(err, errDigest) || webclient.Outcome(err) != freshness.Outage
	if err == nil || !b.isLocked() || !hasMoved {
		return a, err
	}
	x, _ := b.current() // without it the first failure stands
	if now := x.find(e.Name); now.Digest == e.Digest && (now.URL != e.URL || now.signedURL != "") {
		page, _ := url.Parse(x.URL) // it has answered
		return b.downloadAt(b.client.From(page), now)
	}
	if errors.Is(err, errDigest) {
		err = noLongerServed(err)
	}
	return nil, err
}

func (b *batch) downloadAt(client *webclient.Client, e entry) (*artifact, error) {
	u, err := parseURL(nil, e.mainURL())
	if err != nil {
		return nil, err
	}
	request := webclient.Request{URL: u, MaxBytes: skills.MaxSkillSize}
	if e.Type == typeDocument {
		request.MaxBytes, request.Compressible = skills.MaxDocumentSize, true
	}
	return b.site.download(gitremote.WithInnerTrail(b.ctx), client, request, e.Digest)
}

// list finds the skill's files in its artifact.
func (b *batch) list(s *siteSkill) error {
	files, err := s.open()
	if err == nil {
		err = b.spend(s.artifact.content.Size()+files.Size(), files.Len())
	}
	if err != nil {
		return err
	}
	found, err := selectFrom(context.WithoutCancel(b.ctx), files, s.Name, source.Query{Selectors: []string{s.main()}})
	if err != nil {
		return err
	}
	match := found.Matches[s.main()]
	s.Paths, s.Problems = match.Paths, append(s.Problems, match.Problems...)
	for i, problem := range s.Problems {
		if problem.Code == skills.CodeSkillNotFound {
			s.Problems[i].Code, s.Problems[i].Path = skills.CodeInvalidArchive, s.main()
			s.Problems[i].Message = fmt.Sprintf("the archive %.300s has no %s at its root", s.URL, skills.MainFile)
		}
	}
	if len(s.Paths) > 0 {
		s.skill = found.Skills[s.Paths[0]]
		s.skill.Locator = s.locator()
	}
	return nil
}

// open presents the artifact as the directory of the entry's name.
func (s *siteSkill) open() (*archive.FS, error) {
	packed := s.artifact.content
	if s.Type == typeDocument {
		tarred, err := pack([]string{skills.MainFile}, []*artifact{s.artifact})
		if err != nil {
			return nil, err
		}
		packed = tarred.content // a SKILL.md is too small to leave memory
	}
	files, err := archive.Open(packed, &s.artifact.buffer)
	if err != nil {
		return nil, err
	}
	// The specification forbids a directory around the skill, but that is how most tools pack one.
	return files.Below(files.Wrapper()).In(s.Name), nil
}

// spend counts against the limits on all that is selected from one source.
func (b *batch) spend(bytes int64, files int) error {
	if b.bytes.Add(bytes) > selection.MaxBytes || b.files.Add(int64(files)) > selection.MaxFiles {
		b.bytes.Add(-bytes)
		return selection.ErrTooLarge()
	}
	return nil
}
