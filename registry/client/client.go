// Package client calls a skilldriver registry: the sync feed, an agent's six skill commands, and a
// human's approvals. It needs only the registry's URL and a token, and links no server code.
//
// A failure is a *skills.Error whose code is the registry's, or "unavailable" when no answer
// came. Nothing is retried: create has no request id, so only the caller knows what is safe.
package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/skills"
)

// Config configures a Client.
type Config struct {
	// URL is where the registry listens, without /api/v1.
	URL string
	// Token is an agent's token or, for the approval methods, a human's. It is sent to URL only.
	Token string
	// TokenOptional allows an empty Token, for a registry whose feed is open to all.
	TokenOptional bool
	// WorkDir confines the files that Import reads. The default is the current directory.
	WorkDir string
	// IdleTimeout is how long the registry may be silent, before or within its answer to WhoAmI or
	// Feed. The default is 10 seconds.
	IdleTimeout time.Duration
	// Transport makes the requests. The default is a copy of http.DefaultTransport.
	Transport http.RoundTripper
}

// Client calls one registry as one caller. It is safe for concurrent use.
type Client struct {
	url, token, workDir string
	idleTimeout         time.Duration
	http                *http.Client

	// identity is whoami's answer, until the registry stops accepting the token.
	identity atomic.Pointer[feed.WhoAmI]
	// identifying lets concurrent callers share one request for it.
	identifying *semaphore.Weighted
}

// New checks the configuration. It makes no request.
func New(cfg Config) (*Client, error) {
	base, err := baseURL(cfg.URL)
	if err != nil {
		return nil, skills.Errorf(skills.CodeInvalidParameter, "%w", err)
	}
	token := strings.TrimSpace(cfg.Token)
	if token == "" && !cfg.TokenOptional {
		return nil, skills.Errorf(skills.CodeUnauthorized, "no token was given for the registry at %s", base)
	}
	if standard, ok := http.DefaultTransport.(*http.Transport); ok && cfg.Transport == nil {
		cfg.Transport = standard.Clone()
	}
	return &Client{
		url:         base,
		token:       token,
		workDir:     cmp.Or(cfg.WorkDir, "."),
		idleTimeout: cmp.Or(cfg.IdleTimeout, 10*time.Second),
		identifying: semaphore.NewWeighted(1),
		http: &http.Client{
			Transport: cfg.Transport,
			// A redirect could carry the token to another port, or turn a POST into a GET.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// baseURL checks a registry's URL. Its errors do not quote the URL, which may hold a secret.
func baseURL(raw string) (string, error) {
	base, err := url.Parse(strings.TrimSpace(raw))
	isHTTP := err == nil && (base.Scheme == "http" || base.Scheme == "https")
	if !isHTTP || base.Hostname() == "" {
		return "", errors.New("the registry's URL must look like https://HOST or http://HOST:PORT")
	}
	if base.User != nil || base.RawQuery != "" || base.ForceQuery || base.Fragment != "" {
		return "", errors.New("the registry's URL must hold no user, password or query; the token is given separately")
	}
	base.Host = strings.ToLower(base.Host)
	return strings.TrimRight(base.String(), "/"), nil
}

// URL returns the registry's URL in one spelling, without a final slash.
func (c *Client) URL() string { return c.url }

// CloseIdleConnections closes the connections that are kept for later calls.
func (c *Client) CloseIdleConnections() { c.http.CloseIdleConnections() }

// WhoAmI says whose token the client holds. It asks once and remembers the answer.
func (c *Client) WhoAmI(ctx context.Context) (feed.WhoAmI, error) {
	if err := c.identifying.Acquire(ctx, 1); err != nil {
		return feed.WhoAmI{}, c.unreachable(err)
	}
	defer c.identifying.Release(1)
	if known := c.identity.Load(); known != nil {
		return *known, nil
	}
	r := get(feed.WhoAmIPath, nil)
	r.idleTimeout = c.idleTimeout
	who, err := call[feed.WhoAmI](ctx, c, r)
	if err != nil {
		return feed.WhoAmI{}, err
	}
	if *who != (feed.WhoAmI{}) {
		c.identity.Store(who)
	}
	return *who, nil
}

// Feed returns one page of what changed in a subscription after the version since.
// A negative since begins the whole subscription.
func (c *Client) Feed(ctx context.Context, subscription string, since int64) (*feed.Page, error) {
	return c.FeedSteered(ctx, subscription, since, "")
}

// ReportUsage tells the registry what the agent has and loads. Sending a report again is safe.
func (c *Client) ReportUsage(ctx context.Context, usage feed.Usage) error {
	_, err := c.send(ctx, post(feed.UsagePath, usage))
	return err
}

// FeedSteered is Feed for a caller who holds the steering with this stamp, or [feed.NoSteering].
// The page has the agent's steering if that is another.
func (c *Client) FeedSteered(ctx context.Context, subscription string, since int64, stamp string) (*feed.Page, error) {
	r := get(feed.SkillsPath(subscription), nil)
	r.steering = stamp
	if since >= 0 {
		r.path += "?since_version=" + strconv.FormatInt(since, 10)
	}
	r.timeout, r.idleTimeout = pageTimeout, c.idleTimeout
	body, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	page, err := parsePage(body)
	if err != nil {
		return nil, c.malformed(err)
	}
	return page, nil
}
