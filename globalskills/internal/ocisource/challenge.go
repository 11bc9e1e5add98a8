package ocisource

import (
	"net/http"
	"net/url"
	"strings"
	"sync"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/internal/weburl"
)

// A challenge is how a registry asks for a login: its WWW-Authenticate header.
// The cache remembers it, which spares each later start the request that only earns a 401.
type challenge struct {
	cache *cache.Dir
	key   string

	mu     sync.Mutex
	loaded bool
	// remembered is what the cache has, and seen what the registry said in this start.
	remembered, seen  string
	replayed, doubted bool
}

// replay returns the 401 that req would get, or nil if that is not known.
func (c *challenge) replay(req *http.Request, base *url.URL, credential auth.Credential) *http.Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.loaded {
		record, _ := c.cache.ReadRecord(c.key) // without one, the registry is asked
		c.remembered, c.loaded = string(record), true
	}
	// Others may write the cache, so it never sends a login anywhere but to the registry itself.
	namesRegistry := strings.HasPrefix(c.remembered, `Bearer realm="`+weburl.Origin(base)+"/") &&
		strings.Count(strings.ToLower(c.remembered), "realm") == 1
	wantsPassword := strings.HasPrefix(c.remembered, "Basic ") && credential.Password != ""
	if !namesRegistry && !wantsPassword {
		return nil
	}
	c.replayed = true
	header := http.Header{"Www-Authenticate": {c.remembered}}
	return &http.Response{StatusCode: http.StatusUnauthorized, Header: header, Body: http.NoBody, Request: req}
}

// note takes the header of a true 401.
func (c *challenge) note(header string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.doubted = c.doubted || header != c.remembered
	if !strings.Contains(header, "error=") { // that is about one token
		c.seen = header
	}
}

// doubt is for a token service that failed, and may no longer be the registry's.
func (c *challenge) doubt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.doubted = true
}

// dropOutdated reports whether a failure may have come from a replay. No replay follows then.
func (c *challenge) dropOutdated() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isOutdated := c.replayed && c.doubted
	if isOutdated && c.remembered != "" {
		c.remembered = ""
		_ = c.cache.DeleteRecord(c.key) // at worst, the next start finds out again
	}
	return isOutdated
}

// save is for when the registry has let a request in.
func (c *challenge) save() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen != "" && c.seen != c.remembered {
		_ = c.cache.WriteRecord(c.key, []byte(c.seen)) // it only saves time
	}
	c.seen = ""
}
