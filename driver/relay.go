package driver

import (
	"context"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gitrelay"
)

// relayState is how children fetch from the environment's private repos.
type relayState struct {
	mu     sync.Mutex
	relay  *gitrelay.Relay // nil until GitEnv is called
	dir    *cache.Entry
	added  map[string]bool // by the repo's key
	closed bool
}

// GitEnv returns variables to add to a child's environment. With them its git
// can fetch from the environment's private repos until Close, but does not get
// the token and cannot push with it. Setup commands have them. Call it after the
// start. The result is empty if no repo has a token.
func (r *Run) GitEnv(ctx context.Context) []string {
	s := &r.relaying
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	if s.relay == nil {
		s.added = map[string]bool{}
		s.relay = gitrelay.New(func(ctx context.Context) (dir string, err error) {
			if s.dir, err = r.cache.Temp(ctx); err != nil {
				return "", err
			}
			return s.dir.Path(), nil
		})
	}
	r.addToRelay(ctx, r.Checkouts()...)
	return s.relay.Env()
}

// relayLater serves a repo that a refresh has cloned to the children that are running.
func (r *Run) relayLater(ctx context.Context, checkout environment.Checkout) {
	r.relaying.mu.Lock()
	defer r.relaying.mu.Unlock()
	if r.relaying.relay != nil {
		r.addToRelay(ctx, checkout)
	}
}

// addToRelay needs r.relaying.mu.
func (r *Run) addToRelay(ctx context.Context, checkouts ...environment.Checkout) {
	s, host := &r.relaying, r.current().Host
	host.Token = r.currentToken
	var adding sync.WaitGroup
	for _, checkout := range checkouts {
		if s.added[checkout.Key()] {
			continue
		}
		s.added[checkout.Key()] = true
		adding.Go(func() {
			if err := s.relay.Add(ctx, host, checkout.Repo.Repo, trustedRefs(checkout)...); err != nil {
				r.config.Logger.Warn("git will need its own credentials", "repo", checkout.Name, "error", err)
			}
		})
	}
	adding.Wait()
}

// trustedRefs returns where a checkout's submodules count. An earlier agent may have moved one that is reused.
func trustedRefs(checkout environment.Checkout) []string {
	refs := []string{checkout.Ref, "HEAD"}
	if !checkout.Reused || checkout.Ref != "" && strings.HasPrefix(checkout.Commit, checkout.Ref) {
		refs = append(refs, checkout.Commit)
	}
	return refs
}

// currentToken follows a refresh, which may bring a new token.
func (r *Run) currentToken(ctx context.Context, repo githost.Repo) (string, error) {
	if token := r.current().Host.Token; token != nil {
		return token(ctx, repo)
	}
	return "", nil
}

func (s *relayState) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.relay != nil {
		s.relay.Close()
		_ = s.dir.Close() // the next start sweeps what is left
	}
}
