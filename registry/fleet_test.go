package registry_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

func TestSteeringIsSentWhenItChanges(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		_, otherReplica := w.replica()
		ant := w.client(otherReplica, w.setup.AgentToken)
		stamp := feed.NoSteering
		poll := func() string {
			told := got(ant.FeedSteered(w.ctx, w.setup.AgentID, 0, stamp)).Steering
			if told == nil {
				return "unchanged"
			}
			stamp = told.Stamp
			return fmt.Sprint(told.Specs, told.Blocks)
		}
		same(t, "at first", poll(), "[] []")
		same(t, "again", poll(), "unchanged")
		check(t, w.SetAgentSkills(w.ctx, "ant", []string{" acme/kit:deploy", "acme/kit:deploy"}))
		same(t, "with a spec", poll(), "[acme/kit:deploy] []")
		check(t, w.Block(w.ctx, "bad", "It\nlies."))
		same(t, "with a block", poll(), "[acme/kit:deploy] [{bad It lies.}]")

		_, bee := w.addBob()
		abroad := got(w.Init(w.ctx, registry.Names{Workspace: "abroad"}))
		w.create(w.ant, "unrelated")
		same(t, "after other changes", poll(), "unchanged")
		for token, want := range map[string]string{bee: "[] [{bad It lies.}]", abroad.AgentToken: "[] []"} {
			other := w.client(otherReplica, token)
			told := got(other.FeedSteered(w.ctx, got(other.WhoAmI(w.ctx)).Subscription, 0, stamp)).Steering
			same(t, "another agent's", fmt.Sprint(told.Specs, told.Blocks), want)
		}

		wantCode(t, w.Unblock(w.ctx, "bda"), skills.CodeNotFound)
		wantCode(t, w.Block(w.ctx, "a[", ""), skills.CodeInvalidParameter)
		check(t, w.Unblock(w.ctx, "bad"))
		check(t, w.SetAgentSkills(w.ctx, "ant", nil))
		same(t, "at last", poll(), "[] []")
	})
}

func TestAnAgentsSkillsNameNothingLocal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, registry.Config{DB: sqliteDB(t)})
	for _, spec := range []string{
		"deploy", "kit:deploy", "*", "/srv/kit:deploy", "./kit:deploy", "../kit:*", "~/kit:deploy",
		"file:///srv/kit:deploy", "FILE://localhost/srv/kit:*", "https://me:secret@example.com/a/b:c", "acme/kit:../x",
	} {
		err := w.SetAgentSkills(w.ctx, "ant", []string{"acme/kit:ok", spec})
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", spec, err)
		}
	}
	same(t, "the list", got(w.AgentSkills(w.ctx, "ant")), []string{})
}

// usage gives each skill as "name loads holder@revision…".
func (w *world) usage(q registry.UsageQuery) string {
	var lines []string
	for _, skill := range got(w.Usage(w.ctx, q)).Skills {
		line := fmt.Sprint(skill.Name, " ", skill.Loads)
		for _, holder := range skill.Holders {
			line += " " + holder.Name + "@" + holder.Revision
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func (w *world) holdings(c *client.Client, subscription string) *feed.Holdings {
	version := got(c.Feed(w.ctx, subscription, -1)).LatestVersion
	return &feed.Holdings{Subscriptions: []feed.Position{{ID: subscription, Version: version}}}
}

func TestUsageTellsWhoHasWhichRevision(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		bee := w.client(w.url, got(w.AddAgent(w.ctx, "bee", "ann", registry.ReadOnly)).Secret)
		beeID := got(bee.WhoAmI(w.ctx)).AgentID
		deploy := w.create(w.ant, "deploy")
		check(t, bee.ReportUsage(w.ctx, feed.Usage{Run: "b", Sequence: 1, Holdings: w.holdings(bee, beeID)}))
		w.setText(deploy.ID, document("deploy")+"Changed.")
		w.create(w.ant, "idle")
		check(t, w.SetAgentSkills(w.ctx, "ant", []string{"acme/kit:*"}))

		report := feed.Usage{Run: "a", Sequence: 1, Holdings: w.holdings(w.ant, w.setup.AgentID), Loads: []feed.Load{
			{ID: deploy.ID, Count: 3}, {Spec: "acme/kit:*", Name: "audit", Count: 1},
			{ID: "sk_unknown", Count: 1}, {Spec: "own/kit:*", Name: "private", Count: 1},
		}}
		report.Holdings.Named = []feed.NamedSkill{
			{Spec: "acme/kit:*", Name: "audit", Revision: "c0ffee"}, {Spec: "own/kit:*", Name: "private"},
		}
		for range 2 {
			check(t, w.ant.ReportUsage(w.ctx, report))
		}
		same(t, "all", w.usage(registry.UsageQuery{}), "deploy 3 ant@2 bee@1; audit 1 ant@c0ffee; idle 0 ant@1")
		same(t, "one agent's", w.usage(registry.UsageQuery{Agent: "bee"}), "deploy 0 bee@1")

		report.Sequence, report.Holdings = 2, nil
		check(t, w.ant.ReportUsage(w.ctx, report))
		check(t, w.RemoveAgent(w.ctx, "ant"))
		same(t, "without the agent", w.usage(registry.UsageQuery{}), "deploy 6 bee@1; audit 2; idle 0")
		same(t, "one skill's", w.usage(registry.UsageQuery{Skill: "deploy"}), "deploy 6 bee@1")
	})
}

func TestAPollCountsAsSeen(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		lastSeen := func() time.Time { return got(w.Usage(w.ctx, registry.UsageQuery{})).Agents[0].LastSeenAt }
		same(t, "never seen", lastSeen().IsZero(), true)
		replica, url := w.replica()
		got(w.client(url, w.setup.AgentToken).Feed(w.ctx, w.setup.AgentID, 0))
		check(t, replica.Close())
		same(t, "never seen", lastSeen().IsZero(), false)
	})
}

func TestMetricsAreForAdministratorsAndNameNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		bob, _ := w.addBob()
		w.create(w.ant, "confidential")
		got(w.ant.Feed(w.ctx, "confidential", 0))
		send(http.MethodGet, w.url+"/confidential", "", "")
		for token, want := range map[string]int{"": 401, bob: 403, w.setup.AgentToken: 403} {
			same(t, "the status", send(http.MethodGet, w.url+"/metrics", token, "").status, want)
		}
		text := send(http.MethodGet, w.url+"/metrics", w.setup.HumanToken, "").body
		for want, isThere := range map[string]bool{
			"skilldriver_registry_agents 2\n": true, "confidential": false, w.setup.AgentID: false,
			`_count{code="200",route="GET /api/v1/subscriptions/{subscriptionId}/skills"} 1`: true,
		} {
			same(t, want, strings.Contains(text, want), isThere)
		}
	})
}
