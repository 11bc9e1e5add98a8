package gitremote

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

// helperAnswerLife is how long one answer of the credential helpers serves all of a host's repositories.
const helperAnswerLife = 10 * time.Second

// A sharedHost is what the open endpoints of one host have in common, if their
// settings and environments agree. It lasts until the last of them is closed.
type sharedHost struct {
	key     string
	users   int // guarded by sharedHosts
	network *http.Transport

	hasDialed atomic.Bool
	connected chan struct{} // closed when the first request has a connection, or has failed

	helperTurn    chan struct{} // holds a value while the helpers run; guards helperAnswers
	helperAnswers map[string]helperAnswer
}

type helperAnswer struct {
	login
	at time.Time
}

var sharedHosts struct {
	sync.Mutex
	byKey map[string]*sharedHost
}

func shareHost(e *Endpoint) *sharedHost {
	parts := [][]string{e.env}
	for _, name := range []string{"proxy", "version", "sslverify", "sslcert", "sslkey", "sslcainfo", "sslcapath"} {
		parts = append(parts, e.httpSettings(name))
	}
	key := fmt.Sprintf("%s %q", e.address.origin(), parts)

	sharedHosts.Lock()
	defer sharedHosts.Unlock()
	if sharedHosts.byKey == nil {
		sharedHosts.byKey = map[string]*sharedHost{}
	}
	if sharedHosts.byKey[key] == nil {
		sharedHosts.byKey[key] = &sharedHost{
			key: key, network: newNetwork(e), connected: make(chan struct{}),
			helperTurn: make(chan struct{}, 1), helperAnswers: map[string]helperAnswer{},
		}
	}
	sharedHosts.byKey[key].users++
	return sharedHosts.byKey[key]
}

func (h *sharedHost) release() {
	sharedHosts.Lock()
	h.users--
	isUnused := h.users == 0
	if isUnused {
		delete(sharedHosts.byKey, h.key)
	}
	sharedHosts.Unlock()
	if isUnused {
		h.network.CloseIdleConnections()
	}
}

// roundTrip has requests wait for the first one's connection, which HTTP/2 lets
// them share. net/http would dial for each, and drop all but one after the handshake.
func (h *sharedHost) roundTrip(req *http.Request, isHTTP1 bool) (*http.Response, error) {
	ctx := req.Context()
	switch {
	case isHTTP1, req.URL.Scheme != "https", !h.network.ForceAttemptHTTP2:
	case h.hasDialed.CompareAndSwap(false, true):
		letOthersGo := sync.OnceFunc(func() { close(h.connected) })
		defer letOthersGo()
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { letOthersGo() }}
		req = req.WithContext(httptrace.WithClientTrace(ctx, trace))
	default:
		select {
		case <-h.connected:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return h.network.RoundTrip(req)
}

// askOnce calls ask unless the same question has just been answered.
func (h *sharedHost) askOnce(ctx context.Context, question string, ask func() login) login {
	select {
	case h.helperTurn <- struct{}{}:
		defer func() { <-h.helperTurn }()
	case <-ctx.Done():
		return login{}
	}
	if answer, found := h.helperAnswers[question]; found && time.Since(answer.at) < helperAnswerLife {
		return answer.login
	}
	answer := ask()
	if ctx.Err() == nil {
		h.helperAnswers[question] = helperAnswer{answer, time.Now()}
	}
	return answer
}
