package websource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/globalskills/internal/download"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/archive"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/internal/weburl"
)

// A remote is the way to the host of one site or archive. It has the methods that both fetchers share.
type remote struct {
	source.Settings
	// home is the spec's URL, with its secrets.
	home   *url.URL
	client *webclient.Client
	store  store
	// homeServed is set once the spec's own origin has given a file.
	homeServed atomic.Bool
}

func newRemote(home *url.URL, key string, settings source.Settings) *remote {
	client := webclient.New(webclient.Config{Host: settings.Host, Token: settings.Host.SiteToken})
	downloads := download.Store{Cache: settings.Cache, SourceKey: key, Host: settings.Host}
	return &remote{Settings: settings, home: home, client: client, store: store{downloads}}
}

func (r *remote) IsLocal() bool { return false }

func (r *remote) Close() { r.client.Close() }

func (r *remote) Credential(ctx context.Context) string {
	token, err := r.client.TokenFor(ctx, r.home)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%q %q", token, weburl.SecretQuery(r.home))
}

func (r *remote) isHome(u *url.URL) bool { return weburl.Origin(u) == weburl.Origin(r.home) }

// get makes a request. Like a token, the spec's signature goes to all of its own origin.
func (r *remote) get(
	ctx context.Context, client *webclient.Client, request webclient.Request, read func(*http.Response) error,
) error {
	if r.isHome(request.URL) && weburl.SecretQuery(request.URL) == "" {
		signed := *request.URL
		signed.RawQuery = strings.Trim(signed.RawQuery+"&"+weburl.SecretQuery(r.home), "&")
		request.URL = &signed
	}
	r.Logger.DebugContext(ctx, "fetching", "url", webclient.Redact(request.URL))
	err := client.Get(ctx, request, read)
	if err == nil && r.isHome(request.URL) {
		r.homeServed.Store(true)
	}
	if errors.Is(err, giterr.ErrDenied) {
		return fmt.Errorf("%w; check the URL, and give a token for %s in SKILLDRIVER_SITE_TOKENS",
			err, weburl.Origin(request.URL))
	}
	return err
}

// probe asks for a file's first bytes. A signed URL would refuse a HEAD.
func (r *remote) probe(ctx context.Context, client *webclient.Client, request webclient.Request) source.Reply {
	const headBytes = 4 << 10
	request.MaxBytes, request.FirstBytes = maxArchiveBytes, headBytes
	return download.ReplyOf(r.get(ctx, client, request, func(resp *http.Response) error {
		if head, _ := io.ReadAll(io.LimitReader(resp.Body, headBytes)); archive.IsWebPage(head) {
			return webPage(request.URL, resp)
		}
		return nil
	}))
}

// errWebPage means that a host answers with a page of HTML, as many do for any URL.
var errWebPage = errors.New("is a web page")

// webPage explains an answer that is HTML. A host that wants a sign-in page visited refuses by a redirect to it.
func webPage(asked *url.URL, resp *http.Response) error {
	if page := resp.Request.URL; page.Path != asked.Path {
		return giterr.New(giterr.ErrDenied, fmt.Errorf("%.300s redirects to the web page %.300s",
			webclient.Redact(asked), webclient.Redact(page)))
	}
	return fmt.Errorf("%.300s %w, not the file", webclient.Redact(asked), errWebPage)
}

// isLocking reports whether a lock is being made, which must not rest on what the cache says that a host said.
func isLocking(query source.Query) bool { return query.ForLock && len(query.Locators) == 0 }
