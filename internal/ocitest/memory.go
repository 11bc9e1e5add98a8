package ocitest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
)

// Memory is the reading half of a registry. The zero value has no repositories.
type Memory struct {
	mu sync.Mutex
	// repos holds each repository's nodes, by tag and by digest.
	repos map[string]map[string]Node
}

// Put stores a node and its children, and tags it.
func (m *Memory) Put(repo, tag string, node Node) {
	m.mu.Lock()
	if m.repos == nil {
		m.repos = map[string]map[string]Node{}
	}
	if m.repos[repo] == nil {
		m.repos[repo] = map[string]Node{}
	}
	m.repos[repo][tag], m.repos[repo][node.Digest.String()] = node, node
	m.mu.Unlock()
	for _, child := range node.Children {
		m.Put(repo, child.Digest.String(), child)
	}
}

// Remove deletes one tag or digest.
func (m *Memory) Remove(repo, reference string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.repos[repo], reference)
}

func (m *Memory) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v2/" {
		return
	}
	endpoint, reference := path.Split(strings.TrimPrefix(r.URL.Path, "/v2/"))
	m.mu.Lock()
	repo := m.repos[path.Dir(path.Dir(endpoint))]
	node, found := repo[reference]
	m.mu.Unlock()
	switch {
	case repo == nil:
		Fail(w, http.StatusNotFound, "NAME_UNKNOWN")
	case !found && path.Base(endpoint) == "blobs":
		Fail(w, http.StatusNotFound, "BLOB_UNKNOWN")
	case !found:
		Fail(w, http.StatusNotFound, "MANIFEST_UNKNOWN")
	default:
		w.Header().Set("Content-Type", node.MediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(node.Content)))
		w.Header().Set("Docker-Content-Digest", node.Digest.String())
		if r.Method != http.MethodHead {
			_, _ = w.Write(node.Content)
		}
	}
}

// Fail answers with an error of the distribution specification. A 401 asks for a password.
func Fail(w http.ResponseWriter, status int, code string) {
	if status == http.StatusUnauthorized && w.Header().Get("WWW-Authenticate") == "" {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"errors": [{"code": %q}]}`, code)
}

// DockerConfig returns a config.json with a login of [User] to one registry.
func DockerConfig(host, password string) string {
	login := base64.StdEncoding.EncodeToString([]byte(User + ":" + password))
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, login)
}
