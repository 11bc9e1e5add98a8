package gitremote

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/skilldriver/skilldriver/internal/giterr"
)

// A statusError is an answer whose status is not 200.
type statusError struct {
	error
	status     int
	challenges []string // of WWW-Authenticate
}

func (s statusError) Unwrap() error { return s.error }

// failureOf closes an answer and says what it means. Like git, it shows the
// host's words if they are plain text.
func failureOf(resp *http.Response, sent login) error {
	words := head(resp)
	if !hasType(resp, "text/plain") || strings.TrimSpace(words) == http.StatusText(resp.StatusCode) {
		words = ""
	}
	cause := fmt.Errorf("%s answered %d %s", resp.Request.URL.Host, resp.StatusCode, http.StatusText(resp.StatusCode))
	err := giterr.FromStatus(resp.StatusCode, resp.Header, giterr.Quoting(cause, sent.removeFrom(words)))
	return statusError{err, resp.StatusCode, resp.Header.Values("WWW-Authenticate")}
}

var (
	errNotGit = errors.New(
		"its answer is not git's protocol; check the URL, and whether a proxy or a sign-in page is in the way")
	errDumb = errors.New(`it speaks only git's "dumb" HTTP protocol, which cannot send a part of a repo; ` +
		"serve the repo with git http-backend, or clone it with --repo")
)

// notSmart closes an answer to the request for the refs that has another type than git's.
func notSmart(resp *http.Response) error {
	const idLength = 40
	if text := head(resp); text == "" || strings.Index(text, "\trefs/") == idLength {
		return giterr.New(giterr.ErrRejected, errDumb)
	}
	return giterr.New(giterr.ErrRejected, errNotGit)
}

func hasType(resp *http.Response, want string) bool {
	got, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return got == want
}

// head closes an answer, and returns as much of its start as could be read.
func head(resp *http.Response) string {
	defer discard(resp)
	text, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10))
	return string(text)
}

// discard closes an answer such that its connection can be used again.
func discard(resp *http.Response) {
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10)
	resp.Body.Close()
}

type classifiedBody struct{ io.ReadCloser }

func (b classifiedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, giterr.Transient(err)
}
