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
}

func (s *Server) endpoint(life context.Context, cfg HTTPConfig) (*endpoint, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	inner := server.NewStreamableHTTPServer(s.host,
		server.WithStateful(true),
		server.WithSessionIdleTTL(sessionIdle),
		// Pings keep a session alive while its client holds a stream open.
		server.WithHeartbeatInterval(sessionIdle/6),
		server.WithMaxRequestBodyBytes(maxMessageSize),
		server.WithAllowedHosts(cfg.AllowedHosts...),
		server.WithStreamableHTTPLogger(s.log),
	)
	// With no http.Server of its own, Shutdown only ends the sessions, and cannot fail.
	context.AfterFunc(life, func() { _ = inner.Shutdown(context.Background()) })
	return &endpoint{server: s, cfg: cfg, life: life, inner: inner, client: &localClient{dir: cfg.ClientDir}}, nil
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, ok := e.admit(w, r)
	if !ok {
		return
	}
	request, ok := readBody(w, r)
	if !ok {
		return
	}
	if refusal := refuseVersion(request, r.Header.Get(mcp.HeaderProtocolVersion)); refusal != nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(refusal) // fails only if the client has gone
		return
	}
	session := r.Header.Get(server.HeaderKeySessionID)
	opensStream := r.Method == http.MethodGet && session == ""
	opensSession := opensStream || request.Method == string(mcp.MethodInitialize)
	tooManySessions := opensSession && e.server.sessions.Load() >= maxSessions
	if e.life.Err() != nil || tooManySessions {
		w.Header().Set("Retry-After", "5")
		http.Error(w, "the server is stopping or has too many sessions; try again later", http.StatusServiceUnavailable)
		return
	}
	var cancel context.CancelFunc
	if r.Method == http.MethodGet || request.Method == string(mcp.MethodSubscriptionsListen) {
		ctx, cancel = endWith(ctx, e.life)
	} else {
		ctx, cancel = context.WithTimeout(ctx, requestTimeout)
		// Not every writer has deadlines.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(requestTimeout))
	}
	defer cancel()
	ctx = context.WithValue(ctx, localClientKey{}, e.client)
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

// readBody reads a POST within the limits, and leaves its body to be read again.
func readBody(w http.ResponseWriter, r *http.Request) (request envelope, ok bool) {
	if r.Method != http.MethodPost {
		return envelope{}, true
	}
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Now().Add(readTimeout)) // not every writer has deadlines
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessageSize))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, errLongMessage.Error(), http.StatusRequestEntityTooLarge)
		return envelope{}, false
	} else if err != nil {
		http.Error(w, fmt.Sprintf("the body did not arrive whole within %v", readTimeout), http.StatusBadRequest)
		return envelope{}, false
	}
	_ = deadlines.SetReadDeadline(time.Time{})
	r.Body = io.NopCloser(bytes.NewReader(body))
	return peek(body), true
}
