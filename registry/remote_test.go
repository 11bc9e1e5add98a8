package registry_test

import (
	"encoding/json"
	"net/http"
	"os/user"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
)

func (w *world) scopedToken(holder string) registry.Token {
	return got(w.IssueLimitedToken(w.ctx, registry.TokenRequest{Holder: holder, Scope: "publish:team"}))
}

func TestOnlyAnAdministratorAdministers(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		bob, _ := w.addBob()
		demoted := got(w.AddAdministrator(w.ctx, "demoted")).Secret
		check(t, w.SetAdministrator(w.ctx, "demoted", false))
		refused := map[string]string{
			"a human": bob, "a former administrator": demoted, "an administrator's agent": w.setup.AgentToken,
			"another workspace's administrator": got(w.Init(w.ctx, registry.Names{})).HumanToken,
			"an administrator's scoped token":   w.scopedToken("ann").Secret,
		}
		var spec struct{ Paths map[string]json.RawMessage }
		check(t, json.Unmarshal([]byte(send("GET", w.url+"/openapi.json", "", "").body), &spec))
		tested := 0
		for route := range spec.Paths {
			if !strings.Contains(route, "/admin/") {
				continue
			}
			tested++
			url := w.url + strings.Replace(route, "{workspaceId}", w.setup.WorkspaceID, 1)
			body, kind := `{"subscription":"other","sources":[],"keep":[]}`, "application/json"
			if strings.HasSuffix(route, "/publish") {
				body, kind = form("input", `{"subscription":"other"}`, "data", ""), formType
			}
			for who, token := range refused {
				same(t, route+" by "+who, send("POST", url, token, body, "Content-Type", kind).status, http.StatusForbidden)
			}
			same(t, route+" without a token", send("POST", url, "", body).status, http.StatusUnauthorized)
		}
		if tested < 30 {
			t.Errorf("only %d routes are described", tested)
		}
	})
}

func TestAScopedTokenOnlyPublishes(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		local := w.Admin
		for _, holder := range []string{"ann", "ant"} {
			w.Admin = local
			token := w.scopedToken(holder)
			w.Admin = w.connect(token.Secret)
			check(t, errOf(w.Prune(w.ctx, "team", w.publishFrom("acme/kit", folderOf("by-"+holder)))))
			same(t, "the token in the audit trail", got(local.Audit(w.ctx, registry.AuditRequest{}))[0].TokenID, token.ID)

			_, _, err := w.Publish(w.ctx, "team2", w.scanned("acme/kit", folderOf("fig")))
			wantCode(t, err, "forbidden")
			wantCode(t, w.Entitle(w.ctx, "team", registry.Everyone), "forbidden")
			scoped := w.client(w.url, token.Secret)
			wantCode(t, errOf(scoped.Feed(w.ctx, "team", -1)), "forbidden")
			wantCode(t, errOf(scoped.List(w.ctx, client.ListRequest{})), "forbidden")
			wantCode(t, errOf(scoped.Approvals(w.ctx, client.ApprovalsRequest{})), "forbidden")
			signIn := send("POST", w.url+"/signin", "", "token="+token.Secret,
				"Content-Type", "application/x-www-form-urlencoded")
			same(t, "signing in", signIn.status, http.StatusForbidden)
		}
		for _, scope := range []string{"admin", "publish:", "publish:a/b"} {
			_, err := local.IssueLimitedToken(w.ctx, registry.TokenRequest{Holder: "ann", Scope: scope})
			wantCode(t, err, "invalid_parameter")
		}
	})
}

func TestATokenExpires(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		request := registry.TokenRequest{Holder: "ant", ExpiresAt: time.Now().Add(time.Hour)}
		token := got(w.IssueLimitedToken(w.ctx, request))
		agent := w.client(w.url, token.Secret)
		check(t, errOf(agent.List(w.ctx, client.ListRequest{})))
		execSQL(t, w.cfg.DB, `UPDATE tokens SET expires_at = expires_at - 3600000 WHERE expires_at > 0`)
		wantCode(t, errOf(agent.List(w.ctx, client.ListRequest{})), "unauthorized")

		request.ExpiresAt = time.Now().Add(-time.Second)
		wantCode(t, errOf(w.IssueLimitedToken(w.ctx, request)), "invalid_parameter")
	})
}

func TestATokenDoesNotReachAWorkspaceThatItMade(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		ours := w.connect(w.setup.HumanToken)
		made := got(ours.AddWorkspace(w.ctx, registry.Names{Workspace: "second"}))
		theirs := w.create(w.client(w.url, made.AgentToken), "fig").ID
		wantCode(t, errOf(ours.History(w.ctx, theirs)), "skill_not_found")
		wantCode(t, errOf(ours.Purge(w.ctx, theirs)), "skill_not_found")
		wantCode(t, errOf(ours.IssueToken(w.ctx, made.HumanID)), "not_found")
		same(t, "its own administrator's", len(got(w.connect(made.HumanToken).History(w.ctx, theirs))), 1)
	})
}

func TestTheAuditTrailNamesTheActor(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		remote := w.connect(w.setup.HumanToken)
		check(t, w.AddSubscription(w.ctx, "direct"))
		check(t, remote.AddSubscription(w.ctx, "remote"))
		wantCode(t, remote.RevokeToken(w.ctx, "tk_none"), "not_found")
		skill := w.create(w.ant, "fig")

		trail := got(remote.Audit(w.ctx, registry.AuditRequest{Limit: 3}))
		var lines []string
		for _, e := range trail {
			lines = append(lines, e.Action+" "+e.Actor+" "+e.ActorName)
		}
		me := "db:" + got(user.Current()).Username
		same(t, "the entries, with none for what failed", lines, []string{
			"skill.create " + w.setup.AgentID + " ant",
			"subscription.add " + w.setup.HumanID + " ann",
			"subscription.add " + me + " " + me,
		})
		same(t, "the details", trail[0].Details,
			map[string]string{"skill": skill.ID, "slug": "fig", "version": "1", "owner": w.setup.HumanID})
		same(t, "a later page", got(w.Audit(w.ctx, registry.AuditRequest{Before: trail[1].Number, Limit: 1})), trail[2:])
	})
}
