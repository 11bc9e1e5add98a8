package gitremote

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/internal/problem"
)

// A Trail gathers the URLs to which the requests of a context were redirected.
//
// Whoever caches an answer stores the trail's URLs with it, and passes them to [Config.Admit] before
// each use. So a copy that came through an address which the source policy now denies counts as missing.
type Trail struct {
	outer *Trail // may be nil

	mu     sync.Mutex
	urls   map[string]bool
	denial error
}

type trailKey struct{}

// TrailOf returns the innermost trail of a context. Without one it is nil, which stays empty.
func TrailOf(ctx context.Context) *Trail {
	trail, _ := ctx.Value(trailKey{}).(*Trail)
	return trail
}

// WithTrail starts a trail with these URLs. It adds nothing to those of ctx.
func WithTrail(ctx context.Context, urls ...string) context.Context {
	trail := &Trail{}
	trail.Add(urls...)
	return context.WithValue(ctx, trailKey{}, trail)
}

// WithInnerTrail starts the trail of one download among many. It also adds to those of ctx.
func WithInnerTrail(ctx context.Context) context.Context {
	return context.WithValue(ctx, trailKey{}, &Trail{outer: TrailOf(ctx)})
}

// Add notes URLs as the source policy judges them, with no login and no query.
func (t *Trail) Add(urls ...string) {
	for ; t != nil && len(urls) > 0; t = t.outer {
		t.mu.Lock()
		if t.urls == nil {
			t.urls = map[string]bool{}
		}
		for _, url := range urls {
			t.urls[url] = true
		}
		t.mu.Unlock()
	}
}

// URLs returns them sorted, or nil.
func (t *Trail) URLs() []string {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.urls))
}

// Denial returns the source policy's error for a cached copy that was not admitted, or nil.
func (t *Trail) Denial() error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.denial
}

func (t *Trail) deny(err error) {
	for ; t != nil; t = t.outer {
		t.mu.Lock()
		t.denial = err
		t.mu.Unlock()
	}
}

// Admit fails if the source policy denies a URL that a cached copy came through. Otherwise
// those URLs join the trail of ctx, since what is made of the copy has come through them too.
func (c Config) Admit(ctx context.Context, via []string) error {
	for _, url := range via {
		if err := c.CheckURL(url); err != nil {
			denied := problem.Of(err, "", "").Message
			err = problem.Errorf(problem.SourceDenied, "the cached copy came through a redirect, and %s", denied)
			TrailOf(ctx).deny(err)
			return err
		}
	}
	TrailOf(ctx).Add(via...)
	return nil
}
