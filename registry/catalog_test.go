package registry_test

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/registrytoken"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// openCatalog opens the world's one catalog file, as a new process would.
func (w *world) openCatalog(token string, cfg catalog.Config) *catalog.Catalog {
	w.t.Helper()
	cfg.Path = filepath.Join(w.workDir, "catalog.db")
	cfg.Client = got(catalog.NewHTTPClient(catalog.HTTPConfig{URL: w.url, Token: token}))
	c, err := catalog.Open(w.ctx, cfg)
	check(w.t, err)
	w.t.Cleanup(func() { check(w.t, c.Close()) })
	return c
}

func (w *world) syncedCatalog(token string, subscriptions ...string) *catalog.Catalog {
	w.t.Helper()
	c := w.openCatalog(token, catalog.Config{Subscriptions: subscriptions})
	check(w.t, c.Tick(w.ctx))
	return c
}

func (w *world) offlineCatalog(token string, subscriptions ...string) *catalog.Catalog {
	return w.openCatalog(token, catalog.Config{Subscriptions: subscriptions, Offline: true})
}

// served gives the names of the skills, and then each different problem as "severity:code".
func (w *world) served(c *catalog.Catalog) string {
	view := skills.NewManager(c).View(w.ctx, skills.Filter{})
	var words []string
	for skill := range view.All() {
		words = append(words, skill.Name)
	}
	problems := map[string]bool{}
	for _, p := range view.Problems() {
		problems[fmt.Sprintf("%s:%s", p.Severity, p.Code)] = true
	}
	return strings.Join(append(words, slices.Sorted(maps.Keys(problems))...), " ")
}

// winner returns the body of the skill that a name means.
func (w *world) winner(c *catalog.Catalog, name string) string {
	w.t.Helper()
	skill, err := skills.NewManager(c).View(w.ctx, skills.Filter{}).Get(name)
	check(w.t, err)
	return strings.TrimSpace(got(skill.Content.Document(w.ctx)).Body)
}

func withBody(name, body string) *fstest.MapFile {
	return file("---\nname: " + name + "\ndescription: About " + name + "\n---\n\n" + body + "\n")
}

func (w *world) publishForAll(subscription string, tree fstest.MapFS) []registry.Published {
	w.t.Helper()
	done, _ := w.publish(subscription, tree)
	check(w.t, w.Entitle(w.ctx, subscription, registry.Everyone))
	return done
}

// Ids are random, so one name could get the right winner by chance. Twenty do not.
func manyNames() (names []string) {
	for i := range 20 {
		names = append(names, fmt.Sprint("policy-", i))
	}
	return names
}

func TestAPublishedSkillBeatsAnAgentsDraft(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		team, ops := fstest.MapFS{}, fstest.MapFS{}
		var drafts []string
		for _, name := range manyNames() {
			drafts = append(drafts, w.create(w.ant, name).ID)
			team[name+"/SKILL.md"], ops[name+"/SKILL.md"] = withBody(name, "team"), withBody(name, "ops")
		}
		w.publishForAll("team", team)
		w.publishForAll("ops", ops)
		wantWinners := func(want string, subscriptions ...string) {
			t.Helper()
			c := w.syncedCatalog(w.setup.AgentToken, subscriptions...)
			for _, name := range manyNames() {
				same(t, name, w.winner(c, name), want)
			}
		}
		wantWinners("team", "team", "ops")
		wantWinners("ops", "ops", "team")

		for _, id := range drafts {
			check(t, w.Include(w.ctx, "team", id))
		}
		wantWinners("team", "team")
	})
}

func TestNamesakesKeepThePublishersOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		tree := fstest.MapFS{}
		for _, name := range manyNames() {
			tree[".agents/skills/"+name+"/SKILL.md"] = withBody(name, "first")
			tree["docs/ja/"+name+"/SKILL.md"] = withBody(name, "second")
			tree["docs/ja/old/"+name+"/SKILL.md"] = withBody(name, "third")
		}
		w.publishForAll("team", tree)
		c := w.syncedCatalog(w.setup.AgentToken, "team")
		var bodies []string
		for _, skill := range got(c.Skills(w.ctx)).All() {
			bodies = append(bodies, strings.TrimSpace(got(skill.Content.Document(w.ctx)).Body))
		}
		same(t, "the order", bodies, slices.Repeat([]string{"first", "second", "third"}, len(manyNames())))
		same(t, "the winner", w.winner(c, "policy-0"), "first")

		subscriber := w.mirror(w.setup.AgentToken, "team")
		subscriber.sync()
		tree[".agents/skills/a-new-one/SKILL.md"] = withBody("a-new-one", "new")
		w.publish("team", tree)
		same(t, "skills sent after one was added in front", len(subscriber.step().Skills), 1)
	})
}

func TestASkillInTwoSubscriptionsReachesBothTenants(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		shared := w.publishForAll("north", folderOf("shared"))[0].ID
		w.publishForAll("south", folderOf("local"))
		check(t, w.Include(w.ctx, "south", shared))
		manager := skills.NewManager(w.syncedCatalog(w.setup.AgentToken, "north", "south"))
		same(t, "skills without a filter", manager.View(w.ctx, skills.Filter{}).Len(), 2)
		for _, tenant := range []string{"north", "south"} {
			filter := skills.Filter{Visible: func(s *skills.Skill) bool { return s.Subscription == tenant }}
			skill, err := manager.View(w.ctx, filter).Get("shared")
			check(t, err)
			same(t, "the subscription", skill.Subscription, tenant)
		}
	})
}

func (w *world) revoke(token string) {
	w.t.Helper()
	for _, stored := range got(w.Tokens(w.ctx)) {
		if stored.HolderID() == registrytoken.Holder(token) { // the oldest
			check(w.t, w.RevokeToken(w.ctx, stored.ID))
			return
		}
	}
}

func TestARevokedTokenIsServedNothing(t *testing.T) {
	for name, end := range map[string]func(*world){
		"token revoke":     func(w *world) { w.revoke(w.setup.AgentToken) },
		"agent remove":     func(w *world) { check(w.t, w.RemoveAgent(w.ctx, "ant")) },
		"workspace remove": func(w *world) { check(w.t, w.RemoveWorkspace(w.ctx)) },
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				token := w.setup.AgentToken
				w.publishForAll("team", folderOf("refund"))
				w.create(w.ant, "draft")
				running, other := w.syncedCatalog(token, "team"), w.syncedCatalog(token, "team")
				same(t, "before", w.served(running), "draft refund")

				end(w)
				wantCode(t, errOf(w.ant.List(w.ctx, client.ListRequest{})), skills.CodeTokenRevoked)
				wantCode(t, running.Tick(w.ctx), skills.CodeSyncFailed)
				same(t, "the process that asked", w.served(running), "error:revoked")
				same(t, "another process", w.served(other), "error:revoked")
				same(t, "an offline start", w.served(w.offlineCatalog(token, "team")), "error:revoked")
				same(t, "the caller", running.Caller(w.ctx), catalog.CallerOther)
			})
		})
	}
}

func TestARevokedTokenDoesNotRideOnItsSuccessor(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		old := w.setup.AgentToken
		w.publishForAll("team", folderOf("before"))
		w.syncedCatalog(old, "team")
		successor := got(w.IssueToken(w.ctx, "ant")).Secret
		w.revoke(old)
		w.publish("team", folderOf("after"))
		w.syncedCatalog(successor, "team")

		same(t, "offline, never told", w.served(w.offlineCatalog(old, "team")), "error:sync_failed")
		online := w.openCatalog(old, catalog.Config{Subscriptions: []string{"team"}})
		check(t, online.Prepare(w.ctx))
		same(t, "online", w.served(online), "error:revoked")
		same(t, "the successor", w.served(w.offlineCatalog(successor, "team")), "after before")
	})
}

func TestOnlyATokenThatWasIssuedCountsAsRevoked(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		human, _ := w.addBob()
		check(t, w.RemoveHuman(w.ctx, "bob", "ann"))
		for token, want := range map[string]skills.Code{
			human: skills.CodeTokenRevoked,
			registrytoken.New(w.setup.AgentID, "WRONG"):   skills.CodeUnauthorized,
			registrytoken.New("ag_elsewhere", "SECRET"):   skills.CodeUnauthorized,
			registrytoken.New("ag_not\xfftext", "SECRET"): skills.CodeUnauthorized,
		} {
			answer := send(http.MethodGet, w.url+feed.WhoAmIPath, token, "")
			same(t, "the status", answer.status, http.StatusUnauthorized)
			same(t, token, skills.Code(answer.code()), want)
		}
	})
}
