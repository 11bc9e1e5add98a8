package main

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// gitHost is git http-backend behind the WAN link.
type gitHost struct {
	*gittest.Server
	lab     *lab
	latency time.Duration

	mu       sync.Mutex
	arrivals map[string][]time.Time // by repo

	// While replaying is set, a request that was seen before starts no git.
	replaying atomic.Bool
	answers   sync.Map // request to *httptest.ResponseRecorder
}

// withHost serves a new, empty host during races.
func (l *lab) withHost(races func(*gitHost) error) (err error) {
	link, root := gittest.WAN(), l.newPath()
	h := &gitHost{lab: l, latency: link.Latency, arrivals: map[string][]time.Time{}}
	link.Fault = h.answer
	if h.Server, err = gittest.NewServer(root, link); err != nil {
		return err
	}
	defer os.RemoveAll(root)
	defer h.Close()
	return races(h)
}

func (h *gitHost) answer(w http.ResponseWriter, r *http.Request, git http.Handler) {
	repo, _, _ := strings.Cut(r.URL.Path, ".git/")
	h.mu.Lock()
	h.arrivals[repo] = append(h.arrivals[repo], time.Now())
	h.mu.Unlock()
	if !h.replaying.Load() {
		git.ServeHTTP(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body) // it is in memory
	key := r.RequestURI + string(body)
	if _, seen := h.answers.Load(key); !seen {
		r.Body = io.NopCloser(bytes.NewReader(body))
		recorder := httptest.NewRecorder()
		git.ServeHTTP(recorder, r)
		h.answers.Store(key, recorder)
	}
	kept, _ := h.answers.Load(key)
	recorded := kept.(*httptest.ResponseRecorder)
	maps.Copy(w.Header(), recorded.Header())
	w.WriteHeader(recorded.Code)
	_, _ = w.Write(recorded.Body.Bytes()) // the client reports a cut answer
}

func (h *gitHost) race(title string, rows ...*measure.Row) *measure.Table {
	return h.lab.Race(title, h.lab.runs, h.counted(rows)...)
}

// counted adds the host's traffic to each run of the rows.
func (h *gitHost) counted(rows []*measure.Row) []*measure.Row {
	for _, row := range rows {
		run := row.Run
		row.Run = func(round int) (measure.Sample, error) {
			h.Reset()
			h.takeRoundTrips()
			sample, err := run(round)
			stats := h.Stats("")
			sample.Requests, sample.Bytes, sample.RoundTrips = stats.Requests, stats.Bytes, h.takeRoundTrips()
			return sample, err
		}
	}
	return rows
}

// takeRoundTrips returns the longest chain of requests to one repo, since the
// last call, in which each came late enough to have waited for the one before.
func (h *gitHost) takeRoundTrips() (most int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, arrivals := range h.arrivals {
		trips, last := 0, time.Time{}
		for _, arrival := range arrivals {
			if arrival.Sub(last) >= h.latency {
				trips, last = trips+1, arrival
			}
		}
		most = max(most, trips)
	}
	clear(h.arrivals)
	return most
}
