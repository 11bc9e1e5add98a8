package ocisource

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/internal/weburl"
)

const (
	tokenService  = "the token service"
	maxErrorBytes = 8 << 10
)

var (
	errNeedsTLS = errors.New("the registry may speak only TLS")
	// errNeedsGet answers a HEAD request whose status alone does not tell a throttle, a refusal and a removal apart.
	errNeedsGet = errors.New("the answer has no body")
)

// A transport carries all that oras sends for one request: that request, the
// one for a token, and the redirects of both.
type transport struct {
	repo       *repository
	request    request
	base       *url.URL
	credential auth.Credential
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.repo.Host.CheckURL(t.sourceAt(req.URL)); err != nil {
		return nil, err
	}
	first := webclient.FirstRequest(req)
	_, isForContent := repositoryAt(first.URL, t.base)
	isDirect := isForContent && req == first
	if isForContent && !isDirect {
		gitremote.TrailOf(req.Context()).Add(t.sourceAt(req.URL))
	}
	if isDirect && req.Header.Get("Authorization") == "" {
		if resp := t.repo.challenge.replay(req, t.base, t.credential); resp != nil {
			return resp, nil
		}
	}
	web := t.repo.web.WithSilence(t.request.silence)
	if !isForContent {
		web = web.From(t.base)
	}
	resp, err := web.RoundTrip(req)
	switch {
	case err != nil:
		return nil, err
	case !isForContent && resp.StatusCode >= http.StatusBadRequest:
		if resp.StatusCode < http.StatusTooManyRequests {
			t.repo.challenge.doubt()
		}
		return nil, failureOf(resp, tokenService, t.base)
	case isDirect && resp.StatusCode == http.StatusUnauthorized:
		t.repo.challenge.note(resp.Header.Get("WWW-Authenticate"))
	case isDirect && resp.StatusCode == http.StatusBadRequest && t.mayNeedTLS(resp):
		resp.Body.Close()
		t.repo.isPlain.Store(false)
		return nil, errNeedsTLS
	}
	return resp, nil
}

// mayNeedTLS tells a TLS server's answer to plain HTTP from a registry's own, which is JSON.
func (t transport) mayNeedTLS(resp *http.Response) bool {
	return t.base.Scheme == "http" && !strings.Contains(resp.Header.Get("Content-Type"), "json")
}

// sourceAt returns what the source policy judges: for the registry's own URLs, the repository that they are for.
func (t transport) sourceAt(u *url.URL) string {
	if weburl.Origin(u) != weburl.Origin(t.base) {
		return webclient.Redact(u)
	}
	ref := t.repo.ref
	if name, isContent := repositoryAt(u, t.base); isContent {
		ref.Repository = name
	}
	return urlOf(ref)
}

// repositoryAt returns the name of the repository, if u is the URL of a manifest or blob at base.
func repositoryAt(u, base *url.URL) (name string, ok bool) {
	segments := strings.Split(u.JoinPath().Path, "/")
	last := len(segments) - 1
	if weburl.Origin(u) != weburl.Origin(base) || last < 4 || segments[1] != "v2" {
		return "", false
	}
	return strings.Join(segments[2:last-1], "/"), segments[last-1] == manifests || segments[last-1] == blobs
}

// failureOf closes an error answer of an endpoint or of the token service, and says what it means.
func failureOf(resp *http.Response, asked string, base *url.URL) error {
	defer resp.Body.Close()
	var body struct{ Errors errcode.Errors }
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxErrorBytes)).Decode(&body) // the status alone will do
	says := func(codes ...string) bool {
		return slices.ContainsFunc(body.Errors, func(e errcode.Error) bool { return slices.Contains(codes, e.Code) })
	}
	status, at := resp.StatusCode, resp.Request.URL
	cause := fmt.Errorf("%s answered %d %s", at.Host, status, http.StatusText(status))
	if len(body.Errors) > 0 && !echoesLogin(body.Errors[0].Message, resp.Request) {
		cause = giterr.Quoting(cause, errcode.Error{Code: body.Errors[0].Code, Message: body.Errors[0].Message}.Error())
	}
	switch {
	case says("TOOMANYREQUESTS"):
		status = http.StatusTooManyRequests
	case status == http.StatusBadRequest && resp.Request.Method == http.MethodPost: // OAuth's invalid_grant
		status = http.StatusUnauthorized
	}
	failure := giterr.FromStatus(status, resp.Header, cause)
	verdict := giterr.Outcome(giterr.InPlaceOfRefs(failure))
	isMissing := status == http.StatusNotFound || status == http.StatusGone
	isStore := asked == blobs && weburl.Origin(at) != weburl.Origin(base)
	switch {
	case verdict != freshness.Refused:
		return failure
	case resp.Request.Method == http.MethodHead && status != http.StatusUnauthorized:
		return errNeedsGet
	case isStore, isMissing && asked != manifests: // these say nothing about access
		return giterr.New(giterr.ErrUnreachable, cause)
	case isMissing && says(errcode.ErrorCodeManifestUnknown, "NOT_FOUND"): // the second is Harbor's
		return giterr.New(webclient.ErrNotFound, cause)
	case isMissing:
		return giterr.New(giterr.ErrMissing, cause)
	}
	return giterr.New(giterr.ErrDenied, cause)
}

// echoesLogin reports whether a host's words repeat the secret that it was sent.
func echoesLogin(words string, req *http.Request) bool {
	_, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	_, password, _ := req.BasicAuth()
	isIn := func(secret string) bool { return secret != "" && strings.Contains(words, secret) }
	return req.Method == http.MethodPost || isIn(token) || isIn(password)
}
