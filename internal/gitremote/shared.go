package gitremote

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skilldriver/skilldriver/internal/tlsdial"
	"github.com/skilldriver/skilldriver/internal/urlguard"
)

// helperAnswerLife is how long one answer of the credential helpers serves all of a host's repositories.
const helperAnswerLife = 10 * time.Second

// A sharedHost is what the open endpoints of one host have in common, if their
// settings and environments agree. It lasts until the last of them is closed.
type sharedHost struct {
	key     string
	users   int // guarded by sharedHosts
	network *pool
	// guardedNetwork is for hosts that another's data named. It dials the addresses that guard has judged.
	guardedNetwork *pool
	guard          urlguard.Guard
	// isPublic is true if the host's latest connection went to a public address.
	isPublic atomic.Bool

	helperTurn    chan struct{} // holds a value while the helpers run; guards helperAnswers
	helperAnswers map[string]helperAnswer
}

// guardKey marks, in a request's context, the guard that judged it in place of the host's.
type guardKey struct{}

// A pool holds connections.
type pool struct {
	*http.Transport
	hasDialed atomic.Bool
	connected chan struct{} // closed when the first request has a connection, or has failed
}

func newPool(e *Endpoint, dial tlsdial.DialFunc) *pool {
	return &pool{Transport: newNetwork(e, dial), connected: make(chan struct{})}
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
	h.network = newPool(e, func(ctx context.Context, network, name string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, name)
		if err == nil && name == own {
			h.isPublic.Store(urlguard.ZoneOf(conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()) == urlguard.Public)
		}
		return conn, err
	})
	h.guardedNetwork = newPool(e, func(ctx context.Context, network, name string) (net.Conn, error) {
		own, _ := ctx.Value(guardKey{}).(*urlguard.Guard)
		return cmp.Or(own, &h.guard).Dial(ctx, network, name)
	})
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
		h.guardedNetwork.CloseIdleConnections()
	}
}

// transmit sends one request to target.
func (e *Endpoint) transmit(req *http.Request, target address) (*http.Response, error) {
	network := e.host.network
	if !e.isNamersOwn(target) {
		if err := e.checkLink(req.Context(), &e.host.guard, target); err != nil {
			return nil, err
		}
		network = e.host.guardedNetwork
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
