package registry_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/registrytoken"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

const formType = "multipart/form-data; boundary=b"

// form takes pairs of a field's name and its value.
func form(fields ...string) (body string) {
	for pair := range slices.Chunk(fields, 2) {
		body += "--b\r\nContent-Disposition: form-data; name=\"" + pair[0] + "\"\r\n\r\n" + pair[1] + "\r\n"
	}
	return body + "--b--\r\n"
}

func TestEveryRouteAgainstEveryCaller(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		bob, bee := w.addBob()
		reader := got(w.AddAgent(w.ctx, "reader", "ann", registry.ReadOnly))
		revoked := got(w.IssueToken(w.ctx, "ant"))
		check(t, w.RevokeToken(w.ctx, revoked.ID))
		abroad := got(w.Init(w.ctx, registry.Names{Human: "ann", Agent: "ant"}))
		w.publish("team", folderOf("shipped"))
		check(t, w.Entitle(w.ctx, "team", "ant"))

		// Each caller uses its own route if it is an agent, and else ant's.
		type caller struct{ name, token, workspace, agent string }
		ws, ant := w.setup.WorkspaceID, w.setup.AgentID
		callers := []caller{
			{"the agent", w.setup.AgentToken, ws, ant},
			{"a read-only agent of the same owner", reader.Secret, ws, reader.AgentID},
			{"another owner's agent", bee, ws, registrytoken.Holder(bee)},
			{"an agent of another workspace", abroad.AgentToken, abroad.WorkspaceID, abroad.AgentID},
			{"an agent on another's route", bee, ws, ant},
			{"an agent on another workspace's route", abroad.AgentToken, ws, ant},
			{"an agent with its own id in another workspace", abroad.AgentToken, ws, abroad.AgentID},
			{"the owner", w.setup.HumanToken, ws, ant},
			{"another human", bob, ws, ant},
			{"a human of another workspace", abroad.HumanToken, abroad.WorkspaceID, ant},
			{"a human on another workspace's route", abroad.HumanToken, ws, ant},
			{"a revoked token", revoked.Secret, ws, ant},
			{"a token with the right holder and the wrong secret", registrytoken.New(ant, "WRONG"), ws, ant},
			{"no token", "", ws, ant},
		}
		const commands, approvals = "/api/v1/workspaces/{workspaceId}/agents/{agentId}/runtime/skills", "/api/v1/workspaces/{workspaceId}/approvals"
		routes := []struct{ route, body, want string }{
			{"GET " + commands, "", "200 200 200 200 403 403 403 403 403 403 403 401 401 401"},
			{"POST " + commands + "/get", `{"skillId":"{skill}"}`, "200 200 404 404 403 403 403 403 403 403 403 401 401 401"},
			{"POST " + commands + "/create", `{"name":"n","description":"d"}`, "200 403 200 200 403 403 403 403 403 403 403 401 401 401"},
			{"POST " + commands + "/update", `{"skillId":"{skill}","name":"n"}`, "200 403 404 404 403 403 403 403 403 403 403 401 401 401"},
			{"POST " + commands + "/import", form("skillId", "{skill}", "file", document("n")), "200 403 404 404 403 403 403 403 403 403 403 401 401 401"},
			{"POST " + commands + "/delete", `{"skillId":"{skill}","requestId":"r"}`, "200 403 404 404 403 403 403 403 403 403 403 401 401 401"},
			{"GET " + approvals, "", "403 403 403 403 403 403 403 200 200 200 403 401 401 401"},
			{"POST " + approvals + "/{approvalId}/approve", "", "403 403 403 403 403 403 403 200 404 404 403 401 401 401"},
			{"POST " + approvals + "/{approvalId}/reject", "", "403 403 403 403 403 403 403 200 404 404 403 401 401 401"},
			{"GET /api/v1/whoami", "", "200 200 200 200 200 200 200 200 200 200 200 401 401 401"},
			{"GET /api/v1/subscriptions/{subscriptionId}/skills", "", "200 200 200 200 200 200 200 200 200 200 200 401 401 401"},
			{"POST /api/v1/usage", `{"run":"r","sequence":1}`, "200 200 200 200 200 200 200 403 403 403 403 401 401 401"},
			{"GET /healthz", "", "200 200 200 200 200 200 200 200 200 200 200 200 200 200"},
		}
		var tested []string
		for _, r := range routes {
			tested = append(tested, r.route)
			skill := w.create(w.ant, "confidential")
			pending := got(w.ant.Delete(w.ctx, client.DeleteRequest{SkillID: skill.ID, RequestID: skill.ID}))
			for i, c := range callers {
				fill := strings.NewReplacer("{workspaceId}", c.workspace, "{agentId}", c.agent, "{skill}", skill.ID,
					"{approvalId}", pending.ApprovalID, "{subscriptionId}", "team").Replace
				method, path, _ := strings.Cut(fill(r.route), " ")
				kind := "application/json"
				if strings.HasSuffix(path, "import") {
					kind = formType
				}
				answer := send(method, w.url+path, c.token, fill(r.body), "Content-Type", kind)
				if want := strings.Fields(r.want)[i]; fmt.Sprint(answer.status) != want {
					t.Errorf("%s by %s: %d %s, want %s", r.route, c.name, answer.status, answer.body, want)
				}
				if answer.status != http.StatusOK && (answer.code() == "" || answer.header.Get("Content-Type") != "application/problem+json") {
					t.Errorf("%s by %s: no problem document: %s", r.route, c.name, answer.body)
				}
				ours := c.token == w.setup.AgentToken || c.token == reader.Secret || c.token == w.setup.HumanToken
				if !ours && strings.Contains(answer.body, "confidential") || i > 0 && strings.Contains(answer.body, "shipped") {
					t.Errorf("%s shows %s too much: %s", r.route, c.name, answer.body)
				}
			}
		}

		var spec struct {
			Paths map[string]map[string]json.RawMessage
		}
		check(t, json.Unmarshal([]byte(send("GET", w.url+"/openapi.json", "", "").body), &spec))
		var published []string
		for path, operations := range spec.Paths {
			for method := range maps.Keys(operations) {
				if !strings.Contains(path, "/admin/") { // TestOnlyAnAdministratorAdministers has those
					published = append(published, strings.ToUpper(method)+" "+path)
				}
			}
		}
		same(t, "the routes in the table and in the OpenAPI description", slices.Sorted(slices.Values(tested)), slices.Sorted(slices.Values(published)))
	})
}

func TestWhatEachAccessAllows(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		_, token := w.addBob()
		bee := w.client(w.url, token)
		check(t, w.AddSubscription(w.ctx, "fleet"))
		for _, c := range []struct {
			name             string
			agent            *client.Client
			visibility       registry.Visibility
			grantee          string
			access           registry.Access
			subscribed       bool
			get, edit, erase skills.Code
		}{
			{name: "private", agent: bee, get: "skill_not_found", edit: "skill_not_found", erase: "skill_not_found"},
			{name: "shared", agent: bee, visibility: "workspace", edit: "forbidden", erase: "forbidden"},
			{name: "read", agent: bee, grantee: "bob", access: "read", edit: "forbidden", erase: "forbidden"},
			{name: "write", agent: bee, grantee: "bob", access: "write", erase: "forbidden"},
			{name: "manage", agent: bee, grantee: "bob", access: "manage"},
			{name: "owned in a subscription", agent: w.ant, subscribed: true, edit: "forbidden"},
			{name: "owned and readable in a subscription", agent: w.ant, subscribed: true, grantee: "ann", access: "read", edit: "forbidden"},
			{name: "owned and granted in a subscription", agent: w.ant, subscribed: true, grantee: "ann", access: "write"},
			{name: "granted in a subscription", agent: bee, subscribed: true, grantee: "bob", access: "write", erase: "forbidden"},
		} {
			id := w.create(w.ant, c.name).ID
			check(t, w.SetSkill(w.ctx, id, "", c.visibility))
			if c.grantee != "" {
				check(t, w.Grant(w.ctx, id, c.grantee, c.access))
			}
			if c.subscribed {
				check(t, w.Include(w.ctx, "fleet", id))
			}
			var have []skills.Code
			for _, err := range []error{
				errOf(c.agent.Get(w.ctx, id)),
				errOf(c.agent.Update(w.ctx, client.UpdateRequest{SkillID: id, Name: new("new")})),
				errOf(w.importData(c.agent, id, "SKILL.md", []byte(document("new")))),
				errOf(c.agent.Delete(w.ctx, client.DeleteRequest{SkillID: id, RequestID: id})),
			} {
				if have = append(have, ""); err != nil {
					have[len(have)-1] = skills.CodeOf(err)
				}
			}
			same(t, c.name, have, []skills.Code{c.get, c.edit, c.edit, c.erase})
		}
	})
}

func TestHiddenSkillAnswersLikeAMissingOne(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		_, bee := w.addBob()
		hidden := w.create(w.client(w.url, bee), "secret")
		for route, body := range map[string]string{
			"/get": `{"skillId":%q}`, "/update": `{"skillId":%q,"name":"x"}`,
			"/delete": `{"skillId":%q,"requestId":"r"}`, "/import": `{"skillId":%q,"url":"` + w.url + `"}`,
		} {
			answer := send("POST", w.commands()+route, w.setup.AgentToken, fmt.Sprintf(body, hidden.ID))
			same(t, route, answer.body, send("POST", w.commands()+route, w.setup.AgentToken, fmt.Sprintf(body, "sk_missing")).body)
			same(t, route, answer.code(), "skill_not_found")
		}
		same(t, "the slug of a hidden skill is free", w.create(w.ant, "secret").Slug, hidden.Slug)
	})
}

func TestBadRequests(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		skill := w.create(w.ant, "fig")
		id := `{"skillId":"` + skill.ID + `"`
		create := `{"name":"n","description":"d"`
		for _, c := range []struct{ route, body, code, says string }{
			{"?cursor=1", "", "invalid_parameter", "cursor"},
			{"?owner=ann", "", "invalid_parameter", "owner"},
			{"?page=0", "", "invalid_parameter", "page"},
			{"?per_page=-1", "", "invalid_parameter", "per_page"},
			{"?view=mine", "", "invalid_parameter", "owned"},
			{"/get", id + `,"workspaceId":"x"}`, "invalid_parameter", "workspaceId"},
			{"/get", `{"skillId":"a\u0000b"}`, "invalid_parameter", "NUL"},
			{"/get", `{"skillId":`, "invalid_parameter", "JSON"},
			{"/get", strings.Repeat("[", 20_000), "invalid_parameter", "depth"},
			{"/get", `{"skillId":"` + strings.Repeat("x", 1<<20) + `"}`, "too_large", ""},
			{"/create", `{"name":"n"}`, "invalid_parameter", "description"},
			{"/create", `{"name":" ","description":"d"}`, "invalid_parameter", "blank"},
			{"/create", `{"name":"a\u001b[2J","description":"d"}`, "invalid_parameter", "control"},
			{"/create", `{"name":"n","description":"a\u0000"}`, "invalid_parameter", "NUL"},
			{"/create", `{"name":"` + strings.Repeat("n", skills.MaxNameLength+1) + `","description":"d"}`, "too_large", "name"},
			{"/create", `{"name":"n","description":"` + strings.Repeat("d", 16_001) + `"}`, "too_large", "description"},
			{"/create", create + `,"content":"` + strings.Repeat("c", skills.MaxDocumentSize+1) + `"}`, "too_large", "MiB"},
			{"/create", create + `,"content":"---\nname: x\n"}`, "invalid_skill", "never closes"},
			{"/create", create + `,"ownerId":"x"}`, "invalid_parameter", "ownerId"},
			{"/create", create + `,"visibility":"workspace"}`, "invalid_parameter", "visibility"},
			{"/create", create + `,"requestId":"r"}`, "invalid_parameter", "requestId"},
			{"/create", create + `,"slug":"../x"}`, "invalid_parameter", "slug"},
			{"/create", create + `,"slug":"fig"}`, "conflict", skill.ID},
			{"/create", create + `,"template":"none"}`, "invalid_parameter", "templates"},
			{"/create", create + `,"template":"how-to","content":"x"}`, "invalid_parameter", "not both"},
			{"/update", id + `}`, "invalid_parameter", "or both"},
			{"/update", id + `,"description":""}`, "invalid_parameter", "blank"},
			{"/update", id + `,"name":"n","slug":"s"}`, "invalid_parameter", "slug"},
			{"/update", id + `,"name":"n","content":"c"}`, "invalid_parameter", "content"},
			{"/delete", id + `}`, "invalid_parameter", "requestId"},
			{"/delete", id + `,"requestId":"r","approver":"x"}`, "invalid_parameter", "approver"},
			{"/import", id + `}`, "invalid_parameter", "url"},
			{"/import", id + `,"url":"x","file":"y"}`, "invalid_parameter", "file"},
			{"/import", id + `,"url":"file:///SKILL.md"}`, "url_refused", "https"},
			{"/import", form("skillId", skill.ID), "invalid_parameter", "missing"},
			{"/import", form("skillId", skill.ID, "file", document("x"), "url", "y"), "invalid_parameter", "url"},
			{"/import", form("skillId", skill.ID, "file", document("x"), "file", "y"), "invalid_parameter", "repeated"},
			{"/import", strings.TrimSuffix(form("skillId", skill.ID, "file", document("x")), "\r\n--b--\r\n"), "invalid_parameter", "EOF"},
			{"/rename", id + `}`, "not_found", "route"},
		} {
			method, kind := "POST", "application/json"
			if c.body == "" {
				method = "GET"
			} else if strings.HasPrefix(c.body, "--b") {
				kind = formType
			}
			answer := send(method, w.commands()+c.route, w.setup.AgentToken, c.body, "Content-Type", kind)
			if answer.code() != c.code || !strings.Contains(answer.body, c.says) || answer.status/100 != 4 || len(answer.body) > 1000 {
				t.Errorf("%s %.80s: %d %.300s, want %s about %q", c.route, c.body, answer.status, answer.body, c.code, c.says)
			}
		}
		same(t, "the skill", got(w.ant.Get(w.ctx, skill.ID)), skill)
		same(t, "the skills", w.names(w.ant, client.ListRequest{}), "fig")
	})
}

func TestRateLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, registry.Config{DB: sqliteDB(t), RateLimit: 1})
	for _, token := range []string{"unknown", w.setup.AgentToken, w.setup.HumanToken} {
		passed := 0
		answer := send("GET", w.url+feed.WhoAmIPath, token, "")
		for ; answer.status != http.StatusTooManyRequests && passed < 100; passed++ {
			answer = send("GET", w.url+feed.WhoAmIPath, token, "")
		}
		if passed < 5 || answer.code() != "rate_limited" || answer.header.Get("Retry-After") == "" {
			t.Errorf("after %d requests: %+v", passed, answer)
		}
	}
}
