// Package client calls a skilldriver registry: an agent's six skill commands, and a human's
// approvals. It needs only the registry's URL and a token, and links no server code.
//
// A failure is a *skills.Error whose code is the registry's, or "unavailable" when no answer
// came. Nothing is retried: create has no request id, so only the caller knows what is safe.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	callTimeout    = time.Minute
	importTimeout  = 15 * time.Minute
	maxAnswerBytes = 64 << 20
)

// Config configures a Client.
type Config struct {
	// URL is where the registry listens, without /api/v1.
	URL string
	// Token is an agent's token or, for the approval methods, a human's.
	Token string
	// WorkDir confines the files that Import reads. The default is the current directory.
	WorkDir string
	// Transport makes the requests. The default is a copy of http.DefaultTransport.
	Transport http.RoundTripper
}

// Client calls one registry as one caller. It is safe for concurrent use.
type Client struct {
	base, token, workDir string
	http                 *http.Client
	identity             atomic.Pointer[feed.WhoAmI]
}

// New checks the configuration. It makes no request.
func New(cfg Config) (*Client, error) {
	base, err := feed.BaseURL(cfg.URL)
	if err != nil {
		return nil, skills.Errorf(skills.CodeInvalidParameter, "%w", err)
	}
	token := strings.TrimSpace(cfg.Token)
	if token == "" {
		return nil, skills.Errorf(skills.CodeUnauthorized, "no token was given for the registry at %s", base)
	}
	if standard, ok := http.DefaultTransport.(*http.Transport); ok && cfg.Transport == nil {
		cfg.Transport = standard.Clone()
	}
	return &Client{
		base:    base,
		token:   token,
		workDir: cmp.Or(cfg.WorkDir, "."),
		http: &http.Client{
			Transport: cfg.Transport,
			// A redirect could carry the token to another port, or turn a POST into a GET.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// CloseIdleConnections closes the connections that are kept for later calls.
func (c *Client) CloseIdleConnections() { c.http.CloseIdleConnections() }

// WhoAmI says whose token the client holds. It asks once and remembers the answer.
func (c *Client) WhoAmI(ctx context.Context) (feed.WhoAmI, error) {
	if known := c.identity.Load(); known != nil {
		return *known, nil
	}
	who, err := do[feed.WhoAmI](ctx, c, request{method: http.MethodGet, path: feed.WhoAmIPath})
	if err != nil {
		return feed.WhoAmI{}, err
	}
	c.identity.Store(who)
	return *who, nil
}

type request struct {
	method, path string
	body         io.Reader
	contentType  string
	length       int64
	timeout      time.Duration
}

func get(path string, query url.Values) request {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return request{method: http.MethodGet, path: path}
}

func post(path string, input any) request {
	body, _ := json.Marshal(input) // the request types hold only strings
	return request{method: http.MethodPost, path: path, body: bytes.NewReader(body), contentType: "application/json", length: int64(len(body))}
}

func do[T any](ctx context.Context, c *Client, r request) (*T, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.timeout, callTimeout))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, r.body)
	if err != nil {
		return nil, err
	}
	req.ContentLength = r.length
	req.Header.Set("Authorization", "Bearer "+c.token)
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if err != nil {
		return nil, c.unreachable(err)
	}
	if resp.StatusCode != http.StatusOK {
		return nil, c.failure(resp, body)
	}
	var answer T
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, skills.Errorf(skills.CodeUnavailable, "%s did not answer as a registry does (%v); check the URL", c.base, err)
	}
	return &answer, nil
}

func (c *Client) unreachable(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return skills.Errorf(skills.CodeUnavailable, "no answer from the registry at %s: %v", c.base, err)
}

func (c *Client) failure(resp *http.Response, body []byte) error {
	var problem Problem
	if json.Unmarshal(body, &problem) == nil && problem.Code != "" {
		return &skills.Error{Code: skills.Code(problem.Code), Message: problem.Detail}
	}
	if to, err := resp.Location(); err == nil {
		return skills.Errorf(skills.CodeUnavailable, "%s redirects to %s://%s; give the registry's final URL", c.base, to.Scheme, to.Host)
	}
	return skills.Errorf(skills.CodeUnavailable, "%s answered HTTP %d; check that it is a registry with agent commands, and that it is up", c.base, resp.StatusCode)
}
