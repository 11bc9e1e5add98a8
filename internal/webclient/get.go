package webclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/dustin/go-humanize"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/weburl"
)

// MaxParallel is how many downloads from one source should run at once.
const MaxParallel = 32

// ErrNotModified answers a [Request] whose ETag is still current.
var ErrNotModified = errors.New("not modified")

var errSigned = errors.New("the host redirects to a signed URL")

// A Request is a GET.
type Request struct {
	URL *url.URL
	// MaxBytes bounds the body. A longer one fails with the code too_large.
	MaxBytes int64
	// ETag, if set, is that of a copy which the caller has.
	ETag string
	// FirstBytes, if set, is how much of the body is wanted. The host may send all of it.
	FirstBytes int
	// StopsAtSignature takes a redirect to a signed URL for the host's grant. Get then succeeds, and reads nothing.
	StopsAtSignature bool
	// Compressible lets the host compress the body. Hosts mislabel a tar.gz as compressed in that way.
	Compressible bool
}

// Get gives read the answer with the status 200, after redirects. If the host
// fails in a way that may pass, also within the body, it starts again a few times.
func (c *Client) Get(ctx context.Context, request Request, read func(*http.Response) error) error {
	return giterr.Retry(ctx, func() error { return c.getOnce(ctx, request, read) })
}

func (c *Client) getOnce(ctx context.Context, request Request, read func(*http.Response) error) error {
	req := (&http.Request{Method: http.MethodGet, URL: request.URL, Header: http.Header{}}).WithContext(ctx)
	if request.ETag != "" {
		req.Header.Set("If-None-Match", request.ETag)
	}
	if request.FirstBytes > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=0-%d", request.FirstBytes-1))
	}
	if !request.Compressible {
		req.Header.Set("Accept-Encoding", "identity")
	}
	client := c.HTTP()
	limit := client.CheckRedirect
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if request.StopsAtSignature && weburl.IsSigned(next.URL) {
			return errSigned
		}
		return limit(next, via)
	}
	resp, err := client.Do(req)
	if errors.Is(err, errSigned) {
		return nil
	}
	if err != nil {
		return Explain(err)
	}
	defer resp.Body.Close()
	for hop := resp.Request; hop.Response != nil; hop = hop.Response.Request {
		gitremote.TrailOf(ctx).Add(Redact(hop.URL))
	}
	switch {
	case resp.StatusCode == http.StatusNotModified && request.ETag != "":
		return ErrNotModified
	case resp.StatusCode == http.StatusPartialContent && request.FirstBytes > 0:
	case resp.StatusCode != http.StatusOK:
		return StatusError(resp.Request.URL, resp.StatusCode, resp.Header)
	case resp.ContentLength > request.MaxBytes:
		return request.tooLarge()
	}
	resp.Body = limitedBody{http.MaxBytesReader(nil, resp.Body, request.MaxBytes), request}
	return read(resp)
}

func (r Request) tooLarge() error {
	return problem.Errorf(problem.TooLarge, "%.300s is larger than the limit of %s",
		Redact(r.URL), humanize.IBytes(uint64(r.MaxBytes)))
}

type limitedBody struct {
	io.ReadCloser
	request Request
}

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		err = b.request.tooLarge()
	}
	return n, err
}
