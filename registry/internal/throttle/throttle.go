// Package throttle limits the rate of each caller's requests to one replica.
package throttle

import (
	"maps"
	"net"
	"net/http"
	"sync"

	"golang.org/x/time/rate"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const firstSweep = 1024

// Throttle keeps a token bucket for each caller. It is safe for concurrent use.
type Throttle struct {
	perSecond, burst int

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	sweepAt int
}

// New allows each caller perSecond requests a second, and burst at once.
func New(perSecond, burst int) *Throttle {
	return &Throttle{perSecond: perSecond, burst: burst, buckets: map[string]*rate.Limiter{}, sweepAt: firstSweep}
}

// Check counts a request against its caller or, if that is nil, against its address. So strangers
// behind the same proxy cannot use up an agent's allowance.
func (t *Throttle) Check(r *http.Request, c *store.Caller) error {
	key, _, _ := net.SplitHostPort(r.RemoteAddr)
	if c != nil {
		key = c.ID()
	}
	if t.bucket(key).Allow() {
		return nil
	}
	return skills.Errorf(skills.CodeRateLimited,
		"more than %d requests a second; wait a second and try again", t.perSecond)
}

func (t *Throttle) bucket(key string) *rate.Limiter {
	t.mu.Lock()
	defer t.mu.Unlock()
	if bucket := t.buckets[key]; bucket != nil {
		return bucket
	}
	if len(t.buckets) >= t.sweepAt {
		// A full bucket is the same as none.
		maps.DeleteFunc(t.buckets, func(_ string, b *rate.Limiter) bool { return b.Tokens() >= float64(t.burst) })
		t.sweepAt = max(firstSweep, 2*len(t.buckets))
	}
	t.buckets[key] = rate.NewLimiter(rate.Limit(t.perSecond), t.burst)
	return t.buckets[key]
}
