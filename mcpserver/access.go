package mcpserver

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
)

func (cfg HTTPConfig) check() error {
	ways := 0
	for _, set := range []bool{strings.TrimSpace(cfg.Token) != "", cfg.Authenticate != nil, cfg.NoAuth} {
		if set {
			ways++
		}
	}
	if ways != 1 {
		return errors.New("serving over HTTP needs exactly one of a bearer token, " +
			"an Authenticate function and, on loopback, no authentication")
	}
	return nil
}

// admit refuses a request, or returns its context with the caller in it. mcp-go
// checks the Host header.
func (e *endpoint) admit(w http.ResponseWriter, r *http.Request) (context.Context, bool) {
	ctx := r.Context()
	if !originAllowed(r) {
		http.Error(w, "requests from another web origin are refused", http.StatusForbidden)
		return nil, false
	}
	caller, err := e.cfg.authenticate(r)
	if err != nil {
		e.server.log.WarnContext(ctx, "request refused", "remote", r.RemoteAddr, "cause", err)
		w.Header().Set("WWW-Authenticate", `Bearer realm="`+serverName+`"`)
		http.Error(w, "send a valid token in the header `Authorization: Bearer TOKEN`", http.StatusUnauthorized)
		return nil, false
	}
	if caller != "" {
		ctx = WithCaller(ctx, caller)
	} else if Caller(ctx) == "" {
		ctx = WithCaller(ctx, r.RemoteAddr)
	}
	return ctx, true
}

func (cfg HTTPConfig) authenticate(r *http.Request) (caller string, err error) {
	if cfg.Authenticate != nil {
		return cfg.Authenticate(r)
	}
	if cfg.NoAuth {
		if local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
			return "", checkLoopback(local)
		}
		return "", nil
	}
	kind, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Sums have one length, so the time taken tells nothing of the token's.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(strings.TrimSpace(cfg.Token)))
	if !strings.EqualFold(kind, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return "", errors.New("the bearer token is missing or wrong")
	}
	return "", nil
}

func checkLoopback(addr net.Addr) error {
	if tcp, ok := addr.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() {
		return errors.New("serving without authentication is allowed only on a loopback address, " +
			"such as 127.0.0.1:8080")
	}
	return nil
}

// originAllowed passes programs, which send no Origin, and pages of the server's own origin.
func originAllowed(r *http.Request) bool {
	header := r.Header.Get("Origin")
	if header == "" {
		return true
	}
	origin, err := url.Parse(header)
	return err == nil && origin.Host != "" && strings.EqualFold(origin.Host, r.Host)
}
