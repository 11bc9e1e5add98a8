package webclient

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/problem"
)

// ErrNotFound means that the host has nothing at a URL. The other kinds of failure are those of package giterr.
var ErrNotFound = errors.New("not found")

// Outcome says what came of a request. What was not allowed, or was too large, is no verdict of the host.
func Outcome(err error) freshness.Outcome {
	if errors.Is(err, ErrNotFound) && !errors.Is(err, giterr.ErrNoToken) {
		return freshness.Gone
	}
	return giterr.Outcome(err)
}

// StatusError says what an answer with a status other than 200 means, to [Outcome] and to [giterr.Retry].
func StatusError(u *url.URL, status int, header http.Header) error {
	cause := fmt.Errorf("%.300s answered HTTP %d %s", Redact(u), status, http.StatusText(status))
	failure := giterr.FromStatus(status, header, cause)
	switch verdict := giterr.InPlaceOfRefs(failure); {
	case errors.Is(verdict, giterr.ErrDenied):
		return giterr.New(giterr.ErrDenied, cause)
	case errors.Is(verdict, giterr.ErrMissing):
		return giterr.New(ErrNotFound, cause)
	}
	return failure
}

// Explain takes the URL out of an [http.Client]'s error, and gives a failure of the network its kind.
func Explain(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if coded, ok := errors.AsType[*problem.Error](err); ok {
		return coded
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) && !errors.Is(err, giterr.ErrUnreachable) {
		return giterr.New(giterr.ErrUnreachable, fmt.Errorf("%w; to trust a private authority, set SSL_CERT_FILE", err))
	}
	return giterr.Transient(err)
}
