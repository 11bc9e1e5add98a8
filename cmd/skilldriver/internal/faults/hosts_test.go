//go:build linux

package faults

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// stallGit makes the git host silent. The channel is closed at its first request.
func (w *world) stallGit() <-chan struct{} {
	asked := make(chan struct{})
	tell := sync.OnceFunc(func() { close(asked) })
	w.git.SetFault(func(rw http.ResponseWriter, r *http.Request, git http.Handler) {
		tell()
		gittest.Stall()(rw, r, git)
	})
	return asked
}

// fail gives the git host and the feed their faults. Nil heals.
func (w *world) fail(git, feed gittest.Fault) {
	w.git.SetFault(git)
	if w.feed.SetIntercept(nil); feed == nil {
		return
	}
	const passed = "X-Passed"
	w.feed.SetIntercept(func(rw http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get(passed) != "" {
			return false
		}
		r.Header.Set(passed, "yes")
		feed(rw, r, w.feed.Config.Handler)
		return true
	})
}

// damaged lets send decide what becomes of the true answer's body.
func damaged(send func(w http.ResponseWriter, r *http.Request, body []byte)) gittest.Fault {
	return func(w http.ResponseWriter, r *http.Request, host http.Handler) {
		answer := httptest.NewRecorder()
		host.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		send(w, r, answer.Body.Bytes())
	}
}

// cutAt sends a share of the body, and then drops the connection, or ends the
// answer as if it were whole.
func cutAt(share float64, drop bool) gittest.Fault {
	return damaged(func(w http.ResponseWriter, _ *http.Request, body []byte) {
		_, _ = w.Write(body[:int(share*float64(len(body)))])
		if _ = http.NewResponseController(w).Flush(); drop {
			panic(http.ErrAbortHandler)
		}
	})
}

// flipAt changes one byte of a pack. Nothing else in either protocol has a checksum.
func flipAt(share float64) gittest.Fault {
	return damaged(func(w http.ResponseWriter, _ *http.Request, body []byte) {
		if start := bytes.Index(body, []byte("PACK")); start >= 0 {
			body[start+int(share*float64(len(body)-start))] ^= 0x55
		}
		_, _ = w.Write(body)
	})
}

// erratic gives every third request, on average, a fault of any kind.
func erratic(dice *rand.Rand) gittest.Fault {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request, host http.Handler) {
		mu.Lock()
		share, choice := dice.Float64(), dice.IntN(12)
		mu.Unlock()
		faults := []gittest.Fault{
			gittest.Status(http.StatusTooManyRequests), gittest.Status(http.StatusInternalServerError),
			cutAt(share, true), flipAt(share),
		}
		if choice < len(faults) {
			faults[choice](w, r, host)
		} else {
			host.ServeHTTP(w, r)
		}
	}
}

func TestFailingHosts(t *testing.T) {
	t.Parallel()
	tooMany, broken := gittest.Status(http.StatusTooManyRequests), gittest.Status(http.StatusInternalServerError)
	for _, c := range []struct {
		name      string
		git, feed gittest.Fault
		quick     bool
	}{
		{"stall", gittest.Stall(), gittest.Stall(), true},
		{"cut", gittest.CutPack(), cutAt(0.5, true), true},
		{"corrupt", gittest.CorruptPack(), cutAt(0.5, false), false},
		{"429", tooMany, tooMany, false},
		{"500", broken, broken, false},
	} {
		if !c.quick && !*full {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			had := w.publish(fetched, cloned, synced)
			w.recovers(allFlags, had, fetched, cloned, synced)
			next := w.publish(fetched, cloned, synced)

			w.fail(c.git, c.feed)
			w.inNewWorkDir().servesOnce(allFlags).has(fetched, had).has(cloned, had).has(synced, had).reports("stale")
			if *full { // without a copy, silence is borne for a minute
				cold := w.inNewWorkDir()
				cold.cache = t.TempDir()
				cold.servesOnce(fetchFlags+syncFlags).has(fetched, nothing).has(synced, nothing).reports("fetch_failed", "sync_failed")
				cold.refuses("list"+cloneFlags, "clone_failed")
				holdsOnly(t, cold.work)
			}

			w.fail(nil, nil)
			w.inNewWorkDir().recovers(allFlags, next, fetched, cloned, synced)
			holdsOnly(t, w.temp)
		})
	}
}

// A proxy that loses its host may end an answer as if it were whole. One such
// answer, to any request, costs only a retry.
func TestAnswersThatEndEarly(t *testing.T) {
	w := newWorld(t)
	w.publish(fetched, cloned)
	dice := dice(t)
	for round := range rounds(2, 40) {
		flags, s, requests := cloneFlags, cloned, 5
		if round%2 == 1 {
			flags, s, requests = fetchFlags, fetched, 3
		}
		var left atomic.Int32
		left.Store(int32(1 + dice.IntN(requests)))
		w.git.SetFault(cutAt(dice.Float64(), false).When(func(*http.Request) bool { return left.Add(-1) == 0 }))
		w.cache = t.TempDir()
		w.inNewWorkDir().recovers(flags, w.latest, s)
	}
}

func TestErraticHosts(t *testing.T) {
	w := newWorld(t)
	w.recovers(allFlags, w.publish(fetched, cloned, synced), fetched, cloned, synced)
	fault := erratic(dice(t))
	for range rounds(2, 40) {
		had := w.latest
		next := w.publish(fetched, cloned, synced)
		w.fail(fault, fault)
		got := w.inNewWorkDir().serves(allFlags)
		for _, s := range []source{fetched, cloned, synced} {
			if got.has(s, had, next); got.editions[s] == had && got.problems == "" {
				t.Errorf("the %s skills are old, and no problem says so", s)
			}
		}
		w.fail(nil, nil)
		w.inNewWorkDir().recovers(allFlags, next, fetched, cloned, synced)
	}
}
