package registry_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
)

func outcomes(list []registry.Published) (text string) {
	for _, p := range list {
		text += fmt.Sprintf("%s:%s ", p.Slug, p.Outcome)
	}
	return strings.TrimSpace(text)
}

func TestPublish(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		mine := w.create(w.ant, "fig")
		tree := fullSkill()
		tree["old/SKILL.md"], tree["plum/SKILL.md"] = file(document("old")), file(document("plum"))
		first, problems := w.publish("team", tree)
		same(t, "at first", []any{outcomes(first), len(problems)}, []any{"fig:added old:added plum:added", 0})
		same(t, "an agent's namesake", got(w.ant.Get(w.ctx, mine.ID)), mine)
		check(t, w.Entitle(w.ctx, "team", "ant"))
		check(t, w.Grant(w.ctx, "plum", "ann", registry.AccessWrite))
		wantCode(t, w.Include(w.ctx, "team", "fig"), "conflict")
		check(t, w.Include(w.ctx, "team", w.create(w.ant, "guest").ID))
		team := w.mirror(w.setup.AgentToken, "team")
		team.sync()
		wantFullSkill(t, team.skills[first[0].ID])

		delete(tree, "old/SKILL.md")
		tree["plum/more"] = file("more")
		second, _ := w.publish("team", tree)
		same(t, "again", outcomes(second), "fig:unchanged plum:updated")
		same(t, "pruned", outcomes(got(w.Prune(w.ctx, "team", second))), "old:pruned")
		page := team.step()
		same(t, "the delta", []any{len(page.Skills), page.Skills[0].Version, page.RemovedIDs}, []any{1, "2", []string{first[1].ID}})
		same(t, "the subscription", team.sync(), "fig guest plum")
		same(t, "the grant", got(w.ant.Get(w.ctx, first[2].ID)).Access, "write")

		back, _ := w.publish("team", folderOf("old"))
		same(t, "a pruned skill comes back", []string{back[0].ID, team.sync()}, []string{first[1].ID, "fig guest old plum"})
	})
}

func TestPublishGoesOnPastABadSkill(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		tree := folderOf("bad", "good")
		tree["bad/SKILL.md"] = file("---\nname: bad\ndescription: " + strings.Repeat("long ", 4000) + "\n---\n")
		tree["x/good/SKILL.md"] = file(document("good"))
		done, problems := w.publish("team", tree)
		if len(done) != 2 || done[0].Slug != "good" || !strings.HasPrefix(done[1].Slug, "good-") {
			t.Errorf("published %v", done)
		}
		var have []string
		for _, p := range problems {
			have = append(have, p.Path+" "+string(p.Severity))
		}
		same(t, "problems", have, []string{"bad/SKILL.md error"})
	})
}

func TestMembers(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		_, token := w.addBob()
		bee := w.client(w.url, token)
		wantCode(t, errOf(w.AddHuman(w.ctx, "bee")), "conflict")
		wantCode(t, errOf(w.AddHuman(w.ctx, "two\nlines")), "invalid_parameter")
		wantCode(t, errOf(w.AddAgent(w.ctx, "x", "nobody", registry.ReadOnly)), "not_found")
		wantCode(t, errOf(w.AddAgent(w.ctx, "x", "ann", "root")), "invalid_parameter")
		wantCode(t, w.AddSubscription(w.ctx, w.setup.AgentID), "invalid_parameter")
		wantCode(t, w.AddSubscription(w.ctx, "a/b"), "invalid_parameter")

		w.create(bee, "fig")
		w.requestDelete("fig")
		check(t, w.Grant(w.ctx, w.create(bee, "lent").ID, "ann", registry.AccessRead))
		wantCode(t, w.RemoveHuman(w.ctx, "ann", ""), "conflict")
		check(t, w.RemoveHuman(w.ctx, "ann", "bob"))
		same(t, "the heir's skills", w.names(w.ant, client.ListRequest{View: "owned"}), "fig fig lent")
		wantCode(t, errOf(w.ann.Approvals(w.ctx, client.ApprovalsRequest{})), "token_revoked")
		same(t, "grants left", len(got(w.Skills(w.ctx, ""))[2].Grants), 0)

		check(t, w.RemoveAgent(w.ctx, "ant"))
		wantCode(t, errOf(w.ant.List(w.ctx, client.ListRequest{})), "token_revoked")
		same(t, "what is left", []int{len(got(w.Humans(w.ctx))), len(got(w.Agents(w.ctx))), len(got(w.Tokens(w.ctx)))}, []int{1, 1, 2})
	})
}

func TestWorkspaces(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		wantCode(t, errOf(w.Init(w.ctx, registry.Names{Workspace: "main"})), "conflict")
		second := got(w.Init(w.ctx, registry.Names{}))
		wantCode(t, errOf(w.Registry.Admin(w.ctx, "")), "not_found")
		other := w.client(w.url, second.AgentToken)
		wantCode(t, w.RemoveSkill(w.ctx, w.create(other, "theirs").ID), "skill_not_found")
		wantCode(t, w.SetAgent(w.ctx, "ant", second.HumanID, ""), "not_found")

		w.requestDelete("fig")
		w.publish("team", folderOf("a"))
		check(t, w.Entitle(w.ctx, "team", "ant"))
		check(t, w.RemoveWorkspace(w.ctx))
		wantCode(t, errOf(w.ant.List(w.ctx, client.ListRequest{})), "token_revoked")
		same(t, "the only workspace", got(w.Registry.Admin(w.ctx, "")).ID, second.WorkspaceID)
		same(t, "its skills", w.names(other, client.ListRequest{}), "theirs")
	})
}

func TestAuditAndSecrets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, registry.Config{DB: sqliteDB(t)})
	skill := w.create(w.ant, "fig")
	wantCode(t, errOf(w.ant.Update(w.ctx, client.UpdateRequest{SkillID: skill.ID, Name: new("\a")})), "invalid_parameter")
	mistake := w.RevokeToken(w.ctx, w.setup.AgentToken)
	wantCode(t, mistake, "not_found")

	lines := strings.Split(strings.TrimSpace(w.log.String()), "\n")
	_, last, _ := strings.Cut(lines[len(lines)-1], "msg=")
	same(t, "the last line, with none for what failed", last, fmt.Sprintf("audit action=skill.create skill=%s slug=fig version=1 workspace=%s actor=%s owner=%s",
		skill.ID, w.setup.WorkspaceID, w.setup.AgentID, w.setup.HumanID))
	stored := string(got(os.ReadFile(w.cfg.DB))) + string(got(os.ReadFile(w.cfg.DB+"-wal")))
	for _, token := range []string{w.setup.AgentToken, w.setup.HumanToken} {
		if secret := token[strings.LastIndex(token, "_"):]; strings.Contains(stored+w.log.String()+mistake.Error(), secret) {
			t.Error("a token is stored, logged or shown")
		}
	}
}

func TestOpen(t *testing.T) {
	t.Parallel()
	for name, newDB := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := registry.Config{DB: newDB(t)}
			var replicas sync.WaitGroup
			for range 4 {
				replicas.Go(func() {
					if r, err := registry.Open(t.Context(), cfg); err != nil {
						t.Errorf("one of several first starts: %v", err)
					} else {
						r.Close()
					}
				})
			}
			replicas.Wait()
			execSQL(t, cfg.DB, map[string]string{
				"sqlite":   "PRAGMA user_version = 99",
				"postgres": "INSERT INTO registry_migrations (version_id, is_applied) VALUES (99, true)",
			}[name])
			if _, err := registry.Open(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "upgrade skilldriver") {
				t.Errorf("a newer format: %v", err)
			}
		})
	}
	for _, db := range []string{"", "mysql://me:hunter2@db/x", "postgres://me:hunter2%zz@db/x", "host=db password=hunter2", sqliteDB(t)} {
		if _, err := registry.Open(t.Context(), registry.Config{DB: db, MustExist: true}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", db, err)
		}
	}
}
