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
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
)

const (
	maxRedirects = 10
	// Some hosts serve git's protocol only to an agent that starts with "git/".
	userAgent = "git/2.0 (skilldriver)"
)

// A Request is a POST if it has a body, and else a GET.
type Request struct {
	Service string // what follows the repository's URL, such as "/git-upload-pack"
	Header  http.Header
	Body    []byte
}

// Do sends a request to an HTTP repository. It authenticates, follows redirects,
// and returns the body of an answer with the status 200. Its errors, and those
// of reading the body, have a kind; wrap the whole exchange in [giterr.Retry].
func (e *Endpoint) Do(ctx context.Context, request Request) (io.ReadCloser, error) {
	if err := e.Unavailable(); err != nil {
		return nil, err
	}
	resp, err := e.http.roundTrip(ctx, request)
	if err != nil {
		return nil, giterr.Transient(err)
	}
	if resp.StatusCode != http.StatusOK {
		discard(resp)
		return nil, giterr.FromStatus(resp.StatusCode, resp.Header, describe(resp))
	}
	return classifiedBody{resp.Body}, nil
}

func describe(resp *http.Response) error {
	return fmt.Errorf("%s answered %d %s", resp.Request.URL.Host, resp.StatusCode, http.StatusText(resp.StatusCode))
}

type classifiedBody struct{ io.ReadCloser }

func (b classifiedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, giterr.Transient(err)
}

// discard closes a response such that its connection can be used again.
func discard(resp *http.Response) {
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10)
	resp.Body.Close()
}

// transport keeps each secret to the origin that it was given for.
type transport struct {
	endpoint         *Endpoint
	network          *http.Transport
	headers          http.Header // git's http.extraHeader, for the endpoint's own origin
	followsRedirects bool

	// Only a request that succeeds changes base and logins: a host may refuse
	// one kind of request whatever the login, and grant the next.
	mu           sync.Mutex
	base         string                   // where redirects said that the repository is
	logins       map[string]*url.Userinfo // what to send first, by origin; nil is no login
	helperLogins map[string]*url.Userinfo // what git's credential helpers said, by origin
}

func newTransport(e *Endpoint) *transport {
	follow, isSet := e.httpSetting("followredirects")
	t := &transport{
		endpoint:         e,
		network:          newNetwork(e),
		headers:          http.Header{},
		followsRedirects: !isSet || gitconfig.IsTrue(follow),
		base:             e.URL,
		logins:           map[string]*url.Userinfo{e.address.origin(): e.login},
		helperLogins:     map[string]*url.Userinfo{},
	}
	for _, line := range e.extraHeaders() {
		if name, value, ok := strings.Cut(line, ":"); ok {
			t.headers.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return t
}

func (t *transport) roundTrip(ctx context.Context, request Request) (*http.Response, error) {
	t.mu.Lock()
	base := t.base
	t.mu.Unlock()
	for range maxRedirects + 1 {
		resp, err := t.authenticate(ctx, base, request)
		if err != nil || resp.StatusCode/100 != 3 || !t.followsRedirects {
			return resp, err
		}
		discard(resp)
		if base, err = movedBase(resp, request.Service); err != nil {
			return nil, err
		}
	}
	return nil, permanent(fmt.Errorf("more than %d redirects", maxRedirects))
}

func permanent(err error) error { return giterr.New(giterr.ErrUnreachable, err) }

// movedBase returns the repository's new URL. Like git, it takes only a redirect
// that leads to the same service.
func movedBase(resp *http.Response, service string) (string, error) {
	to, err := resp.Location()
	if err != nil {
		return "", permanent(errors.New("a redirect has no valid Location"))
	}
	to.User = nil
	if to.Scheme != "https" && to.Scheme != resp.Request.URL.Scheme {
		return "", permanent(fmt.Errorf("refusing a redirect from %s to %s", resp.Request.URL.Scheme, to.Scheme))
	}
	base, ok := strings.CutSuffix(to.String(), service)
	if !ok {
		// This is how a host that wants a sign-in page visited refuses.
		cause := fmt.Errorf("redirected to the web page %s%s", to.Host, to.EscapedPath())
		return "", giterr.FromStatus(http.StatusForbidden, nil, cause)
	}
	return base, nil
}

// authenticate sends a request until the host takes a login or none is left.
// After the token comes no login, since an expired token must not hide a public
// repository, and then whatever git's helpers know.
func (t *transport) authenticate(ctx context.Context, base string, request Request) (resp *http.Response, err error) {
	target, err := parseAddress(base)
	if err != nil {
		return nil, permanent(fmt.Errorf("redirected to a bad URL: %w", err))
	}
	t.mu.Lock()
	first := t.logins[target.origin()]
	t.mu.Unlock()
	candidates := []func() *url.Userinfo{
		func() *url.Userinfo { return first },
		func() *url.Userinfo { return nil },
		func() *url.Userinfo { return t.helperLogin(ctx, target) },
	}
	var tried []*url.Userinfo
	for _, candidate := range candidates {
		login := candidate()
		if slices.Contains(tried, login) {
			continue
		}
		tried = append(tried, login)
		if resp, err = t.send(ctx, base, target, request, login); err != nil {
			return nil, err
		}
		if resp.StatusCode == http.StatusOK {
			t.mu.Lock()
			t.base, t.logins[target.origin()] = base, login
			t.mu.Unlock()
		}
		if resp.StatusCode != http.StatusUnauthorized {
			return resp, nil
		}
		discard(resp)
	}
	return resp, ctx.Err()
}

// helperLogin asks git's helpers once for each origin.
func (t *transport) helperLogin(ctx context.Context, target address) *url.Userinfo {
	t.mu.Lock()
	defer t.mu.Unlock()
	if login, asked := t.helperLogins[target.origin()]; asked {
		return login
	}
	login := t.endpoint.askHelpers(ctx, target)
	if ctx.Err() == nil {
		t.helperLogins[target.origin()] = login
	}
	return login
}

func (t *transport) send(
	ctx context.Context, base string, target address, request Request, login *url.Userinfo,
) (*http.Response, error) {
	method := http.MethodGet
	if request.Body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, base+request.Service, bytes.NewReader(request.Body))
	if err != nil {
		return nil, permanent(err)
	}
	req.Header.Set("User-Agent", userAgent)
	maps.Copy(req.Header, request.Header)
	if login != nil {
		password, _ := login.Password()
		req.SetBasicAuth(login.Username(), password)
	}
	if target.origin() == t.endpoint.address.origin() {
		maps.Copy(req.Header, t.headers)
	}
	return t.network.RoundTrip(req)
}
