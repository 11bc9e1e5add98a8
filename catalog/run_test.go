package catalog

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
)

const testSecret = "whsec_c2VjcmV0IGZvciB0ZXN0cw=="

// scripted is a registry without a network, for tests on a fake clock.
type scripted struct {
	mu    sync.Mutex
	asked map[string][]time.Time
	fail  map[string]error
	delay time.Duration
}

func (*scripted) Account() Account { return Account{Registry: "scripted"} }

func (*scripted) WhoAmI(context.Context) (feed.WhoAmI, error) { return feed.WhoAmI{}, nil }

func (s *scripted) Fetch(ctx context.Context, id string, since int64) (*feed.Page, error) {
	s.mu.Lock()
	s.asked[id] = append(s.asked[id], time.Now())
	s.mu.Unlock()
	if !pause(ctx, s.delay, nil) {
		return nil, ctx.Err()
	}
	page := &feed.Page{Active: true, LatestVersion: 1}
	if since == Everything {
		page.Skills = []feed.Skill{feedtest.Skill(id, "1")}
	}
	return page, s.fail[id]
}

func (s *scripted) gaps(id string) (gaps []time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 1; i < len(s.asked[id]); i++ {
		gaps = append(gaps, s.asked[id][i].Sub(s.asked[id][i-1]))
	}
	return gaps
}

func onFakeClock(t *testing.T, test func(t *testing.T, w *world, registry *scripted)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		test(t, &world{t: t, path: filepath.Join(t.TempDir(), "catalog.db")}, &scripted{asked: map[string][]time.Time{}})
	})
}

func runUntilCleanup(t *testing.T, c *Catalog) {
	var running sync.WaitGroup
	running.Go(func() { _ = c.Follow(t.Context()) })
	t.Cleanup(running.Wait)
}

func push(t *testing.T, c *Catalog, secret, body string, sent time.Time) int {
	handler, err := c.Webhook(testSecret)
	signer, signerErr := webhooks.NewWebhook(secret)
	if err != nil || signerErr != nil {
		t.Fatal(err, signerErr)
	}
	signature, _ := signer.Sign("id", sent, []byte(body))
	request := httptest.NewRequest(http.MethodPost, WebhookPath, strings.NewReader(body))
	request.Header.Set("webhook-id", "id")
	request.Header.Set("webhook-timestamp", strconv.FormatInt(sent.Unix(), 10))
	request.Header.Set("webhook-signature", signature)
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, request)
	return answer.Code
}

func TestRunKeepsEachSubscriptionsOwnPace(t *testing.T) {
	onFakeClock(t, func(t *testing.T, w *world, registry *scripted) {
		registry.fail = map[string]error{"broken": errors.New("down"), "busy": &StatusError{Status: 429, RetryAfter: 4 * time.Minute}}
		c := w.openWith(Config{Client: registry, Subscriptions: []string{"healthy", "broken", "busy"}})
		w.must(c.Prepare(t.Context()))
		runUntilCleanup(t, c)
		time.Sleep(10 * time.Minute)
		healthy, broken, busy := registry.gaps("healthy"), registry.gaps("broken"), registry.gaps("busy")
		for _, gap := range healthy {
			if gap < 54*time.Second || gap > 67*time.Second || healthy[0] == healthy[1] {
				t.Errorf("a healthy subscription is synced at gaps of %v", healthy)
			}
		}
		if len(healthy) < 8 || broken[0] > 3*time.Second || broken[6] < time.Minute || len(busy) != 2 || busy[0] < 4*time.Minute {
			t.Errorf("healthy %v, broken %v, busy %v", healthy, broken, busy)
		}
		push(t, c, testSecret, "{}", time.Now())
		time.Sleep(time.Second)
		if len(registry.gaps("busy")) != 2 || len(registry.gaps("broken")) == len(broken) {
			t.Error("a push should end a backoff, but not a Retry-After")
		}
	})
}

func TestRetryAfterHeader(t *testing.T) {
	w := newWorld(t)
	for header, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "999999999": maxRetryAfter, "soon": 0, "-5": 0,
		time.Now().Add(10 * time.Minute).UTC().Format(http.TimeFormat): 10 * time.Minute,
	} {
		w.SetIntercept(func(out http.ResponseWriter, r *http.Request) bool {
			out.Header().Set("Retry-After", header)
			return feedtest.Status(http.StatusTooManyRequests)(out, r)
		})
		_, err := w.client("token").Fetch(t.Context(), "team", Everything)
		if got := retryAfter(err).Round(time.Minute); got != want {
			t.Errorf("%q gives %v", header, got)
		}
	}
}

func TestWebhook(t *testing.T) {
	onFakeClock(t, func(t *testing.T, w *world, registry *scripted) {
		registry.delay = time.Second
		c := w.openWith(Config{Client: registry, Subscriptions: []string{"team"}, Interval: time.Hour})
		runUntilCleanup(t, c)
		time.Sleep(time.Minute)
		forged, replayed := push(t, c, "b3RoZXI=", "{}", time.Now()), push(t, c, testSecret, "{}", time.Now().Add(-time.Hour))
		large := push(t, c, testSecret, strings.Repeat("x", maxWebhookSize+1), time.Now())
		if time.Sleep(time.Minute); forged != 401 || replayed != 401 || large != 413 || len(registry.gaps("team")) != 0 {
			t.Fatalf("answers %d, %d and %d, and syncs %v", forged, replayed, large, registry.gaps("team"))
		}
		for range 50 {
			if status := push(t, c, testSecret, "{}", time.Now()); status != http.StatusAccepted {
				t.Fatal(status)
			}
			time.Sleep(10 * time.Millisecond)
		}
		if time.Sleep(time.Minute); len(registry.gaps("team")) != 2 {
			t.Errorf("50 pushes should give one sync at once and one after it: %v", registry.gaps("team"))
		}
		if _, err := c.Webhook(""); err == nil {
			t.Error("an empty secret was accepted")
		}
	})
}

func TestPrepareWaitsLongOnlyWithoutACopy(t *testing.T) {
	onFakeClock(t, func(t *testing.T, w *world, registry *scripted) {
		start := func(delay, wantWait time.Duration, want string) *Catalog {
			t.Helper()
			c := w.openWith(Config{Client: &scripted{asked: registry.asked, delay: delay}, Subscriptions: []string{"team"}})
			began := time.Now()
			if w.must(c.Prepare(t.Context())); time.Since(began) != wantWait {
				t.Errorf("waited %v, want %v", time.Since(began), wantWait)
			}
			w.want(c, want)
			return c
		}
		w.must(start(time.Hour, 30*time.Second, "error:sync_failed").Close())
		start(10*time.Second, 10*time.Second, "team=1")
		time.Sleep(time.Second)
		start(4*time.Second, 4*time.Second, "team=1")
		time.Sleep(time.Second)
		c := start(10*time.Second, 5*time.Second, "team=1 warning:stale")
		time.Sleep(10 * time.Second)
		w.want(c, "team=1")
	})
}

func TestRunAnnouncesAnotherProcesssRevocation(t *testing.T) {
	onFakeClock(t, func(t *testing.T, w *world, registry *scripted) {
		cfg := Config{Client: registry, Subscriptions: []string{"team"}}
		c := w.tick(w.openWith(cfg))
		changes := make(chan struct{}, 10)
		defer c.Subscribe(func() { changes <- struct{}{} })()
		runUntilCleanup(t, c)
		time.Sleep(2 * time.Minute)
		w.must(w.openWith(cfg).Revoke(t.Context(), "team"))
		if time.Sleep(2 * watchInterval); len(changes) != 1 {
			t.Errorf("%d announcements", len(changes))
		}
	})
}
