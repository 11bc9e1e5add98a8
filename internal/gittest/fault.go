package gittest

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// A Fault answers a request in git's place, or passes it on to git.
type Fault func(w http.ResponseWriter, r *http.Request, git http.Handler)

// Status answers with an HTTP status.
func Status(code int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		if code == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		}
		http.Error(w, http.StatusText(code), code)
	}
}

// Stall never answers.
func Stall() Fault {
	return func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }
}

// Redirect sends the client to the same path on another server.
func Redirect(base string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, base+r.URL.RequestURI(), http.StatusMovedPermanently)
	}
}

// CutPack drops the connection in the middle of each pack.
func CutPack() Fault {
	return onPack(func(w http.ResponseWriter, body []byte, middle int) {
		_, _ = w.Write(body[:middle])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
}

// CorruptPack flips a byte in the middle of each pack.
func CorruptPack() Fault {
	return onPack(func(w http.ResponseWriter, body []byte, middle int) {
		body[middle] ^= 0xff
		_, _ = w.Write(body)
	})
}

func onPack(damage func(w http.ResponseWriter, body []byte, middle int)) Fault {
	return func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		answer := httptest.NewRecorder()
		git.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		body := answer.Body.Bytes()
		if start := bytes.Index(body, []byte("PACK")); start >= 0 {
			damage(w, body, (start+len(body))/2)
			return
		}
		_, _ = w.Write(body)
	}
}

// When limits f to the requests that match.
func (f Fault) When(match func(*http.Request) bool) Fault {
	return func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if match(r) {
			f(w, r, git)
			return
		}
		git.ServeHTTP(w, r)
	}
}

// Times limits f to the first n requests.
func (f Fault) Times(n int) Fault {
	var seen atomic.Int64
	return f.When(func(*http.Request) bool { return seen.Add(1) <= int64(n) })
}

// For limits f to "owner/repo".
func (f Fault) For(repo string) Fault {
	return f.When(func(r *http.Request) bool { return repoOf(r) == repo })
}
