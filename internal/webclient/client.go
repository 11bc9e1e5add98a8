// Package webclient makes the HTTP requests for sites, archives, OCI registries
// and a registry's imports. Their URLs are other people's data, so every request
// and redirect passes the same checks:
//
//   - The source policy allows it.
//   - It uses HTTPS, unless it stays on this machine.
//   - It leads to no address that is more private than that of the host which named it.
//   - It carries no token but that of its own origin.
//
// No error quotes a URL's query or password.
package webclient

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/urlguard"
	"github.com/skilldriver/skilldriver/internal/weburl"
)

const (
	maxRedirects   = 10
	defaultSilence = 30 * time.Second
)

// Config says how hosts are reached. The zero value is ready for use.
type Config struct {
	// Host gives the source policy, offline mode, who named the URLs, and the
	// environment that names proxies and certificate authorities.
	Host gitremote.Config
	// Token, if set, returns the bearer token for an [weburl.Origin], or "". It is called once for each.
	Token func(ctx context.Context, origin string) (string, error)

	// PublicOnly is for a server that is given URLs by its clients. Every address must
	// be public, and plain HTTP will do. No proxy is used, since it would do the dialling.
	PublicOnly bool
	// Allow lists the HOST or HOST:PORT values that may have any address.
	Allow []string

	Network urlguard.Network
}

// A Client is an [http.RoundTripper] for the length of one fetch. It is safe for concurrent use.
type Client struct {
	*network
	// from is the page that named the URLs, or nil if the user did.
	from    *url.URL
	silence time.Duration
}

// New does no work yet. Close the result.
func New(config Config) *Client {
	return &Client{network: newNetwork(config), from: config.Host.Namer(), silence: defaultSilence}
}

// From returns a client for the URLs that a page or repo named, not the user. It shares c's connections.
// A URL without a host stands for this machine.
func (c *Client) From(page *url.URL) *Client {
	next := *c
	next.from = page
	return &next
}

// WithSilence returns a client whose requests fail with [giterr.ErrTimeout] once
// the host has sent next to nothing for that long. It shares c's connections.
func (c *Client) WithSilence(limit time.Duration) *Client {
	next := *c
	if limit > 0 {
		next.silence = limit
	}
	return &next
}

// HTTP returns c as an [http.Client]. Pass its errors through [Explain].
func (c *Client) HTTP() *http.Client {
	return &http.Client{Transport: c, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return problem.Errorf(problem.FetchFailed, "%s redirects more than %d times", via[0].URL.Host, maxRedirects)
		}
		return nil
	}}
}

// RoundTrip makes one request, if it passes the checks. It does not retry.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	err := c.checkRequest(req)
	if err == nil {
		err = c.authorize(req)
	}
	if err != nil {
		return nil, err
	}
	watch := newWatchdog(req.Context(), req.URL.Host, c.silence)
	resp, err := c.send(req.WithContext(watch.ctx))
	if err != nil {
		defer watch.stop()
		return nil, watch.explain(err)
	}
	resp.Request, resp.Body = req, watch.body(resp.Body)
	if _, err := url.Parse(resp.Header.Get("Location")); err != nil && resp.StatusCode/100 == 3 {
		resp.Body.Close() // net/http would quote it
		return nil, problem.Errorf(problem.FetchFailed, "%s redirects to something that is no URL", req.URL.Host)
	}
	return resp, nil
}

func (c *Client) send(req *http.Request) (*http.Response, error) {
	if err := c.checkAddress(req.Context(), req.URL, c.namer(req)); err != nil {
		return nil, err
	}
	return c.transport.RoundTrip(req)
}

// namer returns the page that led to a request, or nil if the user named it.
func (c *Client) namer(req *http.Request) *url.URL {
	if req.Response != nil {
		return req.Response.Request.URL
	}
	return c.from
}

func (c *Client) checkRequest(req *http.Request) error {
	to, from := req.URL, c.namer(req)
	isPlain := to.Scheme == "http"
	switch {
	case !isPlain && to.Scheme != "https", to.Hostname() == "":
		return problem.Errorf(problem.URLRefused, "the URL leads to something other than https or http")
	case isPlain && from != nil && from.Scheme == "https":
		return problem.Errorf(problem.URLRefused, "%s leads from https to plain http, at %s", from.Host, to.Host)
	}
	if err := c.CheckURL(to); err != nil {
		return err
	}
	if c.Host.Offline {
		return giterr.New(giterr.ErrOffline, errors.New("no request is made to "+to.Host))
	}
	return nil
}

// CheckURL fails for a URL that gets no request, whoever has named it.
func (c Config) CheckURL(u *url.URL) error {
	if u.Scheme == "http" && !c.PublicOnly && !urlguard.IsLoopback(u.Hostname()) {
		return problem.Errorf(problem.URLRefused, "plain http is only for this machine, and %s needs https", u.Host)
	}
	return c.Host.CheckURL(Redact(u))
}

func (c *Client) checkAddress(ctx context.Context, to, from *url.URL) error {
	switch {
	case c.PublicOnly:
		return c.checkPublic(ctx, to)
	case from == nil:
		return nil
	}
	return c.guard.CheckLink(ctx, from.Hostname(), to.Hostname())
}

func (c *Client) checkPublic(ctx context.Context, to *url.URL) error {
	host := to.Hostname()
	address := net.JoinHostPort(host, cmp.Or(to.Port(), weburl.UsualPort(to)))
	isAllowed := slices.ContainsFunc(c.Allow, func(exempt string) bool {
		return strings.EqualFold(strings.Trim(exempt, "[]"), host) || strings.EqualFold(exempt, address)
	})
	zone, err := c.guard.Zone(ctx, host)
	if isAllowed || zone == urlguard.Public {
		return err
	}
	return problem.Errorf(problem.URLRefused, "%s is a loopback, private or otherwise non-public address; "+
		"import a file instead, or ask the registry's operator to allow the host", host)
}

// authorize gives a request its own origin's token, and no other secret.
func (c *Client) authorize(req *http.Request) error {
	req.Header.Del("Referer") // a signed URL is a secret
	if weburl.Origin(FirstRequest(req).URL) != weburl.Origin(req.URL) {
		req.Header.Del("Authorization") // net/http keeps it for other ports and for subdomains
	}
	if req.Header.Get("User-Agent") == "" {
		req.Header.Set("User-Agent", "skilldriver")
	}
	if req.Header.Get("Authorization") != "" {
		return nil
	}
	token, err := c.TokenFor(req.Context(), req.URL)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return err
}

// FirstRequest returns the request whose redirects led to req, or else req.
func FirstRequest(req *http.Request) *http.Request {
	for req.Response != nil {
		req = req.Response.Request
	}
	return req
}

// TokenFor returns the token for a URL's origin, or "".
func (c *Client) TokenFor(ctx context.Context, u *url.URL) (string, error) {
	if c.Token == nil {
		return "", nil
	}
	ask, _ := c.tokens.LoadOrStore(weburl.Origin(u), sync.OnceValues(func() (string, error) {
		return c.Token(ctx, weburl.Origin(u))
	}))
	token, err := ask.(func() (string, error))()
	if err != nil {
		return "", giterr.New(giterr.ErrNoToken, err)
	}
	return token, nil
}

// Redact returns a URL without its login, query and fragment.
func Redact(u *url.URL) string { return weburl.Origin(u) + u.EscapedPath() }
