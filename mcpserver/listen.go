package mcpserver

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
)

// Listen opens addr for [Server.Serve], once it is sure that cfg is safe there.
// Call it before a slow start-up, so that a mistake shows at once.
func Listen(addr string, cfg HTTPConfig) (net.Listener, error) {
	tcp, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("the address must look like 127.0.0.1:8080: %w", err)
	}
	if err := cfg.checkAt(tcp); err != nil {
		return nil, err
	}
	return net.Listen("tcp", tcp.String())
}

func (cfg HTTPConfig) checkAt(addr net.Addr) error {
	if err := cfg.check(); err != nil || !cfg.NoAuth {
		return err
	}
	return checkLoopback(addr)
}

// Serve serves MCP at /mcp and [Server.Health] at /healthz, and closes the
// listener. When ctx is done or the server is closed, it ends the streams, gives
// requests five seconds to finish, and returns nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener, cfg HTTPConfig) error {
	defer listener.Close()
	if err := cfg.checkAt(listener.Addr()); err != nil {
		return err
	}
	ctx, cancel := endWith(ctx, s.life)
	defer cancel()
	endpoint, err := s.endpoint(ctx, cfg)
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("/mcp", endpoint)
	routes.Handle("/mcp/{$}", endpoint)
	routes.HandleFunc("GET /healthz", s.Health)
	if cfg.Metrics != nil {
		routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
			if ctx, ok := endpoint.admit(w, r); ok {
				cfg.Metrics.ServeHTTP(w, r.WithContext(ctx))
			}
		})
	}
	lasting := context.WithoutCancel(ctx)
	web := &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: readTimeout,
		IdleTimeout:       connectionIdle,
		MaxHeaderBytes:    maxHeaderBytes,
		// The endpoint sets deadlines of its own, once it has admitted a request.
		ReadTimeout:  readTimeout,
		WriteTimeout: writeTimeout,
		ConnState:    limitIdle(maxIdleConnections),
		ErrorLog:     slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		BaseContext:  func(net.Listener) context.Context { return lasting },
	}
	defer web.Close()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, stop := context.WithTimeout(lasting, stopGrace)
	defer stop()
	if web.Shutdown(grace) != nil {
		s.log.Warn("requests were still running when the server stopped")
	}
	return nil
}

// limitIdle returns a ConnState hook that bounds the connections which have yet to send a request's headers.
func limitIdle(limit int) func(net.Conn, http.ConnState) {
	idle := &quota{limit: limit}
	var shares sync.Map
	return func(conn net.Conn, state http.ConnState) {
		if held, found := shares.LoadAndDelete(conn); found {
			held.(*share).release()
		}
		if state == http.StateNew || state == http.StateIdle {
			shares.Store(conn, idle.hold(1, func() { conn.Close() }))
		}
	}
}

// Health is an [http.HandlerFunc] that needs no token. It answers 200 with
// {"status":"ready"}, or 503 with "starting", "failed" or "stopping".
func (s *Server) Health(w http.ResponseWriter, _ *http.Request) {
	status, code := "ready", http.StatusServiceUnavailable
	switch {
	case s.life.Err() != nil:
		status = "stopping"
	case s.startup.starting():
		status = "starting"
	case s.startup.err() != nil:
		status = "failed"
	default:
		code = http.StatusOK
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	fmt.Fprintf(w, "{\"status\":%q}\n", status)
}
