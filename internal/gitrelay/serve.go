package gitrelay

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// maxRequestBytes is room for more than a million wanted objects.
const maxRequestBytes = 64 << 20

// keyHeader carries the relay's key.
const keyHeader = "Relay-Key"

// A route is the way to one repository.
type route struct {
	first *gitremote.Endpoint // has git's settings and the connection
	refs  []string            // at which its submodules count
	// forbidden is the source policy's error for a submodule. Such a route has nothing else.
	forbidden error
	// isTunnel says that the route lasts for one clone or move, which has its token and does its own retries.
	isTunnel  bool
	downloads sync.Map // of download, by the file's id

	mu     sync.Mutex
	latest *gitremote.Endpoint // has the token of the latest fetch
	// failure is why the latest request failed.
	failure error
}

func (r *route) renewed(ctx context.Context) *gitremote.Endpoint {
	if r.isTunnel {
		return r.first
	}
	return r.first.Renewed(ctx)
}

func (r *route) retry(ctx context.Context, try func() error) error {
	if r.isTunnel {
		return try()
	}
	return giterr.Retry(ctx, try)
}

// endpoint gets a new token for a request that starts a fetch.
func (r *route) endpoint(ctx context.Context, startsFetch bool) *gitremote.Endpoint {
	var renewed *gitremote.Endpoint
	if startsFetch {
		renewed = r.renewed(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if renewed == nil {
		return r.latest
	}
	if renewed.Unavailable() == nil {
		r.latest = renewed
	}
	return renewed
}

// ServeHTTP takes from a request only which repository it means, which of the known
// services, and its body. So no request can reach another path of the host.
func (r *Relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if subtle.ConstantTimeCompare([]byte(req.Header.Get(keyHeader)), []byte(r.key)) != 1 || !r.enter() {
		refuse(w, req, http.StatusForbidden, "this relay serves only the processes of its run")
		return
	}
	defer r.serving.Done()
	name, serve := serviceOf(req)
	if wanted, isQuestion := strings.CutPrefix(name, submodulePrefix); isQuestion {
		r.findSubmodule(req.Context(), wanted)
	}
	switch route := r.route(name); {
	case route == nil:
		refuse(w, req, http.StatusForbidden, "only fetches of the environment's repos and their submodules are relayed")
	case route.forbidden != nil:
		refuse(w, req, http.StatusForbidden, route.forbidden.Error())
	default:
		serve(route, w, req)
	}
}

// serviceOf returns the name of a request's route, or "" for a request that is not relayed.
func serviceOf(req *http.Request) (name string, serve func(*route, http.ResponseWriter, *http.Request)) {
	uri, isGet := req.URL.RequestURI(), req.Method == http.MethodGet
	if name, found := strings.CutSuffix(uri, gitremote.InfoRefs); found && isGet {
		return name, (*route).serveFetch
	}
	if name, found := strings.CutSuffix(uri, gitremote.UploadPack); found && !isGet {
		return name, (*route).serveFetch
	}
	if name, found := strings.CutSuffix(uri, gitremote.LFSBatch); found && !isGet {
		return name, (*route).serveBatch
	}
	if name, id, found := strings.Cut(uri, gitremote.LFSObjects); found && isGet {
		return name, func(r *route, w http.ResponseWriter, req *http.Request) { r.serveObject(w, req, id) }
	}
	return "", nil
}

// enter reports whether the relay is open. If so, Close waits for r.serving.Done.
func (r *Relay) enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.serving.Add(1)
	}
	return !r.closed
}

func (r *route) serveFetch(w http.ResponseWriter, req *http.Request) {
	answer, err := r.forward(w, req)
	if err != nil {
		r.fail(w, req, err)
		return
	}
	defer answer.Close()
	if req.Method == http.MethodGet {
		pass(w, gitremote.AdvertisementType, answer)
	} else {
		pass(w, gitremote.ResultType, answer)
	}
}

func pass(w http.ResponseWriter, contentType string, answer io.Reader) {
	w.Header().Set("Content-Type", contentType)
	if _, err := io.Copy(flushingWriter{w}, answer); err != nil {
		panic(http.ErrAbortHandler) // git must not take a part for the whole
	}
}

func (r *route) forward(w http.ResponseWriter, req *http.Request) (answer io.ReadCloser, err error) {
	request := gitremote.Request{Header: http.Header{}}
	for _, name := range []string{"Git-Protocol", "Content-Encoding"} {
		if value := req.Header.Get(name); value != "" {
			request.Header.Set(name, value)
		}
	}
	asksForRefs := req.Method == http.MethodGet
	if !asksForRefs {
		if request.Body, err = io.ReadAll(http.MaxBytesReader(w, req.Body, maxRequestBytes)); err != nil {
			return nil, err
		}
	}
	endpoint := r.endpoint(req.Context(), asksForRefs)
	err = r.retry(req.Context(), func() (err error) {
		answer, err = endpoint.Do(req.Context(), request)
		return err
	})
	if asksForRefs {
		err = giterr.InPlaceOfRefs(err)
	}
	return answer, err
}

// fail never answers 401, which would make git ask for a login to the relay.
func (r *route) fail(w http.ResponseWriter, req *http.Request, err error) {
	if req.Context().Err() == nil {
		r.noteFailure(err)
	}
	status := http.StatusBadGateway
	if giterr.Outcome(err) == freshness.Refused || gitremote.IsBarred(err) {
		status = http.StatusForbidden
	}
	if errors.Is(err, giterr.ErrNoToken) {
		err = giterr.ErrNoToken // the token function's own words are not for the child
	}
	refuse(w, req, status, err.Error())
}

func (r *route) noteFailure(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = err
}

// refuse answers in the form that the caller shows: JSON for Git LFS, and plain text for git.
func refuse(w http.ResponseWriter, req *http.Request, status int, reason string) {
	reason = "skilldriver: " + reason
	if !strings.Contains(req.URL.Path, gitremote.LFSObjects) {
		http.Error(w, reason, status)
		return
	}
	w.Header().Set("Content-Type", gitremote.LFSType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": reason}) // the child has gone
}

// A flushingWriter passes a host's progress and keep-alives on at once.
type flushingWriter struct{ w http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
