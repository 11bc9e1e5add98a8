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
	answer, err := e.Do(ctx, Request{Body: body, isBatch: true})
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
	first := originOf(at)
	for range maxRedirects + 1 {
		req := (&http.Request{Method: http.MethodGet, URL: at, Header: http.Header{}}).WithContext(ctx)
		req.Header.Set("User-Agent", userAgent)
		if originOf(at) == e.address.origin() {
			e.http.addOwnHeaders(req, !object.Authenticated)
		}
		if originOf(at) == first {
			for name, value := range download.Header {
				req.Header.Set(name, value)
			}
		}
		resp, err := e.host.network.RoundTrip(req)
		if err != nil || resp.StatusCode == http.StatusOK {
			return resp, giterr.Transient(err)
		}
		discard(resp) // its words may quote a signed URL
		next, err := resp.Location()
		if err != nil || resp.StatusCode/100 != 3 || next.Scheme != "https" && next.Scheme != at.Scheme {
			cause := fmt.Errorf("%s answered %d %s", at.Host, resp.StatusCode, http.StatusText(resp.StatusCode))
			return nil, giterr.FromStatus(resp.StatusCode, resp.Header, cause)
		}
		at = next
	}
	return nil, permanent(fmt.Errorf("more than %d redirects", maxRedirects))
}

func originOf(u *url.URL) string {
	return address{scheme: u.Scheme, host: u.Hostname(), port: plainPort(u.Scheme, u.Port())}.origin()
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
	if r.isBatch {
		base = strings.TrimSuffix(base, ".git") + ".git"
	}
	return base + r.service()
}
