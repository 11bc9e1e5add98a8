// Package giterr says what a failure of git, ssh or a git host means: its kind,
// whether another try may help, and its [freshness.Outcome].
//
// Only a host's answer to the request for its refs can be a refusal. So a failed
// request starts as an outage, and the code that asked for the refs passes it
// through [InPlaceOfRefs].
package giterr

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/retryafter"
)

// The kinds of failure that package githost exports and describes.
var (
	ErrDenied      = errors.New("access denied")
	ErrMissing     = errors.New("repository not found")
	ErrUnreachable = errors.New("host unreachable")
	ErrRejected    = errors.New("the host rejected the request")
	ErrTimeout     = errors.New("timed out")
	ErrOffline     = errors.New("offline")
)

// The other kinds.
var (
	// ErrNoToken means that the token function failed, so the host was not asked.
	ErrNoToken = errors.New("cannot get a token")
	// ErrNoSuchRef means that the host answered, but has no such branch or tag.
	ErrNoSuchRef = errors.New("no such ref")
	// ErrNoSuchCommit means that the host answered, but does not have the commit.
	ErrNoSuchCommit = errors.New("the repository has no such commit")
)

// Outcome says what came of asking a git host.
func Outcome(err error) freshness.Outcome {
	switch {
	case err == nil:
		return freshness.Answered
	case errors.Is(err, ErrNoToken): // whatever the token function's own error wraps
		return freshness.Outage
	case isAny(err, ErrDenied, ErrMissing):
		return freshness.Refused
	case isAny(err, ErrNoSuchRef, ErrNoSuchCommit):
		return freshness.Gone
	}
	return freshness.Outage
}

// IsRefusal reports whether the host has refused access.
func IsRefusal(err error) bool { return Outcome(err) == freshness.Refused }

// IsForbidden reports whether the source policy forbade the request. That is no verdict of the host.
func IsForbidden(err error) bool {
	coded, ok := errors.AsType[*problem.Error](err)
	return ok && coded.Code == problem.SourceDenied
}

// IsLocal reports whether err has none of the kinds, and so comes from this
// machine or from the repository's content.
func IsLocal(err error) bool {
	return err != nil && Outcome(err) == freshness.Outage &&
		!isAny(err, ErrUnreachable, ErrRejected, ErrTimeout, ErrOffline, ErrNoToken)
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// A failure is an error of one of the kinds.
type failure struct {
	kind, cause error
	transient   bool
	wait        time.Duration // that the host asked for
	refusal     error         // what this failure is if it came in place of the refs
	unclear     bool          // see IsUnclear
}

func (f *failure) Error() string   { return f.kind.Error() + ": " + gitsyntax.Redact(f.cause.Error()) }
func (f *failure) Unwrap() []error { return []error{f.kind, f.cause} }

// New returns an error of a kind. [Retry] does not repeat it.
func New(kind, cause error) error { return &failure{kind: kind, cause: cause} }

func refusal(kind, cause error) error {
	const hint = "check the name, and give a token, credential helper or SSH key that may read it"
	return New(kind, fmt.Errorf("%w; %s", cause, hint))
}

// InPlaceOfRefs returns the refusal that err is, given that it answered the request for the refs.
// Any other error comes back as it is.
func InPlaceOfRefs(err error) error {
	if f, ok := errors.AsType[*failure](err); ok && f.refusal != nil {
		return f.refusal
	}
	return err
}

// Transient marks err, such as a pack that ends early, as an [ErrUnreachable]
// that [Retry] repeats. An error that has a kind already keeps it.
func Transient(err error) error {
	if err == nil || errors.As(err, new(*failure)) || errors.Is(err, context.Canceled) || IsForbidden(err) {
		return err
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return New(ErrTimeout, err)
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return untrusted(err)
	}
	dns, isDNS := errors.AsType[*net.DNSError](err)
	return &failure{kind: ErrUnreachable, cause: err, transient: !isDNS || !dns.IsNotFound}
}

func untrusted(cause error) error {
	const hint = "to trust a private authority, set GIT_SSL_CAINFO or git's http.sslCAInfo"
	return New(ErrUnreachable, fmt.Errorf("%w; %s", cause, hint))
}

// FromStatus classifies an HTTP status other than 200.
func FromStatus(status int, header http.Header, cause error) error {
	f := &failure{kind: ErrUnreachable, cause: cause, wait: retryafter.Of(header)}
	// GitHub answers 403 to a client that is over its rate limit.
	isOverLimit := header.Get("Retry-After") != "" || header.Get("X-Ratelimit-Remaining") == "0"
	throttled := status == http.StatusForbidden && isOverLimit
	switch {
	case throttled, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status >= 500:
		f.transient = true
	case status == http.StatusForbidden && busyOrBroken.In(cause.Error()): // a throttle that only its words show
	// Azure DevOps sends its sign-in page with 203.
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNonAuthoritativeInfo:
		f.cause, f.refusal = afterRefs(cause), refusal(ErrDenied, cause)
	case status == http.StatusNotFound, status == http.StatusGone:
		f.cause, f.refusal = afterRefs(cause), refusal(ErrMissing, cause)
	case status >= 400 && status != http.StatusProxyAuthRequired:
		f.cause = fmt.Errorf("%w: %w", ErrRejected, cause)
	}
	return f
}

func afterRefs(cause error) error {
	return fmt.Errorf("%w; it had granted access, so it may be throttling, which a token can lift", cause)
}

const (
	maxTries     = 4
	maxRetryWait = 5 * time.Second
)

// Retry calls try until it succeeds or fails for good, four times at most. It
// pauses for about half a second in all, or for as long as the host asks, up to
// five seconds at a time. It returns the last error.
func Retry(ctx context.Context, try func() error) error {
	var last error
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 40 * time.Millisecond, Multiplier: 3, RandomizationFactor: 0.5, MaxInterval: maxRetryWait,
	}
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		last = try()
		f, hasKind := errors.AsType[*failure](last)
		switch {
		case !hasKind || !f.transient || f.wait > maxRetryWait:
			return struct{}{}, nil
		case f.wait > 0:
			return struct{}{}, &backoff.RetryAfterError{Duration: f.wait}
		}
		return struct{}{}, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(0))
	return last
}

// Retryable makes [Retry] repeat an error that has a kind.
func Retryable(err error) error {
	if f, ok := errors.AsType[*failure](err); ok {
		f.transient = true
	}
	return err
}
