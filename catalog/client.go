package catalog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/skilldriver/skilldriver/feed"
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

// StatusError is an answer other than 200 OK.
type StatusError struct {
	Status int
	// Detail is the registry's own explanation, if it gave one.
	Detail string
	// RetryAfter is how long the registry asks to be left alone.
	RetryAfter time.Duration
}

// Error gives the status, and what to check.
func (e *StatusError) Error() string {
	message := fmt.Sprintf("the registry answered %d %s", e.Status, http.StatusText(e.Status))
	if e.Detail != "" {
		message += fmt.Sprintf(" (%.200q)", e.Detail)
	}
	switch {
	case isRefusal(e):
		return message + "; check the token"
	case e.Status == http.StatusNotFound:
		return message + "; check its URL and the subscription's id"
	case e.Status/100 == 3:
		return message + "; redirects are not followed, so give its final URL"
	}
	return message
}

func isRefusal(err error) bool {
	answer, ok := errors.AsType[*StatusError](err)
	return ok && (answer.Status == http.StatusUnauthorized || answer.Status == http.StatusForbidden)
}

// retryAfter returns the pause that err asks for, within reason: a revocation
// goes unseen for that long.
func retryAfter(err error) time.Duration {
	if answer, ok := errors.AsType[*StatusError](err); ok {
		return min(max(answer.RetryAfter, 0), maxRetryAfter)
	}
	return 0
}
