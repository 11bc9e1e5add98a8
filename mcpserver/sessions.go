package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/skills"
)

// sessions has the ids of an endpoint's sessions. mcp-go's own manager has no
// limit, and remembers every session that has ever ended.
type sessions struct {
	// idle has the sessions without an open stream.
	idle quota
	// end ends a session, as its client would.
	end func(id string)

	mu   sync.Mutex
	byID map[string]*session
}

type session struct {
	streams int
	share   *share // nil while it has streams
}

var errNoSession = errors.New("the session has ended; send initialize again")

// Generate implements [server.SessionIdManager], as do Validate and Terminate.
func (s *sessions) Generate() string {
	id := rand.Text()
	s.mu.Lock()
	s.byID[id] = &session{}
	s.mu.Unlock()
	s.markIdle(id)
	return id
}

// markIdle lets a session be evicted, unless it has a stream.
func (s *sessions) markIdle(id string) {
	held := s.idle.hold(1, func() { s.end(id) })
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.byID[id]; found != nil && found.streams == 0 && found.share == nil {
		found.share = held
	} else {
		held.release()
	}
}

func (s *sessions) Validate(id string) (isTerminated bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byID[id]
	if found == nil {
		return false, errNoSession
	}
	if found.share != nil {
		found.share.touch()
	}
	return false, nil
}

func (s *sessions) Terminate(id string) (isNotAllowed bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.byID[id]; found != nil {
		found.share.release()
		delete(s.byID, id)
	}
	return false, nil
}

// openStream keeps a session from eviction until closeStream is called.
func (s *sessions) openStream(id string) (closeStream func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byID[id]
	if found == nil {
		return nil, errNoSession
	}
	found.share.release()
	found.streams, found.share = found.streams+1, nil
	return func() {
		s.mu.Lock()
		found.streams--
		s.mu.Unlock()
		s.markIdle(id)
	}, nil
}

// trimHandshake is a hook that bounds what a session keeps of its client. mcp-go would keep all of it.
func trimHandshake(_ context.Context, _ any, request *mcp.InitializeRequest) {
	client, capabilities := &request.Params.ClientInfo, &request.Params.Capabilities
	if isTooLargeToKeep(client) {
		*client = mcp.Implementation{
			Name:    skills.Shorten(client.Name, maxLabelLength),
			Version: skills.Shorten(client.Version, maxLabelLength),
		}
	}
	if isTooLargeToKeep(capabilities) {
		capabilities.Experimental = nil
	}
	if isTooLargeToKeep(capabilities) {
		capabilities.Extensions = nil
	}
}

func isTooLargeToKeep[T mcp.Implementation | mcp.ClientCapabilities](part *T) bool {
	data, err := json.Marshal(part)
	return err != nil || len(data) > maxHandshakePart
}

// endSession has mcp-go drop all that it keeps of a session.
func (e *endpoint) endSession(id string) {
	request := &server.HTTPRequest{Method: http.MethodDelete, Header: http.Header{}, Context: e.life}
	request.Header.Set(server.HeaderKeySessionID, id)
	e.inner.Handle(&bufferedResponse{header: http.Header{}}, request)
}
