package catalog

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
)

// claiming is a client whose token names its holder.
type claiming struct {
	Client
	claim string
}

func (c claiming) Account() Account {
	account := c.Client.Account()
	account.Claim = c.claim
	return account
}

func (w *world) openClaiming(token, claim string) *Catalog {
	return w.openWith(Config{Client: claiming{w.client(token), claim}})
}

func TestOwnSubscriptionNeedsNoName(t *testing.T) {
	w := newWorld(t)
	w.SetAgent("the-secret", "ant", "own")
	w.put("own", "a=1")
	c := w.open("the-secret")
	w.want(w.tick(c), "a=1")
	w.must(c.Close())
	if data, err := os.ReadFile(w.path); err != nil || bytes.Contains(data, []byte("the-secret")) {
		t.Errorf("the token is in the file, or %v", err)
	}
	w.Close()
	w.want(w.failTick(w.open("the-secret"), "no answer"), "a=1 warning:sync_failed")
}

func TestRotationKeepsSkillsAndRevocations(t *testing.T) {
	for name, whoami := range map[string]bool{"with whoami": true, "feed only": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if whoami {
				w.SetAgent("old", "ant", "")
				w.SetAgent("new", "ant", "")
			}
			w.put("team", "a=1")
			w.put("ops", "b=1")
			w.must(w.tick(w.open("old", "team", "ops")).Revoke(t.Context(), "ops"))
			w.answer("/team/skills"+map[bool]string{true: "?since_version=1"}[whoami], 500, "")
			c := w.open("new", "team", "ops")
			w.failTick(c, "500")
			if whoami {
				w.want(c, "a=1 warning:sync_failed warning:revoked")
			} else {
				w.want(c, "error:sync_failed warning:revoked")
			}
			w.SetIntercept(nil)
			w.must(w.tick(c).Restore(t.Context(), "ops"))
			w.want(c, "a=1 b=1")
		})
	}
}

func TestRotationWhileTheRegistryIsDown(t *testing.T) {
	t.Run("a token that names its agent", func(t *testing.T) {
		w := newWorld(t)
		w.SetAgent("old", "ant", "own")
		w.put("own", "a=1")
		w.tick(w.openClaiming("old", "ant"))
		w.TakeRequests()
		w.tick(w.openClaiming("old", "ant"))
		w.wantRequests("subscriptions/own/skills?since_version=1")
		for _, status := range []int{503, 404} {
			w.SetIntercept(feedtest.Status(status))
			w.want(w.failTick(w.openClaiming("new", "ant"), fmt.Sprint(status)), "a=1 warning:sync_failed")
			w.want(w.failTick(w.openClaiming("other", "bee"), fmt.Sprint(status)), "error:sync_failed")
		}
		w.SetIntercept(nil)
		w.want(w.failTick(w.openClaiming("new", "ant"), "401"), "error:sync_failed")
		w.Close()
		w.want(w.failTick(w.openClaiming("new", "ant"), "no answer"), "error:sync_failed")
	})
	t.Run("a registry without whoami", func(t *testing.T) {
		w := newWorld(t)
		w.put("team", "a=1")
		w.tick(w.open("old", "team"))
		w.answer("/skills", 403, "")
		w.want(w.failTick(w.open("wrong", "team"), "403"), "error:sync_failed")
		w.Close()
		w.want(w.failTick(w.open("new", "team"), "no answer"), "error:sync_failed")
		w.want(w.openOffline("unseen", "team"), "error:sync_failed")
		w.want(w.failTick(w.open("old", "team"), "no answer"), "a=1 warning:sync_failed")
		w.want(w.failTick(w.open("wrong", "team"), "no answer"), "error:sync_failed")
	})
	t.Run("a token that could be anyone's waits for the registry", func(t *testing.T) {
		w := newWorld(t)
		w.SetAgent("old", "ant", "")
		w.SetAgent("new", "ant", "")
		w.put("team", "a=1")
		w.tick(w.open("old", "team"))
		w.SetIntercept(feedtest.Status(503))
		c := w.open("new", "team")
		w.want(w.failTick(c, "503"), "error:sync_failed")
		w.must(c.Revoke(t.Context(), "team"))
		w.SetIntercept(nil)
		w.TakeRequests()
		w.want(w.tick(c), "warning:revoked")
		w.wantRequests("whoami", "subscriptions/team/skills?since_version=1")
	})
}

func TestATokenThatCouldBeAnyonesKeepsTheBlocksButGetsNoSpecs(t *testing.T) {
	for name, agent := range map[string]string{"with whoami": "ant", "feed only": ""} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if agent != "" {
				w.SetAgent("old", agent, "")
			}
			w.put("team", "a=1")
			w.Steer(feed.Steering{Specs: []string{"acme/kit:deploy"}, Blocks: []feed.Block{{Pattern: "bad"}}})
			w.tick(w.open("old", "team"))
			w.Close()
			for _, c := range []*Catalog{w.openOffline("new", "team"), w.failTick(w.open("new", "team"), "no answer")} {
				if len(c.Rules()) == 0 {
					t.Error("the new token lifts the block")
				}
				if specs, err := c.Specs(t.Context()); len(specs) > 0 || err != nil {
					t.Errorf("the new token gets the specs %q, %v", specs, err)
				}
			}
		})
	}
}

func TestAgentsSharingAFileShareNothing(t *testing.T) {
	for name, whoami := range map[string]bool{"with whoami": true, "feed only": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if whoami {
				w.SetAgent("a", "ant", "")
				w.SetAgent("b", "bee", "")
			}
			w.put("team", "for-ant=1")
			ant, bee := w.tick(w.open("a", "team")), w.open("b", "team")
			w.want(bee, "error:sync_failed")
			w.answer("/skills", 200, `{"active": true, "latest_version": 1, "skills": [{"id": "for-bee", "content": "1"}]}`)
			w.want(w.tick(bee), "for-bee=1")
			w.answer("since_version=1", 200, `{"active": false}`)
			w.want(w.tick(bee), "error:revoked")
			w.want(ant, "for-ant=1")
		})
	}
}

func TestAnotherRegistryGetsNothing(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	w.tick(w.open("token", "team"))
	other := worldIn(t, "", 2)
	other.path = w.path
	other.want(other.openWith(Config{Client: other.client("token"), Subscriptions: []string{"team"}, Offline: true}), "error:sync_failed")
	other.want(other.tick(other.open("token", "team")), "")
	if _, err := Open(t.Context(), Config{Path: w.path}); err == nil || !strings.Contains(err.Error(), "several registries or agents") {
		t.Errorf("opening without an account: %v", err)
	}
}

func TestWhoAmIChanges(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	w.put("ops", "b=1")
	w.must(w.tick(w.open("token", "team", "ops")).Revoke(t.Context(), "ops"))

	w.SetAgent("token", "ant", "") // the registry gains whoami
	w.wantBodies(w.tick(w.open("token", "team", "ops")), 2)
	w.want(w.open("token", "team", "ops"), "a=1 warning:revoked")

	w.answer("whoami", 500, "") // its fault hides no change of the feed
	w.put("team", "a=2")
	w.want(w.tick(w.open("token", "team")), "a=2")

	w.SetAgent("token", "bee", "") // the token passes to another agent
	w.answer("/skills", 500, "")
	w.want(w.failTick(w.open("token", "team"), "500"), "error:sync_failed")
}

func TestRotatedTokensDoNotPileUpCopies(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	var c *Catalog
	for i := range keptTokenCopies + 3 {
		c = w.tick(w.open(fmt.Sprint("token", i), "team"))
		_, err := c.db.ExecContext(t.Context(), `UPDATE subscriptions SET synced_at = synced_at - ?`, int64(tokenCopyLife))
		w.must(err)
	}
	w.wantBodies(c, keptTokenCopies)
	w.want(w.tick(w.open("token0", "team")), "a=1")
}
