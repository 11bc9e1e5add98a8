package catalog

import (
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestOnlyHeldSubscriptionsAreVisible(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	w.put("ops", "b=1")
	w.tick(w.open("token", "team", "ops"))
	w.want(w.open("token", "ops", " ops"), "b=1")
	w.want(w.open("token"), "warning:sync_failed")
}

func TestLocalRevocationActsAtOnceOnEveryPath(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	server, operator := w.tick(w.open("token", "team")), w.open("token")
	manager := skills.NewManager(server)
	_, unknown := manager.View(ctx, skills.Filter{}).Get("a")
	w.put("team", "a=quince")
	kept := w.set(w.tick(server)).All()[0].Content

	w.must(operator.Revoke(ctx, "team"))
	view := manager.View(ctx, skills.Filter{})
	_, matches := view.Search(ctx, "quince", 1)
	if _, hidden := view.Get("a"); view.Len() != 0 || matches != 0 || hidden.Error() != unknown.Error() {
		t.Errorf("%d listed, %d found, and %q against %q", view.Len(), matches, hidden, unknown)
	}
	_, documentErr := kept.Document(ctx)
	_, filesErr := kept.Files(ctx)
	_, openErr := kept.Open(ctx, skills.MainFile)
	for _, err := range []error{documentErr, filesErr, openErr} {
		if skills.CodeOf(err) != skills.CodeSkillNotFound || kept.SearchText(ctx) != "" {
			t.Errorf("reading a kept skill: %v", err)
		}
	}

	w.put("team", "b=1")
	w.want(w.tick(server), "warning:revoked")
	w.must(operator.Restore(ctx, "team"))
	w.want(server, "a=quince b=1")
	if err := operator.Revoke(ctx, "taem"); skills.CodeOf(err) != skills.CodeNotFound || !strings.Contains(err.Error(), `["team"]`) {
		t.Errorf("revoking a mistyped id: %v", err)
	}
}

func TestRevocationDuringAFullFetch(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1", "b=1", "c=1", "d=1")
	c := w.tick(w.open("token", "team"))
	w.Rewind("team", 3)
	arrived, release := w.hold("since_version=2")
	done := w.tickInBackground(w.open("token", "team"))
	<-arrived
	w.want(c, "a=1 b=1 c=1 d=1")
	w.must(c.Revoke(t.Context(), "team"))
	release()
	w.must(<-done)
	w.want(c, "warning:revoked")
}

func TestRegistrysRevocationDeletesTheSkills(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	c, other := w.tick(w.open("token", "team")), w.open("token", "team")
	w.want(other, "a=1")
	w.put("team", "b=1", "c=1", "d=1")
	w.answer("since_version=3", 200, `{"active": false}`) // on the second page
	w.tick(c)
	w.must(c.Restore(t.Context(), "team"))
	w.want(other, "error:revoked")
	w.wantBodies(c, 0)
	w.SetIntercept(nil)
	w.want(w.tick(c), "a=1 b=1 c=1 d=1")
}

func TestRevocationThatCannotBeWrittenStillHolds(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	c := w.tick(w.open("token", "team"))
	w.pragma(c, "query_only = true")
	w.SetActive("team", false)
	w.want(w.failTick(c, "readonly"), "error:revoked error:sync_failed")
	w.pragma(c, "query_only = false")
	w.SetActive("team", true)
	w.want(w.tick(c), "a=1")
}

func TestSkillHeldTwice(t *testing.T) {
	w := newWorld(t)
	newer := feedtest.Skill("n", "ops")
	newer.UpdatedAt = time.Now()
	w.put("team", "a=team", "n=team", "z=team")
	w.put("ops", "a=ops", "m=ops")
	w.Put("ops", newer)
	c := w.tick(w.open("token", "team", "ops"))
	w.want(c, "a=team a=ops m=ops n=ops n=ops z=team")
	kept := w.set(c).All()[0]
	w.must(c.Revoke(t.Context(), "team"))
	w.want(c, "a=ops m=ops n=ops warning:revoked")
	if text := w.file(kept, skills.MainFile); !strings.HasSuffix(text, "\nops") {
		t.Errorf("a kept skill reads %q", text)
	}
}

func TestMaxStale(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	bounded := func(age time.Duration) *Catalog {
		return w.openWith(Config{Client: w.client("token"), Subscriptions: []string{"team"}, MaxStale: age})
	}
	c := bounded(time.Nanosecond)
	w.want(w.tick(c), "a=1")
	w.want(bounded(time.Nanosecond), "error:stale")
	w.Close()
	w.want(w.failTick(c, "no answer"), "error:stale")
	w.want(bounded(time.Hour), "a=1 warning:sync_failed")
}

func TestOfflineMakesNoRequest(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	w.tick(w.open("token", "team"))
	w.TakeRequests()
	c := w.openWith(Config{Client: w.client("token"), Subscriptions: []string{"team"}, Offline: true})
	w.must(c.Prepare(t.Context()))
	w.want(w.failTick(c, "offline"), "a=1")
	w.must(c.Revoke(t.Context(), "team"))
	w.wantRequests()
}
