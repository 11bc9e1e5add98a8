package gittest

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Options say how a [Server] behaves. All but TLS can change while it runs.
type Options struct {
	TLS       bool          // serve HTTPS; trust [Server.CAFile]
	Token     string        // if set, demand it as the Basic password
	NoFilters bool          // refuse partial clones
	V0Only    bool          // ignore requests for protocol v2
	TipsOnly  bool          // over v0, refuse objects that no ref names
	Latency   time.Duration // added to each request
	Bandwidth int           // bytes a second, shared by all responses; 0 is unlimited
	Fault     Fault         // sees each request that passed authentication
}

// WAN is the link that the benchmarks use: 40 ms a request and 100 Mbit/s.
func WAN() Options { return Options{Latency: 40 * time.Millisecond, Bandwidth: 100e6 / 8} }

// Server serves the repositories below a directory over smart HTTP.
type Server struct {
	URL    string // the git base: a repository is at URL/OWNER/REPO.git
	Root   string
	CAFile string // the PEM certificate, with TLS

	git  string
	http *httptest.Server
	stop context.CancelFunc

	mu       sync.Mutex
	options  Options
	requests []*Request
	linkFree time.Time // when the link will have sent all that it was given
}

// NewServer serves the repositories below root on a free loopback port.
func NewServer(root string, options Options) (*Server, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	s := &Server{Root: root, git: git, options: options}
	if err := s.listen("127.0.0.1:0"); err != nil {
		return nil, err
	}
	s.URL = s.http.URL
	if options.TLS {
		s.CAFile = filepath.Join(root, "ca.pem")
		cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw})
		if err := os.WriteFile(s.CAFile, cert, 0o644); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func (s *Server) listen(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.http = &httptest.Server{Listener: listener, Config: &http.Server{
		Handler:     s,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    log.New(io.Discard, "", 0),
	}}
	if s.options.TLS {
		s.http.StartTLS()
	} else {
		s.http.Start()
	}
	return nil
}

// Close stops the server, after which connections are refused. It can be repeated.
func (s *Server) Close() {
	s.stop()
	s.http.CloseClientConnections()
	s.http.Close()
}

// Reopen serves again at the same URL after Close.
func (s *Server) Reopen() error { return s.listen(s.http.Listener.Addr().String()) }

// Set changes the options for later requests.
func (s *Server) Set(change func(*Options)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.options)
}

// SetFault replaces the fault; nil heals the server.
func (s *Server) SetFault(f Fault) { s.Set(func(o *Options) { o.Fault = f }) }

// Dir is the bare repository of "owner/repo".
func (s *Server) Dir(repo string) string { return filepath.Join(s.Root, repo+".git") }

// CloneURL is the address of "owner/repo".
func (s *Server) CloneURL(repo string) string { return s.URL + "/" + repo + ".git" }

// Commit adds c to "owner/repo", which it creates if needed, and returns the hash.
func (s *Server) Commit(repo string, c Commit) (string, error) { return Write(s.Dir(repo), c) }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// net/http/cgi refuses chunked bodies, which git sends for long requests.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	request, options := s.record(r, body)
	time.Sleep(options.Latency)
	w = &link{ResponseWriter: w, server: s, request: request, bandwidth: options.Bandwidth}
	if _, password, _ := r.BasicAuth(); options.Token != "" && password != options.Token {
		Status(http.StatusUnauthorized)(w, r, nil)
		return
	}
	if options.V0Only {
		r.Header.Del("Git-Protocol")
	}
	if options.Fault != nil {
		options.Fault(w, r, s.backend(options))
		return
	}
	s.backend(options).ServeHTTP(w, r)
}

func (s *Server) backend(o Options) http.Handler {
	return &cgi.Handler{
		Path: s.git,
		Dir:  s.Root,
		Args: strings.Fields(fmt.Sprintf(
			"-c uploadpack.allowFilter=%t -c uploadpack.allowAnySHA1InWant=%t http-backend",
			!o.NoFilters, !o.TipsOnly)),
		Env:    Environ("GIT_PROJECT_ROOT="+s.Root, "GIT_HTTP_EXPORT_ALL=1"),
		Stderr: io.Discard,
		Logger: log.New(io.Discard, "", 0),
	}
}
