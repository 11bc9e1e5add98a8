package websource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/globalskills/internal/download"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/archive"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/internal/weburl"
)

// A siteFetcher asks for the index, and then for the skills that are selected and not cached.
type siteFetcher struct {
	*remote
	// index is what the host has now, and earlier the note on the revision that was served last. Both may be nil.
	index, earlier *index
	// ahead, if set, has asked about the files of version 0.1 beside the index.
	ahead *batch
}

func newSiteFetcher(r *remote) source.Fetcher { return &siteFetcher{remote: r} }

func (f *siteFetcher) Close() {
	f.ahead.close()
	f.remote.Close()
}

// indexURLs returns where a site's index may be, the newer version first.
func indexURLs(site *url.URL) []*url.URL {
	if path.Ext(site.Path) == ".json" {
		return []*url.URL{site}
	}
	in := func(dir string) *url.URL {
		u := *site
		u.Path = strings.TrimSuffix(u.Path, weburl.WellKnown) + weburl.WellKnown + dir + "/" + weburl.IndexFile
		return &u
	}
	return []*url.URL{in(weburl.IndexDir), in(weburl.OldIndexDir)}
}

func (f *siteFetcher) Latest(
	ctx context.Context, known []source.Revision, silence time.Duration,
) (source.Revision, source.Reply) {
	if len(known) > 0 {
		f.noteOn(ctx, known[0])
		f.askAhead(ctx, silence)
	}
	// Until a site has answered, it may have either version.
	expectsNewer := len(known) > 0 && (f.earlier == nil || f.earlier.Asked == weburl.Public(indexURLs(f.home)[0]))
	var err error
	if f.index, err = f.findIndex(ctx, silence, expectsNewer); err != nil {
		return source.Revision{}, download.ReplyOf(err)
	}
	if len(known) > 0 && known[0].ID == f.index.ID {
		saveNote(ctx, f.store, f.index.ID, f.index) // it may have a new ETag, and no Fetch need follow
	}
	return source.Revision{ID: f.index.ID}, download.ReplyOf(nil)
}

// askAhead revalidates the selected skills that have no digest, so that they take no round trip after the index.
func (f *siteFetcher) askAhead(ctx context.Context, silence time.Duration) {
	if f.earlier == nil {
		return
	}
	entries := slices.DeleteFunc(f.earlier.selected(f.Selectors), func(e entry) bool { return e.ETags == nil })
	if len(entries) > 0 {
		b := f.newBatch(ctx, f.earlier.URL, source.Query{Silence: silence})
		b.work.Go(func() { b.obtainAll(entries) }) // Fetch may have reset f.ahead by then
		f.ahead = b
	}
}

func (f *siteFetcher) CheckAccess(ctx context.Context, silence time.Duration) source.Reply {
	var err error
	f.index, err = f.findIndex(ctx, silence, true)
	return download.ReplyOf(err)
}

// CheckMembers implements [source.Index]. It goes by today's index, since only that has valid signatures.
func (f *siteFetcher) CheckMembers(
	ctx context.Context, _ source.Revision, names []string, silence time.Duration,
) map[string]source.Reply {
	if f.index == nil {
		return nil
	}
	page, _ := url.Parse(f.index.URL) // it has answered
	client := f.client.From(page).WithSilence(silence)
	return download.CheckEach(names, func(name string) source.Reply {
		u, err := parseURL(nil, f.index.find(name).mainURL())
		if err != nil {
			return source.Reply{}
		}
		return f.probe(ctx, client, webclient.Request{URL: u})
	})
}

// MembersAhead implements [source.Index]. It leaves out the entries whose files are asked for anyway, and
// those with a signed URL, to which the index grants access by its new signature.
func (f *siteFetcher) MembersAhead(
	ctx context.Context, earlier source.Revision, silence time.Duration,
) (checks []source.MemberCheck) {
	note := f.noteOn(ctx, earlier)
	if note == nil {
		return nil
	}
	page, _ := url.Parse(note.URL) // it has answered
	client := f.client.From(page).WithSilence(silence)
	for _, e := range note.selected(f.Selectors) {
		u, err := parseURL(nil, e.URL)
		if err != nil || e.Type == typeFiles || e.Failed || note.IsSigned {
			continue
		}
		request := webclient.Request{URL: u, StopsAtSignature: true} // which spares a round trip
		ask := func(ctx context.Context) source.Reply { return f.probe(ctx, client, request) }
		holds := func(context.Context, source.Revision) bool {
			now := f.index.find(e.Name)
			return now.URL == e.URL && now.signedURL == ""
		}
		checks = append(checks, source.MemberCheck{Name: e.Name, Ask: ask, Holds: holds})
	}
	return checks
}

// noteOn returns the note on the revision that was served last, or nil.
func (f *siteFetcher) noteOn(ctx context.Context, last source.Revision) *index {
	if f.earlier == nil {
		f.earlier = lastNote[index](ctx, f.store, last.ID)
	}
	return f.earlier
}

// findIndex returns the newer index if the site has one. Unless that is expected, it asks for both side by side.
func (f *siteFetcher) findIndex(ctx context.Context, silence time.Duration, expectsNewer bool) (*index, error) {
	urls := indexURLs(f.home)
	if len(urls) == 1 {
		return f.getIndex(ctx, urls[0], silence)
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	getOlder := sync.OnceValues(func() (*index, error) { return f.getIndex(ctx, urls[1], silence) })
	if !expectsNewer {
		asking.Go(func() { _, _ = getOlder() })
	}
	newer, err := f.getIndex(ctx, urls[0], silence)
	if err == nil || !mayBeAbsent(err) {
		return newer, err
	}
	older, olderErr := getOlder()
	wasOlder := f.earlier != nil && f.earlier.Asked == weburl.Public(urls[1])
	switch {
	case olderErr == nil:
		return older, nil
	case errors.Is(err, webclient.ErrNotFound) && errors.Is(olderErr, webclient.ErrNotFound):
		return nil, fmt.Errorf("the site publishes no skills: %w, and so did %s", err, urls[1].Path)
	case wasOlder, saysNothing(err) && !saysNothing(olderErr):
		return nil, olderErr
	}
	return nil, err
}

// mayBeAbsent reports whether a host may say this of an index that it does not have. Buckets then refuse,
// and single-page sites send their page. An outage is not among these, or it would change a site's skills.
func mayBeAbsent(err error) bool {
	return webclient.Outcome(err) != freshness.Outage || errors.Is(err, errWebPage) || errors.Is(err, errSchema)
}

// saysNothing reports whether a host may answer so for any path at all.
func saysNothing(err error) bool {
	return errors.Is(err, webclient.ErrNotFound) || errors.Is(err, errWebPage)
}

func (f *siteFetcher) getIndex(ctx context.Context, at *url.URL, silence time.Duration) (x *index, err error) {
	request := webclient.Request{URL: at, MaxBytes: maxIndexBytes, Compressible: true}
	if f.earlier != nil && f.earlier.Asked == weburl.Public(at) {
		request.ETag = f.earlier.ETag
	}
	err = f.get(ctx, f.client.WithSilence(silence), request, func(resp *http.Response) (err error) {
		x, err = readIndex(at, resp, progressReader{ctx, resp.Body})
		return err
	})
	if errors.Is(err, webclient.ErrNotModified) {
		return f.earlier.asPublished(), nil
	}
	return x, err
}

func readIndex(asked *url.URL, resp *http.Response, body io.Reader) (*index, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	if archive.IsWebPage(data) {
		return nil, webPage(asked, resp)
	}
	x, err := parseIndex(data, resp.Request.URL)
	if err != nil {
		return nil, fmt.Errorf("the index %s cannot be read: %w", webclient.Redact(asked), err)
	}
	x.Asked = weburl.Public(asked)
	x.IsSigned = slices.ContainsFunc(x.Entries, func(e entry) bool { return e.signedURL != "" })
	if !x.IsSigned {
		x.ETag = resp.Header.Get("ETag")
	}
	return x, nil
}

// asPublished returns a note without what a fetch has added to it.
func (x *index) asPublished() *index {
	published := *x
	published.Entries, published.isRevalidated = slices.Clone(x.Entries), true
	for i := range published.Entries {
		e := &published.Entries[i]
		e.ETags, e.Failed = nil, false
		if e.Type == typeFiles {
			e.Digest = ""
		}
	}
	return &published
}
