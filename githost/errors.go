package githost

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/cenkalti/backoff/v5"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// The kinds of failure; test for them with [errors.Is].
var (
	// ErrDenied is a refusal of the credentials, or a demand for some.
	ErrDenied = errors.New("access denied")
	// ErrMissing means that the host knows no such repository. Many hosts also
	// say this of one that the caller may not see.
	ErrMissing = errors.New("repository not found")
	// ErrUnreachable means that the host gave no verdict: it is down, overloaded,
	// or not trusted.
	ErrUnreachable = errors.New("host unreachable")
	// ErrRejected means that the host would not serve a request of this form, but
	// may serve another. For an HTTP status it comes with ErrUnreachable.
	ErrRejected = errors.New("the host rejected the request")
	// ErrTimeout means that the host was too slow.
	ErrTimeout = errors.New("timed out")
	// ErrOffline means that [Config.Offline] forbade the request.
	ErrOffline = errors.New("offline")
)

// failure is an error of one of the kinds.
type failure struct {
	kind, cause error
	transient   bool
	wait        time.Duration // that the host asked for
}

func (f *failure) Error() string   { return f.kind.Error() + ": " + gitsyntax.Redact(f.cause.Error()) }
func (f *failure) Unwrap() []error { return []error{f.kind, f.cause} }

// Transient marks err, such as a pack that ends early, as an [ErrUnreachable]
// that [Retry] repeats. An error that has a kind already keeps it.
func Transient(err error) error {
	if err == nil || errors.As(err, new(*failure)) || errors.Is(err, context.Canceled) {
		return err
	}
	var network net.Error
	if errors.As(err, &network) && network.Timeout() {
		return &failure{kind: ErrTimeout, cause: err}
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return &failure{kind: ErrUnreachable, cause: fmt.Errorf("%w; %s", err, certificateHint)}
	}
	var dns *net.DNSError
	return &failure{kind: ErrUnreachable, cause: err, transient: !errors.As(err, &dns) || !dns.IsNotFound}
}

const (
	maxTries     = 4
	maxRetryWait = 5 * time.Second

	certificateHint = "to trust a private authority, set GIT_SSL_CAINFO or git's http.sslCAInfo"
	accessHint      = "check the name, and give a token, credential helper or SSH key that may read it"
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
		var f *failure
		switch {
		case !errors.As(last, &f) || !f.transient || f.wait > maxRetryWait:
			return struct{}{}, nil
		case f.wait > 0:
			return struct{}{}, &backoff.RetryAfterError{Duration: f.wait}
		}
		return struct{}{}, last
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(0))
	return last
}

// statusFailure classifies an HTTP status other than 200.
func statusFailure(status int, header http.Header, cause error) *failure {
	seconds, _ := strconv.ParseUint(header.Get("Retry-After"), 10, 16)
	f := &failure{kind: ErrUnreachable, cause: cause, wait: time.Duration(seconds) * time.Second}
	// GitHub answers 403 to a client that is over its rate limit.
	throttled := status == http.StatusForbidden && (f.wait > 0 || header.Get("X-Ratelimit-Remaining") == "0")
	switch {
	case throttled, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status >= 500:
		f.transient = true
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		f.kind, f.cause = ErrDenied, fmt.Errorf("%w; %s", cause, accessHint)
	case status == http.StatusNotFound, status == http.StatusGone:
		f.kind, f.cause = ErrMissing, fmt.Errorf("%w; %s", cause, accessHint)
	case status >= 400 && status != http.StatusProxyAuthRequired:
		f.cause = fmt.Errorf("%w: %w", ErrRejected, cause)
	}
	return f
}

// processFailure classifies what git or ssh wrote, in the C locale, before it
// failed with err. What is no matter of the host gets no kind.
func processFailure(ctx context.Context, stderr string, err error) error {
	if ctx.Err() != nil {
		return Transient(ctx.Err())
	}
	if summary := summarize(stderr); summary != "" {
		err = &processError{summary, err}
	}
	text := strings.ToLower(stderr)
	if _, code, ok := strings.Cut(text, "the requested url returned error: "); ok && len(code) >= 3 {
		status, _ := strconv.Atoi(code[:3])
		return statusFailure(status, nil, err)
	}
	has := func(phrases string) bool {
		for phrase := range strings.SplitSeq(phrases, "|") {
			if strings.Contains(text, phrase) {
				return true
			}
		}
		return false
	}
	switch {
	case has("no space left|disk quota exceeded|read-only file system|file too large|died of signal"):
		return err
	case has("unable to write file"): // a parallel checkout does not say why
		return fmt.Errorf("%w; the disk may be full", err)
	case has("authentication failed|could not read username|could not read password|permission denied (|access denied|too many authentication failures"):
		return statusFailure(http.StatusForbidden, nil, err)
	case has("repository '") && has("' does not exist"): // a local path
		return &failure{kind: ErrMissing, cause: err}
	case has("repository not found|/' not found|does not appear to be a git repository|could not be found|not exported"):
		return statusFailure(http.StatusNotFound, nil, err)
	case has("host key verification failed"):
		return &failure{kind: ErrUnreachable, cause: fmt.Errorf("%w; add the host's key to ssh's known_hosts", err)}
	case has("certificate verif|certificate problem|certificate subject name"):
		return &failure{kind: ErrUnreachable, cause: fmt.Errorf("%w; %s", err, certificateHint)}
	case has("timed out|operation too slow|not responding"):
		return &failure{kind: ErrTimeout, cause: err}
	case has("name or service not known|could not resolve host:|407 from proxy"):
		return &failure{kind: ErrUnreachable, cause: err}
	case has("unable to access|unable to connect|rpc failed|early eof|unexpected disconnect|hung up|index-pack|could not read from remote|ssh: |connection reset|connection closed"),
		// An answer that ends early, or comes from a proxy in the host's place.
		has("expected flush|expected response end|bytes of body are still expected|bytes of length header|expected 'packfile'|expected 'acknowledgments'"),
		has("protocol error|invalid server response|is this a git repository?|error reading section header|invalid ls-refs response"):
		return &failure{kind: ErrUnreachable, cause: err, transient: true}
	}
	return err
}

// processError says what the process said, and still tells its exit status.
type processError struct {
	summary string
	exit    error
}

func (p *processError) Error() string { return p.summary }
func (p *processError) Unwrap() error { return p.exit }

// summarize makes one printable line of git's complaints.
func summarize(stderr string) string {
	var lines []string
	for line := range strings.Lines(gitsyntax.Redact(stderr)) {
		line = strings.TrimSpace(strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, line))
		line = strings.TrimSuffix(strings.TrimPrefix(line, "fatal: "), ".")
		noise := slices.ContainsFunc([]string{"hint:", "Please make sure you have", "and the repository exists", "Failed to clone"},
			func(start string) bool { return strings.HasPrefix(line, start) })
		if line != "" && !noise && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[:min(len(lines), 6)], "; ")
}
