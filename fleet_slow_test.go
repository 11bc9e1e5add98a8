package skilldriver_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestANewBlockOfASlowRegistryReachesTheStart(t *testing.T) {
	f := newFleet(t, "acme/kit:deploy")
	f.wantStart("deploy given local")
	f.steer([]string{"acme/kit:deploy"}, "deploy", "local")
	f.SetIntercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/skills") {
			time.Sleep(2 * time.Second)
		}
		return false
	})
	f.cfg.OneShot = true
	f.cfg.Setup = []string{`cp -r "$SKILLDRIVER_SKILLS_DIR" seen`}
	agent := f.begin()
	f.await("given !blocked", func() string {
		offer := f.offer(agent)
		if strings.Contains(offer, "deploy") || strings.Contains(offer, "local") {
			t.Fatalf("the start offers %q", offer)
		}
		return offer
	})
	f.check(agent.Wait())
	if seen := must(filepath.Glob(filepath.Join(f.cfg.WorkDir, "seen", "*", "SKILL.md")))(t); len(seen) > 0 {
		t.Errorf("the setup command saw %q", seen)
	}
}
