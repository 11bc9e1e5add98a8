package websource

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/globalskills/internal/download"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/archive"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/internal/weburl"
	"github.com/skilldriver/skilldriver/skills"
)

const maxArchiveBytes = archive.MaxUnpackedBytes

// An archiveFetcher learns the revision by downloading the archive, unless its ETag is still current.
type archiveFetcher struct {
	*remote
	// latest is what Latest has downloaded, if anything.
	latest *artifact
	note   archiveNote
	// isRevalidated says that only the cache tells what the current ETag stands for.
	isRevalidated bool
}

// An archiveNote is what the host said of a revision.
type archiveNote struct {
	ETag string `json:"etag,omitempty"`
	// URL is where the redirects led.
	URL string `json:"url"`
}

func newArchiveFetcher(r *remote) source.Fetcher { return &archiveFetcher{remote: r} }

func (f *archiveFetcher) Close() {
	f.latest.close()
	f.remote.Close()
}

func (f *archiveFetcher) Latest(
	ctx context.Context, known []source.Revision, silence time.Duration,
) (source.Revision, source.Reply) {
	request := webclient.Request{URL: f.home, MaxBytes: maxArchiveBytes}
	if len(known) > 0 {
		f.note = *cmp.Or(lastNote[archiveNote](ctx, f.store, known[0].ID), &archiveNote{})
		request.ETag = f.note.ETag
	}
	err := f.get(ctx, f.client.WithSilence(silence), request, func(resp *http.Response) (err error) {
		f.note = archiveNote{ETag: resp.Header.Get("ETag"), URL: lastingURL(resp)}
		f.latest, err = readAnswer(f.home, resp, progressReader{ctx, resp.Body})
		return err
	})
	f.isRevalidated = errors.Is(err, webclient.ErrNotModified)
	if f.isRevalidated {
		return known[0], download.ReplyOf(nil)
	}
	if err != nil {
		return source.Revision{}, download.ReplyOf(err)
	}
	saveNote(ctx, f.store, f.latest.digest, &f.note)
	return source.Revision{ID: f.latest.digest}, download.ReplyOf(nil)
}

// progressReader keeps the short time that a host has for an answer from ending a download that advances.
type progressReader struct {
	ctx  context.Context
	body io.Reader
}

func (r progressReader) Read(p []byte) (int, error) {
	gitremote.RestartTimeout(r.ctx)
	return r.body.Read(p)
}

// lastingURL returns the last URL among the redirects that has no signature.
// For a "latest" link, that is often the URL of one version.
func lastingURL(resp *http.Response) string {
	req := resp.Request
	for req.Response != nil && weburl.SecretQuery(req.URL) != "" {
		req = req.Response.Request
	}
	return weburl.Public(req.URL)
}

func (f *archiveFetcher) CheckAccess(ctx context.Context, silence time.Duration) source.Reply {
	return f.probe(ctx, f.client.WithSilence(silence), webclient.Request{URL: f.home})
}

func (f *archiveFetcher) Fetch(ctx context.Context, query source.Query) (*source.Delivery, source.Reply) {
	if f.isRevalidated && isLocking(query) {
		var reply source.Reply
		if query.Revision, reply = f.Latest(ctx, nil, query.Silence); reply.Err != nil {
			return nil, reply
		}
	}
	a, reply := f.obtain(ctx, query)
	if reply.Err != nil {
		return nil, reply
	}
	delivery, err := f.deliver(ctx, a, query)
	if err != nil {
		a.close()
		return nil, source.Reply{Err: err}
	}
	return delivery, reply
}

// obtain returns the revision's archive: from Latest, the cache, the URL that a lock kept, or the spec's URL.
func (f *archiveFetcher) obtain(ctx context.Context, query source.Query) (*artifact, source.Reply) {
	digest := query.Revision.ID
	if a := f.latest; a != nil && a.digest == digest {
		f.latest = nil
		f.store.saveArtifact(ctx, a)
		return a, source.Reply{}
	}
	if a := f.store.artifact(ctx, digest); a != nil {
		return a, source.Reply{}
	}
	if query.CachedOnly {
		return nil, source.Reply{Err: download.ErrUncached}
	}
	client := f.client.WithSilence(query.Silence)
	if locked := f.lockedURL(query); locked != nil {
		request := webclient.Request{URL: locked, MaxBytes: maxArchiveBytes}
		attempt := gitremote.WithTrail(ctx, webclient.Redact(locked)) // a redirect once led there
		if a, err := f.download(attempt, client.From(f.home), request, digest); err == nil {
			gitremote.TrailOf(ctx).Add(gitremote.TrailOf(attempt).URLs()...)
			return a, source.Reply{}
		}
	}
	a, err := f.download(ctx, client, webclient.Request{URL: f.home, MaxBytes: maxArchiveBytes}, digest)
	if errors.Is(err, errDigest) && len(query.Locators) > 0 {
		return nil, source.Reply{Outcome: freshness.Gone, Err: noLongerServed(err)}
	}
	return a, download.ReplyOf(err)
}

func noLongerServed(cause error) error {
	return skills.Errorf(skills.CodeLockMismatch, "%w; if that is intended, run `skilldriver lock --update`", cause)
}

// lockedURL returns the URL that a lock kept, unless that is the spec's own.
func (f *archiveFetcher) lockedURL(query source.Query) *url.URL {
	for _, main := range slices.Sorted(maps.Keys(query.Locators)) {
		if u, err := parseURL(nil, query.Locators[main]); err == nil && weburl.Public(u) != weburl.Public(f.home) {
			return u
		}
	}
	return nil
}

func (f *archiveFetcher) deliver(ctx context.Context, a *artifact, query source.Query) (*source.Delivery, error) {
	files, err := a.unpack()
	if err != nil {
		return nil, err
	}
	delivery, err := selectFrom(ctx, unwrap(files), weburl.ArchiveName(f.home), query)
	if err != nil {
		return nil, err
	}
	for main, skill := range delivery.Skills {
		skill.Locator = cmp.Or(query.Locators[main], f.note.URL, weburl.Public(f.home))
		delivery.Skills[main] = skill
	}
	delivery.RevisionID, delivery.Release = a.digest, a.close
	delivery.FromOwnHost = f.homeServed.Load()
	return delivery, nil
}

// unwrap drops the directory that git hosts and npm put around all else, whose name changes with each
// version. A directory stays if its name matters: that of a place for skills, or of a lone skill.
func unwrap(files *archive.FS) *archive.FS {
	wrapper := files.Wrapper()
	if wrapper == "" || wrapper == "skills" || strings.HasPrefix(wrapper, ".") {
		return files
	}
	inner := files.Below(wrapper)
	has := func(name string) bool {
		_, err := inner.Lstat(name)
		return err == nil
	}
	if has(skills.MainFile) && !has("skills") && !has(".claude-plugin") {
		return files
	}
	return inner
}
