package gitremote

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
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
	network *pool
	// publicNetwork dials only public addresses.
	publicNetwork *pool
	// isPublic is true if the host's latest connection went to a public address.
	isPublic atomic.Bool

	helperTurn    chan struct{} // holds a value while the helpers run; guards helperAnswers
	helperAnswers map[string]helperAnswer
}

// A pool holds connections.
type pool struct {
	*http.Transport
	hasDialed atomic.Bool
	connected chan struct{} // closed when the first request has a connection, or has failed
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
		sharedHosts.byKey[key] = newSharedHost(key, e)
	}
	sharedHosts.byKey[key].users++
	return sharedHosts.byKey[key]
}

func newSharedHost(key string, e *Endpoint) *sharedHost {
	h := &sharedHost{key: key, helperTurn: make(chan struct{}, 1), helperAnswers: map[string]helperAnswer{}}
	own := net.JoinHostPort(e.address.host, cmp.Or(e.address.port, defaultPort(e.address.scheme)))
	newPool := func(publicOnly bool) *pool {
		dialer := newDialer(e)
		dialer.publicOnly = publicOnly
		dialer.onConnect = func(name string, ip netip.Addr) {
			if name == own {
				h.isPublic.Store(isPublic(ip))
			}
		}
		return &pool{Transport: newNetwork(e, dialer), connected: make(chan struct{})}
	}
	h.network, h.publicNetwork = newPool(false), newPool(true)
	return h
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
		h.publicNetwork.CloseIdleConnections()
	}
}

// transmit sends one request to target.
func (e *Endpoint) transmit(req *http.Request, target address) (*http.Response, error) {
	network := e.host.network
	if e.mustBePublic(req.Context(), target) {
		if proxy, _ := e.proxy(req); proxy == nil { // a bad one fails below
			network = e.host.publicNetwork
		} else if err := checkProxied(req); err != nil {
			return nil, err
		}
	}
	return network.roundTrip(req, e.Habits().HTTP1)
}

// roundTrip has requests wait for the first one's connection, which HTTP/2 lets
// them share. net/http would dial for each, and drop all but one after the handshake.
func (p *pool) roundTrip(req *http.Request, isHTTP1 bool) (*http.Response, error) {
	ctx := req.Context()
	switch {
	case isHTTP1, req.URL.Scheme != "https", !p.ForceAttemptHTTP2:
	case p.hasDialed.CompareAndSwap(false, true):
		letOthersGo := sync.OnceFunc(func() { close(p.connected) })
		defer letOthersGo()
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { letOthersGo() }}
		req = req.WithContext(httptrace.WithClientTrace(ctx, trace))
	default:
		select {
		case <-p.connected:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return p.RoundTrip(req)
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
