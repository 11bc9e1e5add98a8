package catalog

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/feed/feedtest"
)

// refuseOld answers the requests of the token "old" with 401 and a code.
func (w *world) refuseOld(code string) {
	w.SetIntercept(func(out http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "Bearer old" {
			return false
		}
		http.Error(out, `{"code": "`+code+`"}`, http.StatusUnauthorized)
		return true
	})
}

func (w *world) openOffline(token string, subscriptions ...string) *Catalog {
	return w.openWith(Config{Client: w.client(token), Subscriptions: subscriptions, Offline: true})
}

// twoTokens is a world in which one agent has the tokens "old" and "new", and "old" has synced a=1.
func twoTokens(t *testing.T) (w *world, old *Catalog) {
	w = newWorld(t)
	w.SetAgent("old", "ant", "")
	w.SetAgent("new", "ant", "")
	w.put("team", "a=1")
	return w, w.tick(w.open("old", "team"))
}

func TestARevocationHoldsUntilTheRegistryAcceptsTheTokenAgain(t *testing.T) {
	w, old := twoTokens(t)
	kept := w.set(old).All()[0].Content
	w.refuseOld("token_revoked")
	w.want(w.failTick(old, "401"), "error:revoked")
	if _, err := kept.Document(t.Context()); err == nil {
		t.Error("a skill that was kept can still be read")
	}
	status, err := old.Status(t.Context())
	w.must(err)
	if status[0].Active || !status[0].TokenRevoked {
		t.Errorf("the status is %+v", status[0])
	}

	w.SetIntercept(feedtest.Status(503))
	w.want(w.failTick(w.open("old", "team"), "503"), "error:revoked")
	w.want(w.openOffline("old"), "error:revoked")
	w.SetIntercept(nil)
	w.want(w.tick(old), "a=1")
}

func TestATokenRevocationThatCannotBeWrittenStillHolds(t *testing.T) {
	w, old := twoTokens(t)
	w.pragma(old, "query_only = true")
	w.refuseOld("token_revoked")
	w.want(w.failTick(old, "401"), "error:revoked error:sync_failed")
}

func TestEachTokenKeepsItsOwnAnswer(t *testing.T) {
	w, old := twoTokens(t)
	successor := w.tick(w.open("new", "team"))
	w.refuseOld("token_revoked")
	w.failTick(old, "401")
	w.want(successor, "a=1")
	w.want(w.openOffline("new", "team"), "a=1")
	w.tick(successor)
	w.want(w.openOffline("old", "team"), "error:revoked")
}

func TestACallerWithoutAVerdictFollowsTheLatest(t *testing.T) {
	w, old := twoTokens(t)
	successor := w.tick(w.open("new", "team"))
	tokenless := w.openWith(Config{Subscriptions: []string{"team"}})
	w.refuseOld("token_revoked")
	w.failTick(old, "401")
	w.want(tokenless, "error:revoked")
	w.put("team", "b=1")
	w.tick(successor)
	w.want(tokenless, "a=1 b=1")
}

func TestAFailingTokenNeverSeesALaterSync(t *testing.T) {
	w, old := twoTokens(t)
	w.refuseOld("unauthorized")
	w.want(w.failTick(old, "401"), "a=1 warning:sync_failed")

	successor := w.tick(w.open("new", "team", "ops"))
	w.want(successor, "a=1")
	w.want(old, "a=1 warning:sync_failed")

	w.put("team", "b=1")
	w.put("ops", "c=1")
	w.tick(successor)
	w.want(old, "error:sync_failed")
	w.want(w.openOffline("old", "ops"), "error:sync_failed")

	w.SetIntercept(nil)
	w.want(w.tick(old), "a=1 b=1")
}

func TestTwoGoodTokensDoNotHideEachOthersSkills(t *testing.T) {
	w, old := twoTokens(t)
	w.put("team", "b=1")
	w.tick(w.open("new", "team"))
	w.want(old, "a=1 b=1")
	old.announce(t.Context())
	if len(old.wake) == 0 {
		t.Error("the token does not ask the registry to confirm what another one synced")
	}
}

func TestAnotherTokensSyncsDoNotKeepACopyFresh(t *testing.T) {
	w, old := twoTokens(t)
	w.shiftSyncTimes(old, -2*time.Hour)
	w.tick(w.open("new", "team"))
	w.want(w.openWith(Config{Client: w.client("old"), Subscriptions: []string{"team"}, MaxStale: time.Hour}), "error:stale")
}

func (w *world) shiftSyncTimes(c *Catalog, by time.Duration) {
	for _, table := range []string{"subscriptions", "token_syncs"} {
		_, err := c.db.ExecContext(w.t.Context(), `UPDATE `+table+` SET synced_at = synced_at + ?`, int64(by))
		w.must(err)
	}
}

func TestASyncTimeInTheFutureIsStale(t *testing.T) {
	w, old := twoTokens(t)
	w.shiftSyncTimes(old, 24*time.Hour)
	c := w.openWith(Config{Client: w.client("old"), Subscriptions: []string{"team"}, MaxStale: 48 * time.Hour})
	w.want(c, "error:stale")
	if message := w.set(c).Problems()[0].Message; !strings.Contains(message, "in the future") {
		t.Errorf("the problem is %q", message)
	}
	w.want(w.tick(c), "a=1")
}

func TestTheCatalogAndTheCommandsShareOneWhoami(t *testing.T) {
	w := newWorld(t)
	w.SetAgent("token", "ant", "own")
	api := w.client("token")
	c := w.openWith(Config{Client: api})
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	if caller := c.Caller(expired); caller != CallerUnknown {
		t.Errorf("before a sync the caller is %d", caller)
	}
	done := w.tickInBackground(c)
	if caller := c.Caller(t.Context()); caller != CallerAgent {
		t.Errorf("the caller is %d", caller)
	}
	w.must(<-done)
	_, err := api.Registry().WhoAmI(t.Context())
	w.must(err)
	w.wantRequests("whoami", "subscriptions/own/skills")
}

func TestTheCallerOfAFeedWithoutWhoamiIsNoAgent(t *testing.T) {
	w := newWorld(t)
	if caller := w.tick(w.open("token", "team")).Caller(t.Context()); caller != CallerOther {
		t.Errorf("the caller is %d", caller)
	}
}
