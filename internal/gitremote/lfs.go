package gitremote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/urlguard"
	"github.com/skilldriver/skilldriver/internal/weburl"
)

// What follows a repository's URL, which ends in .git, in the requests of Git LFS, and the type of a batch.
const (
	LFSObjects = "/info/lfs/objects/"
	LFSBatch   = LFSObjects + "batch"
	LFSType    = "application/vnd.git-lfs+json"
)

const maxBatchBytes = 16 << 20

// A Batch is a request or an answer of Git LFS's batch API.
type Batch struct {
	Operation string      `json:"operation,omitempty"`
	Objects   []LFSObject `json:"objects"`
	HashAlgo  string      `json:"hash_algo,omitempty"`
	Ref       struct {
		Name string `json:"name"`
	} `json:"ref,omitzero"`
}

// An LFSObject is one file of a [Batch].
type LFSObject struct {
	ID   string `json:"oid"`
	Size int64  `json:"size"`
	// Authenticated is true if the download needs no login beyond its own headers.
	Authenticated bool `json:"authenticated,omitempty"`
	Actions       struct {
		Download *LFSDownload `json:"download"`
	} `json:"actions,omitzero"`
	Error *struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error,omitempty"`
}

// An LFSDownload says where a file is. Its URL and headers can hold the token.
type LFSDownload struct {
	URL       string            `json:"href"`
	Header    map[string]string `json:"header,omitempty"`
	ExpiresIn int               `json:"expires_in,omitempty"`
	ExpiresAt string            `json:"expires_at,omitempty"`
}

// LocateLFS asks an HTTP repository where to download files.
func (e *Endpoint) LocateLFS(ctx context.Context, wanted Batch) (located Batch, err error) {
	wanted.Operation = "download"
	body, _ := json.Marshal(wanted) // it has only strings and numbers
	request := Request{Body: body, batchPath: LFSBatch}
	if e.isLFSServer {
		request.batchPath = "/objects/batch"
	}
	answer, err := e.Do(ctx, request)
	if err != nil {
		return located, giterr.InPlaceOfRefs(err)
	}
	defer answer.Close()
	if err := json.NewDecoder(io.LimitReader(answer, maxBatchBytes)).Decode(&located); err != nil {
		return located, giterr.New(giterr.ErrRejected, errors.New("its answer is not that of Git LFS"))
	}
	for _, object := range located.Objects {
		if object.Error != nil {
			object.Error.Message = basicLogin(e.login).removeFrom(object.Error.Message)
		}
	}
	return located, nil
}

// DownloadLFS gets a file that e has located. The download's headers go only to its own
// origin, and the repository's login only to the repository's.
func (e *Endpoint) DownloadLFS(ctx context.Context, object LFSObject) (*http.Response, error) {
	download := object.Actions.Download
	at, err := url.Parse(download.URL)
	if err != nil {
		return nil, permanent(errors.New("the host gave no valid URL for the file"))
	}
	first, from := weburl.Origin(at), e.address.host
	for range maxRedirects + 1 {
		req := (&http.Request{Method: http.MethodGet, URL: at, Header: http.Header{}}).WithContext(ctx)
		req.Header.Set("User-Agent", userAgent)
		if weburl.Origin(at) == e.address.origin() {
			e.http.addOwnHeaders(req, !object.Authenticated)
		}
		if weburl.Origin(at) == first {
			for name, value := range download.Header {
				req.Header.Set(name, value)
			}
		}
		resp, err := e.askStore(req, from)
		if IsBarred(err) {
			return nil, err
		}
		if err != nil || resp.StatusCode == http.StatusOK {
			return resp, giterr.Transient(err)
		}
		discard(resp) // its words may quote a signed URL
		next, err := resp.Location()
		if err != nil || resp.StatusCode/100 != 3 || isDowngrade(at, next) {
			cause := fmt.Errorf("%s answered %d %s", at.Host, resp.StatusCode, http.StatusText(resp.StatusCode))
			return nil, giterr.FromStatus(resp.StatusCode, resp.Header, cause)
		}
		at, from = next, at.Hostname()
	}
	return nil, permanent(fmt.Errorf("more than %d redirects", maxRedirects))
}

// askStore sends a request to where the host from has said that a file is, if it may lead there.
func (e *Endpoint) askStore(req *http.Request, from string) (*http.Response, error) {
	if err := e.config.Sources.forStores().checkURL(e.config, weburl.Origin(req.URL)+req.URL.EscapedPath()); err != nil {
		return nil, err
	}
	to := req.URL.Hostname()
	if strings.EqualFold(to, e.address.host) && strings.EqualFold(to, from) {
		return e.host.network.RoundTrip(req)
	}
	// A relay outlasts a store's addresses, so each request looks them up anew.
	guard := &urlguard.Guard{Network: e.host.guard.Network}
	if err := guard.CheckLink(req.Context(), from, to); err != nil {
		return nil, err
	}
	return e.host.guardedNetwork.RoundTrip(req.WithContext(context.WithValue(req.Context(), guardKey{}, guard)))
}

// IsBarred reports whether the source policy or the guard of private addresses kept a request from being made.
func IsBarred(err error) bool {
	coded, ok := errors.AsType[*problem.Error](err)
	return giterr.IsForbidden(err) || ok && coded.Code == problem.URLRefused
}

func (t *transport) addOwnHeaders(req *http.Request, withLogin bool) {
	t.mu.Lock()
	accepted := t.accepted[t.endpoint.address.origin()]
	t.mu.Unlock()
	if withLogin && accepted.header != "" {
		req.Header.Set("Authorization", accepted.header)
	}
	maps.Copy(req.Header, t.headers)
}

// url gives the .git that Git LFS adds to every repository's URL.
func (r Request) url(base string) string {
	if r.batchPath == LFSBatch {
		base = strings.TrimSuffix(base, ".git") + ".git"
	}
	return base + r.service()
}
