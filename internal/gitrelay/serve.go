package gitrelay

import (
	"context"
	"crypto/subtle"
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

// A route is the way to one repository.
type route struct {
	first *gitremote.Endpoint // has git's settings and the connection

	mu     sync.Mutex
	latest *gitremote.Endpoint // has the token of the latest fetch
}

// endpoint gets a new token for a request that starts a fetch.
func (r *route) endpoint(ctx context.Context, startsFetch bool) *gitremote.Endpoint {
	var renewed *gitremote.Endpoint
	if startsFetch {
		renewed = r.first.Renewed(ctx)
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

// ServeHTTP takes from a request only which repository it means, whether it asks
// for the refs, and its body. So no request can reach another path of the host.
func (r *Relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if subtle.ConstantTimeCompare([]byte(req.Header.Get("Relay-Key")), []byte(r.key)) != 1 {
		http.Error(w, "skilldriver: this relay serves only the processes of its run", http.StatusForbidden)
		return
	}
	service, answerType := gitremote.UploadPack, gitremote.ResultType
	if req.Method == http.MethodGet {
		service, answerType = gitremote.InfoRefs, gitremote.AdvertisementType
	}
	path, isFetch := strings.CutSuffix(req.URL.RequestURI(), service)
	route := r.enter(strings.TrimPrefix(path, "/"))
	if route != nil {
		defer r.serving.Done()
	}
	if route == nil || !isFetch {
		http.Error(w, "skilldriver: only fetches of the environment's repos are relayed", http.StatusForbidden)
		return
	}
	answer, err := route.forward(w, req)
	if err != nil {
		fail(w, err)
		return
	}
	defer answer.Close()
	w.Header().Set("Content-Type", answerType)
	if _, err := io.Copy(flushingWriter{w}, answer); err != nil {
		panic(http.ErrAbortHandler) // git must not take a part for the whole
	}
}

// enter returns a repository's route, or nil. With a route, Close waits for r.serving.Done.
func (r *Relay) enter(hostAndPath string) *route {
	r.mu.Lock()
	defer r.mu.Unlock()
	route := r.routes[routeName(hostAndPath)]
	if route == nil || r.closed {
		return nil
	}
	r.serving.Add(1)
	return route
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
	err = giterr.Retry(req.Context(), func() (err error) {
		answer, err = endpoint.Do(req.Context(), request)
		return err
	})
	if asksForRefs {
		err = giterr.InPlaceOfRefs(err)
	}
	return answer, err
}

// fail answers in plain text, which git shows. A 401 would make git ask for a login to the relay.
func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if giterr.Outcome(err) == freshness.Refused {
		status = http.StatusForbidden
	}
	if errors.Is(err, giterr.ErrNoToken) {
		err = giterr.ErrNoToken // the token function's own words are not for the child
	}
	http.Error(w, "skilldriver: "+err.Error(), status)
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
