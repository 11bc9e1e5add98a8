// Package feedtest is a registry for tests that has only whoami, the feed and the usage reports,
// keeps them in memory, and fails on request.
package feedtest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/feed"
)

// Server listens on loopback until it is closed. Every subscription exists, and
// starts active and empty. Until SetAgent is called, whoami answers 404.
type Server struct {
	*httptest.Server

	mu        sync.Mutex
	feeds     map[string]*history
	agents    map[string]feed.WhoAmI
	pageSize  int
	intercept Intercept
	requests  []string
	steering  *feed.Steering
	reports   []feed.Usage
}

// history is a subscription's changes. The version of each is its index plus one.
type history struct {
	changes  []change
	inactive bool
}

type change struct {
	id    string
	skill *feed.Skill // nil: removed
}

// Intercept sees each request first, and reports whether it has answered it.
type Intercept func(w http.ResponseWriter, r *http.Request) bool

// Status answers every request with this status.
func Status(status int) Intercept {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		return true
	}
}

// NewServer starts a registry whose pages hold at most pageSize changes.
func NewServer(pageSize int) *Server {
	s := &Server{feeds: map[string]*history{}, agents: map[string]feed.WhoAmI{}, pageSize: pageSize}
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+feed.WhoAmIPath, s.serveWhoAmI)
	routes.HandleFunc("GET /api/v1/subscriptions/{id}/skills", s.serveFeed)
	routes.HandleFunc("POST "+feed.UsagePath, s.serveUsage)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, strings.TrimPrefix(r.URL.RequestURI(), "/api/v1/"))
		intercept := s.intercept
		s.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			routes.ServeHTTP(w, r)
		}
	}))
	return s
}

// Skill returns a knowledge skill whose name is its id.
func Skill(id, content string) feed.Skill {
	return feed.Skill{ID: id, Name: id, Description: "About " + id + ".", Kind: "knowledge", Content: content}
}

func (s *Server) edit(subscription string, do func(*history)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.feeds[subscription] == nil {
		s.feeds[subscription] = &history{}
	}
	do(s.feeds[subscription])
}

// Put adds or replaces skills.
func (s *Server) Put(subscription string, skills ...feed.Skill) {
	s.edit(subscription, func(h *history) {
		for _, skill := range skills {
			h.changes = append(h.changes, change{skill.ID, &skill})
		}
	})
}

// Remove removes a skill.
func (s *Server) Remove(subscription, id string) {
	s.edit(subscription, func(h *history) { h.changes = append(h.changes, change{id: id}) })
}

// Rewind forgets the changes after version, as restoring a backup does.
func (s *Server) Rewind(subscription string, version int) {
	s.edit(subscription, func(h *history) { h.changes = h.changes[:version] })
}

// SetActive grants or revokes a subscription.
func (s *Server) SetActive(subscription string, active bool) {
	s.edit(subscription, func(h *history) { h.inactive = !active })
}

// SetAgent gives a token an agent. Other tokens then get 401 from whoami.
func (s *Server) SetAgent(token, agent, ownSubscription string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.agents["Bearer "+token] = feed.WhoAmI{WorkspaceID: "w", AgentID: agent, Subscription: ownSubscription}
}

// SetIntercept replaces the intercept. Nil removes it.
func (s *Server) SetIntercept(intercept Intercept) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// TakeRequests returns the requests since the last call, without /api/v1/.
func (s *Server) TakeRequests() (requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

func (s *Server) serveWhoAmI(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	who, known := s.agents[r.Header.Get("Authorization")]
	feedOnly := len(s.agents) == 0
	s.mu.Unlock()
	switch {
	case feedOnly:
		w.WriteHeader(http.StatusNotFound)
	case !known:
		w.WriteHeader(http.StatusUnauthorized)
	default:
		_ = json.NewEncoder(w).Encode(who)
	}
}

func (s *Server) serveFeed(w http.ResponseWriter, r *http.Request) {
	since, _ := strconv.Atoi(r.URL.Query().Get("since_version"))
	page := s.Page(r.PathValue("id"), since)
	s.mu.Lock()
	if s.steering != nil && s.steering.Stamp != r.Header.Get(feed.SteeringHeader) {
		page.Steering = s.steering
	}
	s.mu.Unlock()
	_ = json.NewEncoder(w).Encode(page)
}

// Steer gives every agent these specs and blocks, under a stamp of their own.
func (s *Server) Steer(steering feed.Steering) {
	s.mu.Lock()
	defer s.mu.Unlock()
	steering.Stamp = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, steering)))
	s.steering = &steering
}

func (s *Server) serveUsage(w http.ResponseWriter, r *http.Request) {
	var usage feed.Usage
	if err := json.NewDecoder(r.Body).Decode(&usage); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reports = append(s.reports, usage)
	_, _ = io.WriteString(w, "{}")
}

// TakeReports returns the usage reports since the last call.
func (s *Server) TakeReports() (reports []feed.Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reports, s.reports = s.reports, nil
	return reports
}

// Page returns the feed's answer for what changed after since.
func (s *Server) Page(subscription string, since int) (page feed.Page) {
	s.edit(subscription, func(h *history) {
		if h.inactive {
			return
		}
		end := min(since+s.pageSize, len(h.changes))
		page = feed.Page{Active: true, LatestVersion: int64(end), HasMore: end < len(h.changes)}
		seen := map[string]bool{}
		for i := end - 1; i >= since; i-- {
			switch c := h.changes[i]; {
			case seen[c.id]:
			case c.skill == nil:
				page.RemovedIDs = append(page.RemovedIDs, c.id)
			default:
				page.Skills = append(page.Skills, *c.skill)
			}
			seen[h.changes[i].id] = true
		}
	})
	return page
}
