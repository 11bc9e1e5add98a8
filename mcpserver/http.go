package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/sync/semaphore"
)

// HTTPConfig says who may call over HTTP. Exactly one of Token, Authenticate
// and NoAuth must be set.
type HTTPConfig struct {
	// Token is the bearer token that every caller must send.
	Token string
	// Authenticate names the caller of a request, for [Caller], or refuses it
	// with an error, which is logged and not sent.
	Authenticate func(*http.Request) (caller string, err error)
	// NoAuth lets anyone call, and works only on a loopback address.
	NoAuth bool
	// AllowedHosts lists the names, with or without a port, that the Host header
	// may have besides loopback ones, as behind a reverse proxy. Without it, a
	// server on loopback takes only loopback names, and any other takes all.
	AllowedHosts []string
	// ClientDir, if set, says that the one client runs on this machine in that
	// directory. Its own skills and its settings then count, as they do on stdio.
	ClientDir string
	// Metrics, if set, is what [Server.Serve] answers GET /metrics with, to the callers that it admits.
	Metrics http.Handler
}

// Handler returns the Streamable HTTP endpoint, to mount at any path. The
// request's context reaches [Config.Visible]. It serves until [Server.Close].
func (s *Server) Handler(cfg HTTPConfig) (http.Handler, error) {
	handler, err := s.endpoint(s.life, cfg)
	if err != nil {
		return nil, err
	}
	return handler, nil
}

// endpoint is the MCP endpoint. Its streams end with life.
type endpoint struct {
	server *Server
	cfg    HTTPConfig
	life   context.Context
	inner  *server.StreamableHTTPServer
	client *localClient

	sessions   *sessions
	requests   *semaphore.Weighted
	largeReads largeReads
	// arriving has the bodies that are not yet whole, and unsent the large answers.
	arriving, unsent, streams quota
}

func (s *Server) endpoint(life context.Context, cfg HTTPConfig) (*endpoint, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	e := &endpoint{
		server: s, cfg: cfg, life: life, client: &localClient{dir: cfg.ClientDir},
		requests: semaphore.NewWeighted(maxRequests), largeReads: newLargeReads(),
		arriving: quota{limit: maxArrivingBytes}, unsent: quota{limit: maxUnsentBytes},
		streams: quota{limit: maxStreams},
	}
	e.sessions = &sessions{idle: quota{limit: maxSessions}, end: e.endSession, byID: map[string]*session{}}
	e.inner = server.NewStreamableHTTPServer(s.host,
		server.WithSessionIdManager(e.sessions),
		server.WithSessionIdleTTL(sessionIdle),
		// Pings keep a session alive while its client holds a stream open.
		server.WithHeartbeatInterval(sessionIdle/6),
		server.WithMaxRequestBodyBytes(maxMessageSize),
		server.WithAllowedHosts(cfg.AllowedHosts...),
		server.WithStreamableHTTPLogger(s.log),
	)
	// With no http.Server of its own, Shutdown only ends the sessions, and cannot fail.
	context.AfterFunc(life, func() { _ = e.inner.Shutdown(context.Background()) })
	return e, nil
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, ok := e.admit(w, r)
	if !ok {
		return
	}
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, localClientKey{}, e.client))
	defer cancel(nil)
	ctx, endTurn := e.largeReads.begin(ctx)
	x := &exchange{ResponseWriter: w, unsent: &e.unsent, cancel: cancel, spooled: endTurn}
	defer x.finish()
	defer endTurn()
	_ = x.setWriteDeadline(time.Time{}) // each write has its own
	r = r.WithContext(ctx)
	body, ok := e.readBody(x, r)
	if !ok {
		return
	}
	request := peek(body)
	refusal := refuseVersion(request, r.Header.Get(mcp.HeaderProtocolVersion))
	switch {
	case refusal != nil:
		x.Header().Set("Content-Type", "application/json")
		x.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(x).Encode(refusal) // fails only if the client has gone
	case e.life.Err() != nil:
		unavailable(x, "the server is stopping")
	case r.Method == http.MethodGet || request.Method == string(mcp.MethodSubscriptionsListen):
		defer e.streams.hold(weight(body), x.evict).release()
		e.serveStream(x, r, request)
	case e.requests.TryAcquire(int64(weight(body))):
		defer e.requests.Release(int64(weight(body)))
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		e.serveMessage(x, r.WithContext(ctx), request)
	default:
		unavailable(x, "the server has too many requests")
	}
}

func unavailable(w http.ResponseWriter, reason string) {
	w.Header().Set("Retry-After", "5")
	http.Error(w, reason+"; try again later", http.StatusServiceUnavailable)
}

// serveStream serves a request that lasts until its client leaves.
func (e *endpoint) serveStream(w http.ResponseWriter, r *http.Request, request envelope) {
	id := r.Header.Get(server.HeaderKeySessionID)
	// mcp-go would make a session for any id. It refuses a GET of the newer protocol itself.
	if r.Method == http.MethodGet && id != "" && !mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)) {
		closeStream, err := e.sessions.openStream(id)
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		defer closeStream()
	}
	ctx, cancel := endWith(r.Context(), e.life)
	defer cancel()
	e.serveMessage(w, r.WithContext(ctx), request)
}

// serveMessage answers a request, unless its client cancels it.
func (e *endpoint) serveMessage(w http.ResponseWriter, r *http.Request, request envelope) {
	ctx, session := r.Context(), r.Header.Get(server.HeaderKeySessionID)
	// Without a session, a client cancels by closing the connection.
	if owner := namedCaller(ctx) + " " + session; session != "" && request.ID == nil {
		e.server.inFlight.notice(owner, request)
	} else if session != "" {
		var end func()
		ctx, end = e.server.inFlight.begin(ctx, owner, request)
		defer end()
	}
	e.answer(w, r.WithContext(ctx), request)
	if wasCancelled(ctx) {
		// mcp-go has written nothing, and only a stream may end without an answer.
		w.Header().Set("Content-Type", "text/event-stream")
	}
}

func (e *endpoint) answer(w http.ResponseWriter, r *http.Request, request envelope) {
	if extensionMethodOf(request.Method) == nil {
		e.inner.ServeHTTP(w, r)
		return
	}
	buffered := &bufferedResponse{header: w.Header(), status: http.StatusOK}
	ours := e.server.extend(r.Context(), request, func(ctx context.Context) bool {
		e.inner.ServeHTTP(buffered, r.WithContext(ctx))
		return buffered.unknownMethod()
	})
	if !wasCancelled(r.Context()) {
		buffered.send(w, ours)
	}
}

// readBody reads a request within the limits, and leaves its body to be read again.
func (e *endpoint) readBody(x *exchange, r *http.Request) (body []byte, ok bool) {
	x.setReadDeadline(time.Now().Add(readTimeout))
	held := e.arriving.hold(messageUnit, x.evict)
	defer held.release()
	body, err := io.ReadAll(chargedReader{http.MaxBytesReader(x.ResponseWriter, r.Body, maxMessageSize), held})
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(x, errLongMessage.Error(), http.StatusRequestEntityTooLarge)
		return nil, false
	} else if err != nil {
		http.Error(x, fmt.Sprintf("the body did not arrive whole within %v", readTimeout), http.StatusBadRequest)
		return nil, false
	}
	x.setReadDeadline(time.Time{})
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body, true
}
