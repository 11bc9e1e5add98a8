package globalskills

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// A backend is a host of some kind of source, with one ref.
type backend interface {
	spec(skill string) string
	publish(gittest.Files)
	setDown(bool)
	setRefused(token string, refused bool)
	remove()
	requestCount() int
}

// A wholeBackend is of a kind that downloads and caches all its skills at once.
type wholeBackend interface{ sendsAll() }

// A flatBackend has no tree to search: each skill is at NAME/, wherever it was published from.
type flatBackend interface{ isFlat() }

// backends holds one for each kind. All must pass the tests of this file. A kind's own file adds its entry in init.
var backends = map[string]func(*world) backend{"git": newGitBackend, "memory": newMemoryBackend}

func newMemoryBackend(w *world) backend {
	host := &memoryHost{url: memoryScheme + w.t.Name(), refused: map[string]bool{}}
	memoryHosts.Store(host.url, host)
	return host
}

type gitBackend struct {
	*world
	down    atomic.Bool
	refused sync.Map
}

func newGitBackend(w *world) backend {
	b := &gitBackend{world: w}
	w.Push(kit, gittest.Commit{})
	w.SetFault(func(rw http.ResponseWriter, r *http.Request, git http.Handler) {
		_, token, _ := r.BasicAuth()
		switch refused, _ := b.refused.Load(token); {
		case b.down.Load():
			rw.Header().Set("Retry-After", "3600") // spares the retries
			rw.WriteHeader(http.StatusServiceUnavailable)
		case refused == true, token == "": // the repo is private
			rw.WriteHeader(http.StatusForbidden)
		default:
			git.ServeHTTP(rw, r)
		}
	})
	return b
}

func (b *gitBackend) spec(skill string) string { return kit + "@live:" + skill }
func (b *gitBackend) publish(files gittest.Files) {
	b.Push(kit, gittest.Commit{Branch: "live", Files: files})
}
func (b *gitBackend) setDown(down bool) { b.down.Store(down) }
func (b *gitBackend) remove()           { gittest.MustGit(b.t, b.Dir(kit), "branch", "-D", "live") }
func (b *gitBackend) requestCount() int { return b.Stats("").Requests }

func (b *gitBackend) setRefused(token string, refused bool) { b.refused.Store(token, refused) }

// A scene is a backend with the skills deploy and other, and a client with the token "good".
type scene struct {
	*world
	backend
	// token is the client's. If it is empty, the token function fails.
	token string
	// running is the result that the next refresh replaces.
	running *Result
}

func onEveryBackend(t *testing.T, test func(*testing.T, *scene)) {
	t.Parallel()
	for name, newBackend := range backends {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newScene(t, newBackend))
		})
	}
}

func newScene(t *testing.T, newBackend func(*world) backend) *scene {
	w := newWorld(t, gittest.Options{})
	sc := &scene{world: w, backend: newBackend(w), token: "good"}
	w.cfg.Host.Token = func(context.Context, githost.Repo) (string, error) {
		if sc.token == "" {
			return "", errors.New("the vault is down")
		}
		return sc.token, nil
	}
	w.cfg.Host.SiteToken = func(ctx context.Context, _ string) (string, error) {
		return w.cfg.Host.Token(ctx, githost.Repo{})
	}
	sc.publish(gittest.Files{s + "deploy/SKILL.md": ok("deploy"), s + "deploy/a": "A", s + "other/SKILL.md": ok("other")})
	return sc
}

// dirOf returns the directory of a skill that newScene has published.
func (sc *scene) dirOf(name string) string {
	if _, isFlat := sc.backend.(flatBackend); isFlat {
		return name
	}
	return s + name
}

func (sc *scene) changeDeploy() { sc.publish(gittest.Files{s + "deploy/a": "B"}) }

func (sc *scene) request(names ...string) Request {
	var specs []string
	for _, name := range names {
		specs = append(specs, sc.spec(name))
	}
	return sc.requests(specs...)[0]
}

// start fetches deploy, and checks its status.
func (sc *scene) start(want Status) outcome {
	sc.t.Helper()
	return sc.check(want, func() *Result { return Fetch(sc.t.Context(), sc.cfg, sc.request("deploy")) })
}

// refresh replaces the running result with one for deploy and these skills, and checks deploy's status.
func (sc *scene) refresh(want Status, more ...string) outcome {
	sc.t.Helper()
	return sc.check(want, func() *Result {
		previous := sc.running
		sc.running = Refresh(sc.t.Context(), sc.cfg, sc.request(append([]string{"deploy"}, more...)...), previous)
		if previous != nil {
			must(sc.t, previous.Close())
		}
		return sc.running
	})
}

func (sc *scene) check(want Status, fetch func() *Result) outcome {
	sc.t.Helper()
	before := sc.requestCount()
	result := fetch()
	sc.t.Cleanup(func() { _ = result.Close() })
	got := result.Specs[0]
	if got.Status != want {
		sc.t.Fatalf("the status is %s, want %s: %v", got.Status, want, got.Problems)
	}
	if served := len(got.Skills) > 0; served != want.Serves() || served != (got.Err == nil) {
		sc.t.Fatalf("%s came with %d skills and the error %v", want, len(got.Skills), got.Err)
	}
	return outcome{result, sc.t, gittest.Stats{Requests: sc.requestCount() - before}}
}

func TestAnySourceIsCached(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, sc *scene) {
		sc.start(Fresh).has("deploy", "").reads("a", "A")
		requests := 1
		if _, isFlat := sc.backend.(flatBackend); isFlat {
			requests++ // for the skill's own download, beside the index
		}
		dir := sc.start(Fresh).took(requests).first().Dir
		overwrite(t, filepath.Join(dir, "a"), "edited")
		sc.start(Fresh).reads("a", "A")
		sc.changeDeploy()
		sc.start(Fresh).reads("a", "B")
	})
}

func TestAnySourceOutlastsAnOutage(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, sc *scene) {
		sc.setDown(true)
		sc.start(Unavailable).has("", "fetch_failed")
		sc.setDown(false)
		sc.start(Fresh)
		sc.changeDeploy()
		sc.setDown(true)
		if got := sc.start(Stale).has("deploy", "stale").reads("a", "A"); !got.Expires().IsZero() {
			t.Errorf("without a limit the copy expires at %v", got.Expires())
		}
		both := sc.fetch(sc.spec("deploy"), sc.spec("other"))
		if _, isWhole := sc.backend.(wholeBackend); isWhole {
			both.has("deploy other", "stale stale")
		} else {
			both.has("deploy", "stale fetch_failed")
		}
		sc.cfg.MaxStale = time.Hour
		if left := time.Until(sc.start(Stale).Expires()); left <= 0 || left > time.Hour {
			t.Errorf("the copy expires in %v", left)
		}
		sc.cfg.MaxStale = time.Nanosecond
		sc.start(Expired).has("", "fetch_failed").says("older than")
	})
}

func TestAnySourceWorksOffline(t *testing.T) {
	onEveryBackend(t, func(_ *testing.T, sc *scene) {
		sc.cfg.Host.Offline = true
		sc.start(Unavailable).took(0).says("offline")
		sc.cfg.Host.Offline = false
		sc.start(Fresh)
		sc.cfg.Host.Offline = true
		sc.start(Stale).took(0).reads("a", "A")
	})
}

func TestAFailingTokenFunctionIsAnOutage(t *testing.T) {
	onEveryBackend(t, func(_ *testing.T, sc *scene) {
		sc.start(Fresh)
		sc.token = ""
		sc.start(Stale).reads("a", "A")
	})
}

func TestTwoTokensOnOneCacheKeepTheirOwnAnswers(t *testing.T) {
	onEveryBackend(t, func(_ *testing.T, sc *scene) {
		lock := sc.lock(sc.spec("deploy"))
		sc.cfg.Lock = lock
		sc.start(Fresh)
		sc.cfg.Lock = nil
		sc.setRefused("bad", true)
		expectWithoutTheHost := func(token string, allowed bool) {
			sc.token = token
			sc.setDown(true)
			for _, how := range []struct {
				offline bool
				lock    *Lock
				served  Status
			}{{false, nil, Stale}, {true, nil, Stale}, {false, lock, Fresh}, {true, lock, Fresh}} {
				sc.cfg.Host.Offline, sc.cfg.Lock = how.offline, how.lock
				if allowed {
					sc.start(how.served)
				} else {
					sc.start(Denied).has("", "repo_denied")
				}
			}
			sc.cfg.Host.Offline, sc.cfg.Lock = false, nil
			sc.setDown(false)
		}

		sc.token = "bad"
		sc.start(Denied).has("", "repo_denied")
		expectWithoutTheHost("good", true)
		expectWithoutTheHost("bad", false)
		expectWithoutTheHost("new", false)

		sc.token = "good"
		sc.start(Fresh)
		expectWithoutTheHost("bad", false)
		expectWithoutTheHost("new", true)

		sc.setRefused("bad", false)
		sc.token, sc.cfg.Lock = "bad", lock
		sc.start(Fresh).took(1)
		sc.start(Fresh).took(0)
	})
}

func TestALockedDownloadCountsAsAGrant(t *testing.T) {
	onEveryBackend(t, func(_ *testing.T, sc *scene) {
		lock := sc.lock(sc.spec("deploy"))
		sc.emptyCache()
		sc.cfg.Lock = lock
		sc.start(Fresh)

		sc.setRefused("bad", true)
		sc.token, sc.cfg.Lock = "bad", nil
		sc.start(Denied)

		sc.cfg.Host.Offline, sc.cfg.Lock = true, lock
		sc.token = "good"
		sc.start(Fresh).reads("a", "A")
		sc.token = "new"
		sc.start(Denied)
	})
}

func TestWhatIsGoneStaysGone(t *testing.T) {
	onEveryBackend(t, func(_ *testing.T, sc *scene) {
		sc.refresh(Fresh)
		sc.remove()
		sc.refresh(Removed).has("", "fetch_failed")
		sc.setDown(true)
		sc.refresh(Removed)
		sc.start(Removed).says("gone when the host last answered")
	})
}

func TestAnySourceCanBeLocked(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, sc *scene) {
		lock := sc.lock(sc.spec("deploy"))
		sc.changeDeploy()
		if changes := lock.Diff(sc.lock(sc.spec("deploy"))); len(changes) != 1 || !changes[0].IsDrift() {
			t.Errorf("the changes are %+v, want one drift", changes)
		}
		sc.emptyCache()
		sc.cfg.Lock, sc.cfg.MaxStale = lock, time.Nanosecond
		sc.start(Fresh).reads("a", "A")
		sc.start(Fresh).reads("a", "A").took(0)

		sc.cfg.Lock = edited(t, lock, func(s *LockedSkill) { s.Digest = "sha256:00" })
		sc.fetch(sc.spec("deploy")).has("", "lock_mismatch")
	})
}

// refreshRequests is what a refresh takes if nothing has changed.
func (sc *scene) refreshRequests() int {
	if _, isSite := sc.backend.(siteBackend); isSite {
		return 2 // the index, and the skill's own address
	}
	return 1
}

func TestALockedRefreshAsksTheHost(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, sc *scene) {
		sc.cfg.Lock = sc.lock(sc.spec("deploy"))
		first := sc.refresh(Fresh).Set
		sc.refresh(Fresh).took(sc.refreshRequests())
		sc.setDown(true)
		if sc.refresh(Fresh).has("deploy", "").Set != first {
			t.Error("an outage changed the set")
		}
		sc.setDown(false)
		sc.setRefused("good", true)
		sc.refresh(Denied)
	})
}

func TestARefreshNeedsNoCache(t *testing.T) {
	for name, dir := range map[string]*cache.Dir{"none": nil, "unwritable": cache.Open(filepath.Join(os.DevNull, "cache"))} {
		t.Run(name, func(t *testing.T) {
			onEveryBackend(t, func(t *testing.T, sc *scene) {
				sc.cfg.Cache = dir
				first := sc.refresh(Fresh).Set
				if sc.refresh(Fresh).took(sc.refreshRequests()).reads("a", "A").Set != first {
					t.Error("the set changed for no reason")
				}
				sc.setDown(true)
				stale := sc.refresh(Stale).reads("a", "A")
				if stale.first() != first.All()[0] {
					t.Error("the skill changed its pointer")
				}
				if sc.refresh(Stale).Set != stale.Set {
					t.Error("the set changed during the outage")
				}
				sc.refresh(Stale, "other").reads("a", "A")

				sc.cfg.MaxStale = time.Nanosecond
				sc.refresh(Expired)
				if _, err := os.Stat(stale.first().Dir); err == nil {
					t.Error("the files outlive their last result")
				}
				sc.cfg.MaxStale = 0
				sc.setDown(false)
				sc.refresh(Fresh)
				sc.setRefused("good", true)
				sc.refresh(Denied)
				sc.setDown(true)
				sc.refresh(Denied)
			})
		})
	}
}

func TestASkillBelongsToEachSpecThatNamesIt(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, sc *scene) {
		got := sc.fetch(sc.spec("deploy"), sc.spec(sc.dirOf("deploy")+"/SKILL.md"), sc.spec("absent")).has("deploy", "skill_not_found")
		for _, result := range got.Specs[:2] {
			if len(result.Skills) != 1 || result.Skills[0] != got.first() {
				t.Errorf("%s has %v", result.Spec, result.Skills)
			}
		}
		if err := got.Specs[2].Err; skills.CodeOf(err) != skills.CodeSkillNotFound {
			t.Errorf("the absent skill has the error %v", err)
		}
	})
}

func TestAllLeavesOutInternalSkillsAndFixtures(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, sc *scene) {
		const fixture = "tests/fixtures/app/.claude/skills/sample"
		sc.publish(gittest.Files{
			s + "private/SKILL.md": "---\nname: private\ndescription: d\nmetadata:\n  internal: true\n---\nBody\n",
			fixture + "/SKILL.md":  ok("sample"),
		})
		sc.fetch(sc.spec("*")).has("deploy other", "")
		if _, isFlat := sc.backend.(flatBackend); isFlat {
			return
		}
		byName := sc.fetch(sc.spec("sample")).has("", "skill_not_found").says(fixture)
		if note := byName.Specs[0].PassedOver; !strings.Contains(note, "test data") {
			t.Errorf("the note is %q", note)
		}
		specs := []string{sc.spec("private"), sc.spec(fixture)}
		sc.fetch(specs...).has("private sample", "")
		sc.cfg.Lock = sc.lock(specs...)
		sc.fetch(specs...).has("private sample", "")
	})
}

func TestProbe(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, sc *scene) {
		sc.cfg.Lock = sc.lock(sc.spec("deploy"))
		found := Probe(t.Context(), sc.cfg, sc.request("deploy"), "other")
		if found.Err != nil || found.Skills[0].Path != sc.dirOf("other")+"/SKILL.md" {
			t.Fatalf("got %+v", found)
		}
		if found.Spec.String() != sc.spec("other") {
			t.Errorf("the suggested spec is %s", found.Spec)
		}
		if sc.cacheHolds("About other") {
			t.Error("the probed skill stayed in the cache")
		}
		if err := Probe(t.Context(), sc.cfg, sc.request("deploy"), "absent").Err; skills.CodeOf(err) != skills.CodeSkillNotFound {
			t.Errorf("got %v", err)
		}
	})
}

func TestASpecCanFailOnItsOwn(t *testing.T) {
	for outcome, want := range map[freshness.Outcome]Status{
		freshness.Outage: Stale, freshness.Refused: Denied, freshness.Gone: Removed,
	} {
		t.Run(outcome.String(), func(t *testing.T) {
			sc := newScene(t, newMemoryBackend)
			sc.refresh(Fresh, "other")
			sc.changeDeploy()
			sc.backend.(*memoryHost).failures = map[string]source.Reply{"deploy": {Outcome: outcome, Err: errors.New("elsewhere")}}
			if other := sc.refresh(want, "other").says("elsewhere").Specs[1]; other.Status != Fresh {
				t.Errorf("the other spec is %s", other.Status)
			}
			sc.setDown(true)
			if other := sc.refresh(want, "other").Specs[1]; other.Status != Stale {
				t.Errorf("the other spec is %s", other.Status)
			}
		})
	}
}

func TestALockKeepsLocators(t *testing.T) {
	sc := newScene(t, newMemoryBackend)
	sc.cfg.Lock = sc.lock(sc.spec("deploy"))
	sc.emptyCache()
	sc.start(Fresh)
	if got := sc.backend.(*memoryHost).lastLocators[s+"deploy/SKILL.md"]; !strings.HasPrefix(got, "edition-0/") {
		t.Errorf("the fetcher got the locator %q", got)
	}
}

func TestARequestMustComeFromResolve(t *testing.T) {
	result := Fetch(t.Context(), Config{}, Request{Specs: []skills.Spec{{Owner: "acme", Repo: "kit", Skill: "a"}}})
	if skills.CodeOf(result.Err()) != skills.CodeInvalidSpec {
		t.Errorf("got %v", result.Err())
	}
}
