package registry_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
)

func TestEntitlement(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		_, bee := w.addBob()
		w.publish("team", folderOf("a", "b"))
		team := w.mirror(w.setup.AgentToken, "team")
		answer := func(token, subscription string) string {
			return send("GET", w.url+feed.SkillsPath(subscription), token, "").body
		}
		const revoked = `{"active":false,"latest_version":0,"has_more":false,"removed_ids":[],"skills":[]}` + "\n"
		same(t, "not entitled", answer(w.setup.AgentToken, "team"), revoked)
		same(t, "no such subscription", answer(w.setup.AgentToken, "none"), revoked)
		same(t, "another agent's own", answer(bee, w.setup.AgentID), revoked)

		for _, subject := range []string{"ant", "ann", registry.Everyone} {
			check(t, w.Entitle(w.ctx, "team", subject))
			same(t, "through "+subject, team.sync(), "a b")
			same(t, "the agent's own feed, which would outlast a revocation", w.mirror(w.setup.AgentToken, "").sync(), "")
			check(t, w.Withdraw(w.ctx, "team", subject))
			same(t, "withdrawn from "+subject, team.sync(), "revoked")
		}
		wantCode(t, w.Withdraw(w.ctx, "team", "ant"), "not_found")

		check(t, w.Entitle(w.ctx, "team", "ann"))
		check(t, w.SetAgent(w.ctx, "ant", "bob", ""))
		same(t, "under an owner who is not entitled", team.sync(), "revoked")

		check(t, w.RemoveSubscription(w.ctx, "team"))
		w.publish("team", folderOf("b", "c"))
		same(t, "a new subscription of the same name", team.sync(), "revoked")
		check(t, w.Entitle(w.ctx, "team", "bob"))
		same(t, "carrying on from the old version", team.sync(), "b c")

		team.since = "?since_version=99999"
		if page := team.step(); page.LatestVersion >= 99999 || page.LatestVersion == 0 {
			t.Errorf("a subscriber from the future is told %d", page.LatestVersion)
		}
	})
}

func TestFeedNeverNamesAHiddenSkill(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		_, bee := w.addBob()
		own := w.mirror(bee, "")
		own.sync()
		check(t, w.RemoveSkill(w.ctx, w.create(w.ant, "private").ID))
		page := own.step()
		same(t, "skills and removals", len(page.Skills)+len(page.RemovedIDs), 0)
	})
}

func TestFeedPages(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		tree := folderOf("big0", "big1", "big2")
		for i, size := range []int{3 << 20, 5 << 20, 1} {
			tree[fmt.Sprintf("big%d/data", i)] = file(strings.Repeat("x", size))
		}
		w.publish("large", tree)
		check(t, w.Entitle(w.ctx, "large", "ant"))
		large := w.mirror(w.setup.AgentToken, "large")
		same(t, "paged by size", []any{large.sync(), large.pages}, []any{"big0 big1 big2", 3})

		done, _, err := w.Publish(w.ctx, "many", synthetic(1001, 10))
		check(t, err)
		check(t, w.Entitle(w.ctx, "many", "ant"))
		many := w.mirror(w.setup.AgentToken, "many")
		if page := many.step(); !page.HasMore || len(page.Skills) != 1000 {
			t.Fatalf("the first page has %d skills", len(page.Skills))
		}
		check(t, w.RemoveSkill(w.ctx, done[0].ID))
		many.sync()
		_, kept := many.skills[done[0].ID]
		same(t, "after a removal between two pages", []any{len(many.skills), kept}, []any{1000, false})
	})
}

// Whatever happens between two syncs, a feed ends with what a plain model of the rules gives.
func TestFeedAndListFollowAModel(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		rapid.Check(t, func(rt *rapid.T) { runModel(rt, w) })
	})
}

type modelSkill struct {
	id, owner          string
	shared, subscribed bool
	grants             map[string]bool
}

func runModel(rt *rapid.T, w *world) {
	setup := got(w.Init(w.ctx, registry.Names{Human: "ann"}))
	admin, agent := got(w.Registry.Admin(w.ctx, setup.WorkspaceID)), w.client(w.url, setup.AgentToken)
	got(admin.AddHuman(w.ctx, "bob"))
	got(0, admin.AddSubscription(w.ctx, "team"))
	got(0, admin.Entitle(w.ctx, "team", "agent"))
	own, team := w.mirror(setup.AgentToken, ""), w.mirror(setup.AgentToken, "team")
	owner, model := "ann", map[string]*modelSkill{}
	where := func(keep func(*modelSkill) bool) string {
		return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(name string) bool { return !keep(model[name]) }), " ")
	}
	compare := func() {
		visible := where(func(s *modelSkill) bool { return s.owner == owner || s.shared || s.grants[owner] })
		have := []string{own.sync(), w.names(agent, client.ListRequest{}), team.sync()}
		if want := []string{visible, visible, where(func(s *modelSkill) bool { return s.subscribed })}; !slices.Equal(have, want) {
			rt.Fatalf("own feed, list and subscription: %q, want %q", have, want)
		}
	}
	for range rapid.IntRange(4, 14).Draw(rt, "steps") {
		name := rapid.SampledFrom([]string{"a", "b"}).Draw(rt, "skill")
		human, on := rapid.SampledFrom([]string{"ann", "bob"}).Draw(rt, "human"), rapid.Bool().Draw(rt, "on")
		s := model[name]
		var err error
		switch action := rapid.SampledFrom([]string{"sync", "sync", "move", "move", "give", "share", "grant", "subscribe", "remove"}).Draw(rt, "action"); {
		case s == nil:
			model[name] = &modelSkill{id: w.create(agent, name).ID, owner: owner, grants: map[string]bool{}}
		case action == "sync":
			compare()
		case action == "move":
			owner, err = human, admin.SetAgent(w.ctx, "agent", human, "")
		case action == "give":
			s.owner, err = human, admin.SetSkill(w.ctx, s.id, human, "")
		case action == "share":
			s.shared, err = on, admin.SetSkill(w.ctx, s.id, "", map[bool]registry.Visibility{true: "workspace", false: "private"}[on])
		case action == "grant":
			s.grants[human], err = on, admin.Grant(w.ctx, s.id, human, map[bool]registry.Access{true: "read"}[on])
		case action == "subscribe" && on:
			s.subscribed, err = true, admin.Include(w.ctx, "team", s.id)
		case action == "subscribe":
			s.subscribed, err = false, admin.Exclude(w.ctx, "team", s.id)
		default:
			delete(model, name)
			err = admin.RemoveSkill(w.ctx, s.id)
		}
		if err != nil {
			rt.Fatal(err)
		}
	}
	compare()
}

func TestRemovalJustBeforeANewOwnerStillArrives(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.addBob()
		id, own := w.create(w.ant, "fig").ID, w.mirror(w.setup.AgentToken, "")
		same(t, "at first", own.sync(), "fig")
		check(t, w.RemoveSkill(w.ctx, id))
		check(t, w.SetAgent(w.ctx, "ant", "bob", ""))
		same(t, "then", own.sync(), "")
	})
}

// Each skill is written once, so a change that a subscriber skips is never made good by a later one.
func TestConcurrentWritersNeverHideAChange(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		_, other := w.replica()
		urls := []string{w.url, other}
		const writers, each = 8, 25
		var writing sync.WaitGroup
		for i := range writers {
			agent := w.client(urls[i%2], w.setup.AgentToken)
			writing.Go(func() {
				for j := range each {
					// Large skills take longer between getting a version and committing.
					r := client.CreateRequest{Name: fmt.Sprint(i, "-", j), Description: "d", Content: strings.Repeat("x", 1+i%2*20_000)}
					if _, err := agent.Create(w.ctx, r); err != nil {
						t.Error(err)
					}
				}
			})
		}
		done := make(chan struct{})
		go func() { writing.Wait(); close(done) }()
		own := w.mirror(w.setup.AgentToken, "")
		for finished, last := false, int64(0); !finished; {
			select {
			case <-done:
				finished = true
			default:
			}
			own.url = urls[own.pages%2]
			page := own.step()
			if page.LatestVersion < last {
				t.Fatalf("the version went from %d back to %d", last, page.LatestVersion)
			}
			last = page.LatestVersion
		}
		own.sync()
		same(t, "skills", len(own.skills), writers*each)
	})
}

func TestARestoredBackupIsNoticedAfterItsVersionHasGrownBack(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.create(w.ant, "kept")
		own := w.mirror(w.setup.AgentToken, "")
		backup := own.step()
		lost := w.create(w.ant, "lost")
		seen := own.step()
		same(t, "the stamp of an unbroken history", seen.SinceStamp, backup.LatestStamp)
		same(t, "before the restore", w.names(w.ant, client.ListRequest{}), "kept lost")

		for _, statement := range []string{
			fmt.Sprintf(`DELETE FROM skills WHERE id = '%s'`, lost.ID),
			fmt.Sprintf(`DELETE FROM changes WHERE version > %d`, backup.LatestVersion),
			fmt.Sprintf(`DELETE FROM commits WHERE version > %d`, backup.LatestVersion),
			fmt.Sprintf(`UPDATE workspaces SET version = %d, stamp = '%s'`, backup.LatestVersion, backup.LatestStamp),
		} {
			execSQL(t, w.cfg.DB, statement)
		}
		w.create(w.ant, "new")
		after := own.step()
		same(t, "the version", after.LatestVersion, seen.LatestVersion)
		if after.SinceStamp == "" || after.SinceStamp == seen.LatestStamp {
			t.Errorf("the stamp is %q, and was %q", after.SinceStamp, seen.LatestStamp)
		}
		same(t, "after the restore", w.names(w.ant, client.ListRequest{}), "kept new")
	})
}
