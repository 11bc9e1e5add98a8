package catalog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/registrytoken"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// Everything is the since of a fetch that starts a whole subscription.
const Everything int64 = -1

// Client is how a catalog reaches a registry. [HTTPClient] is the usual one.
// Implementations must be safe for concurrent use, and bound their own waits.
type Client interface {
	// Account makes no request, and always gives the same answer.
	Account() Account
	// WhoAmI returns the zero value for a registry that only has a feed.
	WhoAmI(ctx context.Context) (feed.WhoAmI, error)
	// Fetch returns one page of what changed after the version since.
	Fetch(ctx context.Context, subscription string, since int64) (*feed.Page, error)
}

// StatusError is how a [Client] reports an answer other than 200 OK. The status 401 with the code
// [skills.CodeTokenRevoked] makes the catalog serve that token nothing more.
type StatusError = client.StatusError

// Account is what is known of a caller before the registry has answered.
// None of it may be secret: it is stored.
type Account struct {
	// Registry names the registry. If it is empty the catalog is offline, and
	// finds the registry in its file.
	Registry string
	// TokenDigest tells one credential from another.
	TokenDigest string
	// Claim, if set, is the same for all the credentials of one agent, and for
	// no others. It finds the agent's skills when a token is rotated while the
	// registry is down.
	Claim string
}

// FileName returns a name for this account's catalog file that survives the
// rotation of its token.
func (a Account) FileName() string {
	return fmt.Sprintf("%.10x.db", sha256.Sum256([]byte(a.Registry+"\n"+a.Claim)))
}

// HTTPConfig configures an [HTTPClient].
type HTTPConfig struct {
	// URL is where the registry listens, without /api/v1. If it is empty the
	// client only says whose token it holds, for reading a catalog offline.
	URL string
	// Token is sent as a bearer token, to URL only.
	Token string
	// WorkDir confines the files that [HTTPClient.Registry] imports. The default is the current directory.
	WorkDir string
	// Timeout is how long the registry may be silent, before or within an
	// answer. The default is 10 seconds.
	Timeout time.Duration
	// Transport makes the requests. The default is a copy of http.DefaultTransport.
	Transport http.RoundTripper
}

// HTTPClient makes a [client.Client] the [Client] of a catalog.
type HTTPClient struct {
	account Account
	// registry is nil without a URL.
	registry *client.Client
}

var errNoURL = errors.New("the registry's URL was not given")

// NewHTTPClient checks the configuration. It makes no request.
func NewHTTPClient(cfg HTTPConfig) (*HTTPClient, error) {
	h := &HTTPClient{}
	if token := strings.TrimSpace(cfg.Token); token != "" {
		h.account.Claim = registrytoken.Holder(token)
		h.account.TokenDigest = fmt.Sprintf("%x", sha256.Sum256([]byte("skilldriver catalog\n"+token)))
	}
	if cfg.URL == "" {
		return h, nil
	}
	registry, err := client.New(client.Config{
		URL: cfg.URL, Token: cfg.Token, TokenOptional: true,
		WorkDir: cfg.WorkDir, IdleTimeout: cfg.Timeout, Transport: cfg.Transport,
	})
	if err != nil {
		return nil, withoutCode(err)
	}
	h.registry, h.account.Registry = registry, registry.URL()
	return h, nil
}

// Registry returns the underlying client, for the agent's skill commands. It shares its connections
// and whoami's answer with the catalog. It is nil without a URL or without a token.
func (h *HTTPClient) Registry() *client.Client {
	if h.account.TokenDigest == "" {
		return nil
	}
	return h.registry
}

// CloseIdleConnections closes those of the transport. [Catalog.Close] calls it.
func (h *HTTPClient) CloseIdleConnections() {
	if h.registry != nil {
		h.registry.CloseIdleConnections()
	}
}

// Account implements [Client].
func (h *HTTPClient) Account() Account { return h.account }

// WhoAmI implements [Client].
func (h *HTTPClient) WhoAmI(ctx context.Context) (feed.WhoAmI, error) {
	if h.registry == nil {
		return feed.WhoAmI{}, errNoURL
	}
	who, err := h.registry.WhoAmI(ctx)
	if answerOf(err).Status == http.StatusNotFound {
		return feed.WhoAmI{}, nil
	}
	return who, withoutCode(err)
}

// Fetch implements [Client].
func (h *HTTPClient) Fetch(ctx context.Context, subscription string, since int64) (*feed.Page, error) {
	if h.registry == nil {
		return nil, errNoURL
	}
	stamp, _ := ctx.Value(stampKey{}).(string)
	page, err := h.registry.FeedSteered(ctx, subscription, since, stamp)
	return page, withoutCode(err)
}

// ReportUsage sends a report. A [Client] without this method sends none.
func (h *HTTPClient) ReportUsage(ctx context.Context, usage feed.Usage) error {
	if h.registry == nil {
		return errNoURL
	}
	return withoutCode(h.registry.ReportUsage(ctx, usage))
}

// withoutCode returns the cause of a client's error, since the catalog reports it under a code of its own.
func withoutCode(err error) error {
	if coded, ok := errors.AsType[*skills.Error](err); ok {
		return coded.Unwrap()
	}
	return err
}

// answerOf returns the registry's answer in err, or the zero value if none came.
func answerOf(err error) StatusError {
	if answer, ok := errors.AsType[*StatusError](err); ok {
		return *answer
	}
	return StatusError{}
}

// retryAfter returns the pause that err asks for, within reason: a revocation
// goes unseen for that long.
func retryAfter(err error) time.Duration { return min(max(answerOf(err).RetryAfter, 0), maxRetryAfter) }
