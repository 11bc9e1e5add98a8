package githost

import (
	"cmp"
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
)

const (
	maxRedirects = 10
	// Some hosts serve git's protocol only to an agent that starts with "git/".
	userAgent = "git/2.0 (skilldriver)"
)

// Do sends a request for a URL under [Endpoint.URL]. It authenticates, follows
// redirects with the same method and body (so a body needs GetBody, which
// [http.NewRequest] sets for bytes and strings), and returns a response only for
// status 200. Its errors, and those of reading the body, have a kind; wrap the
// whole exchange in [Retry].
func (e *Endpoint) Do(req *http.Request) (*http.Response, error) {
	if e.http == nil {
		return nil, errors.New(e.URL + " is not an HTTP URL")
	}
	resp, err := e.http.roundTrip(req)
	if err != nil {
		return nil, Transient(err)
	}
	if resp.StatusCode != http.StatusOK {
		discard(resp)
		cause := fmt.Errorf("%s answered %d %s", resp.Request.URL.Host, resp.StatusCode, http.StatusText(resp.StatusCode))
		return nil, statusFailure(resp.StatusCode, resp.Header, cause)
	}
	resp.Body = classifiedBody{resp.Body}
	return resp, nil
}

type classifiedBody struct{ io.ReadCloser }

func (b classifiedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, Transient(err)
}

// discard closes a response such that its connection can be used again.
func discard(resp *http.Response) {
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10)
	resp.Body.Close()
}

// transport keeps each secret to the origin that it was given for.
type transport struct {
	endpoint *Endpoint
	network  *http.Transport
	headers  http.Header // git's http.extraHeader, for the endpoint's own origin
	follow   bool

	// Only a request that succeeds changes base and accepted: a host may refuse
	// one kind of request whatever the login, and grant the next.
	mu       sync.Mutex
	base     string                   // where redirects said that the repository is
	accepted map[string]*url.Userinfo // by origin; nil is no login
	helped   map[string]*url.Userinfo // what git's credential helpers said, by origin
}

func newTransport(e *Endpoint) *transport {
	follow, set := e.settings.http(e.at, "followredirects")
	t := &transport{
		endpoint: e, network: newNetwork(e), headers: http.Header{}, follow: !set || isTrue(follow),
		base: e.URL, accepted: map[string]*url.Userinfo{e.at.origin(): e.login}, helped: map[string]*url.Userinfo{},
	}
	for _, line := range e.settings.httpValues(e.at, "extraheader") {
		if name, value, ok := strings.Cut(line, ":"); ok {
			t.headers.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		} else if line == "" {
			clear(t.headers)
		}
	}
	return t
}

func (t *transport) roundTrip(req *http.Request) (*http.Response, error) {
	service, ok := strings.CutPrefix(req.URL.String(), t.endpoint.URL+"/")
	if !ok {
		return nil, permanent(fmt.Errorf("%s is not under %s", req.URL.Redacted(), t.endpoint.URL))
	}
	service = "/" + service
	t.mu.Lock()
	base := t.base
	t.mu.Unlock()
	for range maxRedirects + 1 {
		resp, err := t.authenticated(req, base, service)
		if err != nil || resp.StatusCode/100 != 3 || !t.follow {
			return resp, err
		}
		discard(resp)
		if base, err = movedBase(resp, service); err != nil {
			return nil, err
		}
	}
	return nil, permanent(fmt.Errorf("more than %d redirects", maxRedirects))
}

func permanent(err error) error { return &failure{kind: ErrUnreachable, cause: err} }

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
		return "", statusFailure(http.StatusForbidden, nil, fmt.Errorf("redirected to the web page %s%s", to.Host, to.EscapedPath()))
	}
	return base, nil
}

// authenticated sends a request until the host takes a login or none is left.
// After the token comes no login, since an expired token must not hide a public
// repository, and then whatever git's helpers know.
func (t *transport) authenticated(req *http.Request, base, service string) (resp *http.Response, err error) {
	at, err := parseAddress(base)
	if err != nil {
		return nil, permanent(fmt.Errorf("redirected to a bad URL: %w", err))
	}
	t.mu.Lock()
	login := t.accepted[at.origin()]
	t.mu.Unlock()
	for tried := []*url.Userinfo{}; !slices.Contains(tried, login); {
		if resp, err = t.send(req, base+service, at, login); err != nil {
			return nil, err
		}
		if resp.StatusCode == http.StatusOK {
			t.mu.Lock()
			t.base, t.accepted[at.origin()] = base, login
			t.mu.Unlock()
		}
		if resp.StatusCode != http.StatusUnauthorized {
			return resp, nil
		}
		discard(resp)
		if tried, login = append(tried, login), nil; slices.Contains(tried, nil) {
			login = t.helpersLogin(req.Context(), at)
		}
	}
	return resp, req.Context().Err()
}

// helpersLogin asks git's helpers once for each origin.
func (t *transport) helpersLogin(ctx context.Context, at address) *url.Userinfo {
	t.mu.Lock()
	defer t.mu.Unlock()
	login, asked := t.helped[at.origin()]
	if !asked {
		if login = t.endpoint.askHelpers(ctx, at); ctx.Err() == nil {
			t.helped[at.origin()] = login
		}
	}
	return login
}

func (t *transport) send(original *http.Request, target string, at address, login *url.Userinfo) (*http.Response, error) {
	req := original.Clone(original.Context())
	var err error
	if req.URL, err = url.Parse(target); err != nil {
		return nil, permanent(err)
	}
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	req.Host = ""
	req.Header.Set("User-Agent", cmp.Or(req.Header.Get("User-Agent"), userAgent))
	if login != nil {
		password, _ := login.Password()
		req.SetBasicAuth(login.Username(), password)
	}
	if at.origin() == t.endpoint.at.origin() {
		maps.Copy(req.Header, t.headers)
	}
	return t.network.RoundTrip(req)
}
