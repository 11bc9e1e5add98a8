package skilldriver_test

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/feed/feedtest"
)

// lockedFleet shares its lock with another agent, which has acme/kit:audit.
func lockedFleet(t *testing.T) *fleet {
	f := newFleet(t, "acme/kit:deploy")
	f.cfg.Lock = filepath.Join(t.TempDir(), "lock")
	other := f.cfg
	other.Registry, other.Skills = "", []string{"acme/kit:audit"}
	must(skilldriver.Lock(t.Context(), other, skilldriver.LockOptions{}))(t)
	must(skilldriver.Lock(t.Context(), f.cfg, skilldriver.LockOptions{}))(t)
	return f
}

func TestALocksOwnSpecsLoadOnlyIfTheRegistryNamesNone(t *testing.T) {
	f := lockedFleet(t)
	f.cfg.CacheDir = t.TempDir()
	f.git.Reset()
	f.wantStart("deploy given local")
	if got := f.git.Stats("").Requests; got != 2 {
		t.Errorf("a cold start made %d requests, want those of one spec", got)
	}
	agent := f.begin()
	offer := func() string { return f.offer(agent) }
	f.await("deploy given local", offer)
	f.steer(nil)
	f.await("audit deploy given local", offer)
	f.wantStart("audit deploy given local")
	f.revokeToken()
	f.await("local !revoked", offer)
}

func TestLosingTheRegistrysListDoesNotLoadTheLocksOwnSpecs(t *testing.T) {
	f := lockedFleet(t)
	f.SetIntercept(feedtest.Status(http.StatusServiceUnavailable))
	f.cfg.MaxStale = time.Nanosecond
	f.wantStart("local !stale")
	f.cfg.MaxStale = 0
	f.revokeToken()
	f.wantStart("local !revoked")
	f.cfg.CacheDir = t.TempDir()
	f.wantStart("local !revoked")
}
