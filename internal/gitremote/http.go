package gitremote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
)

// What follows a repository's URL in the two requests of a fetch, and the types of their answers.
const (
	InfoRefs          = "/info/refs?service=git-upload-pack"
	UploadPack        = "/git-upload-pack"
	AdvertisementType = "application/x-git-upload-pack-advertisement"
	ResultType        = "application/x-git-upload-pack-result"
)

const (
	maxRedirects = 10
	// Some hosts serve git's protocol only to an agent that starts with "git/".
	userAgent = "git/2.0 (skilldriver)"
)

// A Request is a POST to [UploadPack] if it has a body, and else a GET of [InfoRefs].
type Request struct {
	Header http.Header
	Body   []byte

	// batchPath is set for a POST to the batch API of Git LFS.
	batchPath string
}

func (r Request) asksForRefs() bool { return r.Body == nil }

func (r Request) service() string {
	switch {
	case r.asksForRefs():
		return InfoRefs
	case r.batchPath != "":
		return r.batchPath
	}
	return UploadPack
}

// Do sends a request to an HTTP repository. It authenticates, follows redirects,
// and returns the body of an answer with the status 200. Its errors, and those
// of reading the body, have a kind; wrap the whole exchange in [giterr.Retry].
func (e *Endpoint) Do(ctx context.Context, request Request) (io.ReadCloser, error) {
	if err := e.Unavailable(); err != nil {
		return nil, err
	}
	resp, err := e.http.roundTrip(ctx, request) //nolint:bodyclose // the caller closes what is returned
	if err != nil {
		return nil, giterr.Transient(err)
	}
	if request.asksForRefs() && !hasType(resp, AdvertisementType) {
		return nil, notSmart(resp)
	}
	return classifiedBody{resp.Body}, nil
}

// transport keeps each secret to the origin that it was given for.
type transport struct {
	endpoint         *Endpoint
	headers          http.Header // git's http.extraHeader, for the endpoint's own origin
	cookies          http.CookieJar
	followsRedirects bool
	// offersGitsSchemes is set when a host that takes Kerberos, NTLM or Digest has refused all else.
	offersGitsSchemes atomic.Bool

	// Only a request that succeeds changes base and accepted: a host may refuse
	// one kind of request whatever the login, and grant the next.
	mu       sync.Mutex
	base     string           // where the repository was found; "" until then
	via      []string         // the redirects that led there
	accepted map[string]login // what to send first, by origin
	helped   map[string]login // what git's credential helpers said, by origin
}

func newTransport(e *Endpoint) *transport {
	follow, isSet := e.httpSetting("followredirects")
	t := &transport{
		endpoint:         e,
		headers:          http.Header{},
		cookies:          readCookies(e.cookieFile()),
		followsRedirects: !isSet || gitconfig.IsTrue(follow),
		accepted:         map[string]login{},
		helped:           map[string]login{},
	}
	for _, line := range e.extraHeaders() {
		if name, value, ok := strings.Cut(line, ":"); ok {
			t.headers.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return t
}

// roundTrip returns an answer with the status 200.
func (t *transport) roundTrip(ctx context.Context, request Request) (*http.Response, error) {
	base := t.firstBase(request)
	var via []string
	for range maxRedirects + 1 {
		resp, err := t.authenticate(ctx, base, request)
		if err != nil {
			return nil, err
		}
		if resp.StatusCode == http.StatusOK {
			t.noteRedirects(ctx, via)
			return resp, nil
		}
		discard(resp)
		if base, err = movedBase(resp, request.service()); err != nil {
			return nil, err
		}
		if err := t.endpoint.config.CheckURL(base); err != nil {
			return nil, err
		}
		via = append(via, base)
	}
	return nil, permanent(fmt.Errorf("more than %d redirects", maxRedirects))
}

// noteRedirects also gives the trail those of earlier requests, since a later one goes straight to where they led.
func (t *transport) noteRedirects(ctx context.Context, via []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.via = append(t.via, via...)
	TrailOf(ctx).Add(t.via...)
}

// firstBase skips a redirect that is known. The request for the refs never
// does, so it corrects a memory that has become wrong.
func (t *transport) firstBase(request Request) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	url := t.endpoint.URL
	switch {
	case t.base != "":
		return t.base
	case !request.asksForRefs() && !strings.HasSuffix(url, ".git") && t.endpoint.Habits().AddsSuffix:
		return url + ".git"
	}
	return url
}

func permanent(err error) error { return giterr.New(giterr.ErrUnreachable, err) }

// isDowngrade reports whether a redirect leaves HTTPS, or HTTP altogether.
func isDowngrade(from, to *url.URL) bool { return to.Scheme != "https" && to.Scheme != from.Scheme }

// movedBase returns the repository's new URL. Like git, it takes only a redirect
// that leads to the same service.
func movedBase(resp *http.Response, service string) (string, error) {
	to, err := resp.Location()
	if err != nil {
		return "", permanent(errors.New("a redirect has no valid Location"))
	}
	to.User = nil
	if isDowngrade(resp.Request.URL, to) {
		return "", permanent(fmt.Errorf("refusing a redirect from %s to %s", resp.Request.URL.Scheme, to.Scheme))
	}
	base, isSameService := strings.CutSuffix(to.String(), service)
	if !isSameService || strings.Contains(base, "?") {
		// This is how a host that wants a sign-in page visited refuses.
		cause := fmt.Errorf("redirected to the web page %s%s", to.Host, to.EscapedPath())
		return "", giterr.FromStatus(http.StatusForbidden, nil, cause)
	}
	return base, nil
}

// send returns an answer with the status 200, or a redirect that may be followed.
func (t *transport) send(
	ctx context.Context, base string, target address, request Request, as login,
) (*http.Response, error) {
	method := http.MethodPost
	if request.asksForRefs() {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, request.url(base), bytes.NewReader(request.Body))
	if err != nil {
		return nil, permanent(err)
	}
	req.Header.Set("User-Agent", userAgent)
	if !request.asksForRefs() {
		req.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		req.Header.Set("Accept", ResultType)
		// Without a value this is not sent. It has net/http try again if the host closed an idle connection.
		req.Header["Idempotency-Key"] = nil
	}
	if request.batchPath != "" {
		req.Header.Set("Content-Type", LFSType)
		req.Header.Set("Accept", LFSType)
	}
	maps.Copy(req.Header, request.Header)
	if as.header != "" {
		req.Header.Set("Authorization", as.header)
	}
	for _, cookie := range t.cookies.Cookies(req.URL) {
		req.AddCookie(cookie)
	}
	if target.origin() == t.endpoint.address.origin() {
		maps.Copy(req.Header, t.headers)
	}
	resp, err := t.endpoint.transmit(req, target)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK || resp.StatusCode/100 == 3 && t.followsRedirects {
		return resp, nil
	}
	return nil, failureOf(resp, as)
}
