package gittest

import (
	"net/http"
	"strings"
	"time"
)

// Request is one request that a [Server] received.
type Request struct {
	Repo         string // "owner/repo"
	Method, Path string
	Header       http.Header
	Body         string // as sent, so possibly compressed
	Bytes        int64  // of the response's body
}

// Stats sum up requests.
type Stats struct {
	Requests int
	Bytes    int64
}

func repoOf(r *http.Request) string {
	repo := r.URL.Path
	for _, service := range []string{"/info/", "/git-upload-pack"} {
		repo, _, _ = strings.Cut(repo, service)
	}
	return strings.TrimSuffix(strings.TrimPrefix(repo, "/"), ".git")
}

func (s *Server) record(r *http.Request, body []byte) (*Request, Options) {
	request := &Request{
		Repo: repoOf(r), Method: r.Method, Path: r.URL.Path, Header: r.Header.Clone(), Body: string(body),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	return request, s.options
}

// Requests returns those since the last Reset for repo, or for "" all of them.
func (s *Server) Requests(repo string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []Request
	for _, r := range s.requests {
		if repo == "" || r.Repo == repo {
			list = append(list, *r)
		}
	}
	return list
}

// Stats sums up [Server.Requests].
func (s *Server) Stats(repo string) Stats {
	var stats Stats
	for _, r := range s.Requests(repo) {
		stats.Requests++
		stats.Bytes += r.Bytes
	}
	return stats
}

// Reset forgets the requests so far.
func (s *Server) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

// link counts a response's bytes and paces them.
type link struct {
	http.ResponseWriter
	server    *Server
	request   *Request
	bandwidth int
}

func (l *link) Unwrap() http.ResponseWriter { return l.ResponseWriter }

func (l *link) Write(p []byte) (int, error) {
	time.Sleep(l.reserve(len(p)))
	return l.ResponseWriter.Write(p)
}

// reserve books the link for n bytes and returns how long they take to arrive.
func (l *link) reserve(n int) time.Duration {
	s := l.server
	s.mu.Lock()
	defer s.mu.Unlock()
	l.request.Bytes += int64(n)
	if l.bandwidth == 0 {
		return 0
	}
	// Sleeps overshoot; the slack keeps that from slowing a long response.
	if idle := time.Now().Add(-2 * time.Millisecond); s.linkFree.Before(idle) {
		s.linkFree = idle
	}
	s.linkFree = s.linkFree.Add(time.Duration(n) * time.Second / time.Duration(l.bandwidth))
	return time.Until(s.linkFree)
}
