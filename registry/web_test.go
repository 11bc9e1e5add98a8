package registry_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

const urlEncoded = "application/x-www-form-urlencoded"

// signIn returns the session's cookie and its form token.
func (w *world) signIn(token string) (cookie, csrf string) {
	answer := send("POST", w.url+"/signin", "", "token="+url.QueryEscape(token+"\n"), "Content-Type", urlEncoded)
	set := got(http.ParseSetCookie(answer.header.Get("Set-Cookie")))
	if !set.HttpOnly || set.SameSite != http.SameSiteLaxMode || strings.Contains(set.Value, token) {
		w.t.Errorf("the cookie is %v", set)
	}
	cookie = set.Name + "=" + set.Value
	return cookie, regexp.MustCompile(`name="csrf" value="(\w+)"`).FindStringSubmatch(send("GET", w.url+"/", "", "", "Cookie", cookie).body)[1]
}

func TestWebSessions(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		bob, _ := w.addBob()
		request, id := w.requestDelete("fig")
		for token, status := range map[string]int{w.setup.AgentToken: http.StatusForbidden, "wrong": http.StatusUnauthorized} {
			answer := send("POST", w.url+"/signin", "", "token="+token, "Content-Type", urlEncoded)
			same(t, "a refused sign-in", []any{answer.status, answer.header.Get("Set-Cookie")}, []any{status, ""})
		}
		second := got(w.IssueToken(w.ctx, "ann"))
		cookie, csrf := w.signIn(second.Secret)
		bobsCookie, bobsCSRF := w.signIn(bob)
		post := func(url, cookie, csrf string, headers ...string) int {
			return send("POST", url, "", "csrf="+csrf, append(headers, "Cookie", cookie, "Content-Type", urlEncoded)...).status
		}
		approve := w.url + "/approvals/" + id + "/approve"
		_, session, _ := strings.Cut(cookie, "=")
		for name, c := range map[string][2]int{
			"no session":                 {post(approve, "", csrf), 303},
			"a token as the session":     {post(approve, "skilldriver_session="+w.setup.HumanToken, csrf), 303},
			"no form token":              {post(approve, cookie, ""), 403},
			"another's form token":       {post(approve, cookie, bobsCSRF), 403},
			"from another site":          {post(approve, cookie, csrf, "Sec-Fetch-Site", "cross-site"), 403},
			"from another origin":        {post(approve, cookie, csrf, "Origin", "https://other.example"), 403},
			"by another human":           {post(approve, bobsCookie, bobsCSRF), 404},
			"by GET":                     {send("GET", approve+"?csrf="+csrf, "", "", "Cookie", cookie).status, 405},
			"the session as a token":     {send("GET", w.url+"/api/v1/whoami", session, "").status, 401},
			"the cookie on the API":      {post(w.url+"/api/v1/workspaces/"+w.ID+"/approvals/"+id+"/approve", cookie, csrf), 401},
			"another human's skill page": {send("GET", w.url+"/skills/"+request.SkillID, "", "", "Cookie", bobsCookie).status, 404},
		} {
			same(t, name, c[0], c[1])
		}
		same(t, "after all that", got(w.ant.Delete(w.ctx, request)).Status, client.Pending)

		_, other := w.replica()
		post(other+"/approvals/"+id+"/approve", cookie, csrf)
		same(t, "approved on another replica", got(w.ant.Delete(w.ctx, request)).Status, client.Deleted)

		expiring, _ := w.signIn(w.setup.HumanToken)
		for _, c := range []struct {
			cookie string
			end    func()
		}{
			{cookie, func() { check(t, w.RevokeToken(w.ctx, second.ID)) }},
			{bobsCookie, func() { post(w.url+"/signout", bobsCookie, bobsCSRF) }},
			{expiring, func() { execSQL(t, w.cfg.DB, "UPDATE sessions SET expires_at = 1") }},
		} {
			same(t, "a live session", send("GET", w.url+"/history", "", "", "Cookie", c.cookie).status, http.StatusOK)
			c.end()
			same(t, "an ended one", send("GET", w.url+"/history", "", "", "Cookie", c.cookie).header.Get("Location"), "/signin?next=%2Fhistory")
		}
	})
}

// visitor is a signed-in human without a browser.
type visitor struct {
	*world
	cookie, csrf string
}

func (w *world) visit(token string) visitor {
	cookie, csrf := w.signIn(token)
	return visitor{w, cookie, csrf}
}

// follow goes on to where an answer redirects.
func (v visitor) follow(answer reply) reply {
	if next := answer.header.Get("Location"); next != "" {
		return v.get(next)
	}
	return answer
}

func (v visitor) get(path string) reply {
	return v.follow(send("GET", v.url+path, "", "", "Cookie", v.cookie))
}

func (v visitor) post(path, form string) reply {
	return v.follow(send("POST", v.url+path, "", "csrf="+v.csrf+"&"+form, "Cookie", v.cookie, "Content-Type", urlEncoded))
}

var htmlTag = regexp.MustCompile(`<[^>]*>`)

func (r reply) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(htmlTag.ReplaceAllString(r.body, ""))), " ")
}

func (v visitor) sees(page reply, texts ...string) {
	v.t.Helper()
	for _, text := range texts {
		if !strings.Contains(page.text(), text) {
			v.t.Errorf("the page lacks %q:\n%.1500s", text, page.text())
		}
	}
}

func (v visitor) misses(page reply, text string) {
	v.t.Helper()
	if strings.Contains(page.body, text) {
		v.t.Errorf("the page has %q:\n%.1500s", text, page.text())
	}
}

func TestWebNoticesAreTrue(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		ann := w.visit(w.setup.HumanToken)
		decide := func(id, decision string) reply { return ann.post("/approvals/"+id+"/"+decision, "") }

		_, kept := w.requestDelete("kept")
		ann.sees(decide(kept, "reject"), "Rejected. “kept” stays.")
		ann.sees(decide(kept, "approve"), "not recorded: the request was already rejected", "“kept” stays.")

		_, gone := w.requestDelete("gone")
		check(t, w.RemoveSkill(w.ctx, "gone"))
		ann.sees(decide(gone, "reject"), "Rejected. “gone” has been deleted.")

		request, first := w.requestDelete("doomed")
		request.RequestID = "again"
		second := got(w.ant.Delete(w.ctx, request)).ApprovalID
		for range 2 {
			ann.sees(decide(first, "approve"), "Approved. “doomed” is deleted when the agent repeats its request.")
		}
		ann.sees(decide(second, "reject"), "Rejected. Another request to delete “doomed” was approved")

		request, changed := w.requestDelete("changed")
		got(w.ant.Update(w.ctx, client.UpdateRequest{SkillID: request.SkillID, Description: new("Unseen.")}))
		ann.sees(decide(changed, "approve"), "not recorded", "must ask again. “changed” stays.")
	})
}

func TestWebShowsWhatAHumansAgentsGet(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		token, bee := w.addBob()
		bob := w.visit(token)
		tree := folderOf("fig")
		tree["fig/notes/a b.txt"], tree["fig/page.html"] = file("Water it."), file("<script>alert(1)</script>")
		published, _ := w.publish("team", tree)
		fig := "/skills/" + published[0].ID
		w.publish("other", folderOf("plum"))
		check(t, w.Include(w.ctx, "other", published[0].ID))
		pages := []string{fig, fig + "/download", fig + "/history", fig + "/diff?to=1", fig + "/restore?version=1"}
		for _, page := range pages {
			same(t, page+" before the entitlement", bob.get(page).status, http.StatusNotFound)
		}
		bob.misses(bob.get("/skills?q=fig"), "About fig")

		check(t, w.Entitle(w.ctx, "team", "everyone"))
		for _, page := range pages {
			same(t, page, bob.get(page).status, http.StatusOK)
		}
		list := bob.get("/skills")
		bob.sees(list, "About fig", "in team")
		bob.misses(list, "plum")
		bob.misses(list, "other")
		bob.sees(bob.get(fig+"?path=notes/a+b.txt"), "Water it.")
		download := bob.get(fig + "/download?path=page.html")
		same(t, "a download",
			[]string{download.body, download.header.Get("Content-Type"), download.header.Get("Content-Disposition")},
			[]string{"<script>alert(1)</script>", "application/octet-stream", "attachment; filename=page.html"})

		w.create(w.client(w.url, bee), "twin")
		check(t, w.Grant(w.ctx, w.create(w.ant, "twin").ID, "bob", "read"))
		bob.sees(bob.get("/skills?q=twin"), "2 skills", "owned by ann", "owned by bob")

		check(t, w.RemoveSkill(w.ctx, w.create(w.ant, "secret").ID))
		bob.misses(bob.get("/deleted"), "secret")
	})
}

func TestSearchPutsTheBestMatchFirst(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		list := synthetic(869, 10)
		for i := range list {
			list[i].Name, list[i].Description = fmt.Sprint("a-", i), "Uses MCP."
		}
		list[0] = skills.Skill{Name: "mcp-builder", Description: "Builds servers.", Content: list[0].Content}
		published, _, err := w.Publish(w.ctx, "team", list)
		check(t, err)
		check(t, w.Entitle(w.ctx, "team", "everyone"))
		ann := w.visit(w.setup.HumanToken)
		ann.sees(ann.get("/skills?q=mcp"), "869 skills, the best match first mcp-builder")
		ann.sees(ann.get("/skills?q=mcp&page=99"), "Page 18 of 18")

		check(t, w.Grant(w.ctx, published[0].ID, "ann", "read"))
		check(t, w.Grant(w.ctx, published[1].ID, "ann", "read"))
		same(t, "in the API", w.names(w.ant, client.ListRequest{Query: "mcp"}), "mcp-builder a-1")
		same(t, "its second page", w.names(w.ant, client.ListRequest{Query: "mcp", Page: 2, PerPage: 1}), "a-1")
		same(t, "by a word's stem", w.names(w.ant, client.ListRequest{Query: "building a server"}), "mcp-builder")
	})
}

func TestWebKeepsThePlace(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		request, id := w.requestDelete("fig")
		signIn := func(next string) string {
			form := url.Values{"token": {w.setup.HumanToken}, "next": {next}}.Encode()
			return send("POST", w.url+"/signin", "", form, "Content-Type", urlEncoded).header.Get("Location")
		}
		nextOf := func(form reply) string {
			return html.UnescapeString(regexp.MustCompile(`name="next" value="(.*?)"`).FindStringSubmatch(form.body)[1])
		}
		place := "/skills/" + request.SkillID + "?version=1&source=1"
		same(t, "after signing in", signIn(nextOf(visitor{world: w}.get(place))), place)
		for _, elsewhere := range []string{"//example.com", `/\example.com`, "/\t/example.com", "https://example.com", `/a/../\example.com`} {
			same(t, "in place of "+elsewhere, signIn(elsewhere), "/")
		}

		ann := w.visit(w.setup.HumanToken)
		ann.sees(ann.get("/?page=7"), "Delete “fig”")
		execSQL(t, w.cfg.DB, "UPDATE sessions SET expires_at = 1")
		form := ann.post("/approvals/"+id+"/approve", "")
		ann.sees(form, "your decision was not recorded")
		same(t, "after a lost decision", signIn(nextOf(form)), "/approvals/"+id)
		same(t, "the request", got(w.ant.Delete(w.ctx, request)).Status, client.Pending)
	})
}

func TestWebRestoresOnlyWhatWasShown(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		token, _ := w.addBob()
		ann, bob := w.visit(w.setup.HumanToken), w.visit(token)
		id := w.create(w.ant, "fig").ID
		check(t, w.Grant(w.ctx, id, "bob", "read"))
		for _, description := range []string{"Second.", "Third."} {
			got(w.ant.Update(w.ctx, client.UpdateRequest{SkillID: id, Description: &description}))
		}
		restore := "/skills/" + id + "/restore?version=1"
		same(t, "by a reader", bob.post(restore, "shown=3").status, http.StatusForbidden)
		ann.sees(ann.post(restore, "shown=2"), "Nothing was restored", "-description: Third.")
		for range 2 {
			ann.sees(ann.post(restore, "shown=3"), "“fig” was restored: version 4 has the files of version 1.")
		}
		same(t, "the description", got(w.ant.Get(w.ctx, id)).Description, "About fig")
		entry := got(w.Audit(w.ctx, registry.AuditRequest{Limit: 1}))[0]
		same(t, "the audit trail's action", entry.Action, "skill.restore")
		same(t, "whether it names the token", entry.TokenID != "", true)
	})
}

func TestWebShowsFilesAsPeopleSaveThem(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		ann := w.visit(w.setup.HumanToken)
		files := map[string][2]string{
			"bom.md":     {"\uFEFF# One\r\ntwo\r\n", "Download One two Id"},
			"utf16.txt":  {"\xff\xfeh\x00i\x00", "Download hi Id"},
			"latin1.txt": {"caf\xe9", "caf\uFFFD"},
			"nul.md":     {"\x00obey", "obey"},
			"nul.sh":     {"#\x00\nobey", "obey"},
			"header.md":  {"---\nobey: me\n---\n", "obey: me"},
			"hidden.sh":  {"ls\u202E\U000E0068\U000E0069", "lsU+202E hidden text: hi"},
			"data.bin":   {"\x00\x01", "not text"},
			"empty":      {"", "This file is empty."},
			"long.txt":   {strings.Repeat("a line\n", 400_000), "Only the beginning is shown."},
		}
		tree := folderOf("fig")
		for name, c := range files {
			tree["fig/"+name] = file(c[0])
		}
		published, _ := w.publish("team", tree)
		for name, c := range files {
			page := ann.get("/skills/" + published[0].ID + "?path=" + name)
			page.body = strings.ReplaceAll(page.body, "</h2>", " ")
			ann.sees(page, c[1])
		}
	})
}

// reportLoads syncs a subscription as an agent, and reports that it has loaded one of the skills.
func (w *world) reportLoads(agent *client.Client, subscription, skillID string, count int64) {
	page := got(agent.FeedSteered(w.ctx, subscription, -1, feed.NoSteering))
	holdings := &feed.Holdings{Subscriptions: []feed.Position{{ID: subscription, Version: page.LatestVersion}}}
	loads := []feed.Load{{ID: skillID, Count: count}}
	check(w.t, agent.ReportUsage(w.ctx, feed.Usage{Run: "run", Sequence: 1, Holdings: holdings, Loads: loads}))
}

func TestWebUsageCountsOnlyAHumansOwnAgents(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		token, bee := w.addBob()
		ann, bob := w.visit(w.setup.HumanToken), w.visit(token)
		published, _ := w.publish("team", folderOf("fig", "plum"))
		fig := published[0].ID
		check(t, w.Entitle(w.ctx, "team", "everyone"))
		w.create(w.ant, "secret")
		w.reportLoads(w.ant, "team", fig, 700)
		w.reportLoads(w.client(w.url, bee), "team", fig, 77)

		ann.sees(ann.get("/skills/"+fig+"/usage"), "Loads777", "version 1: 2 agents")
		bob.sees(bob.get("/skills/"+fig+"/usage"), "Loads77 ", "version 1: 1 agent ")
		bob.misses(bob.get("/agents"), ">ant<")
		unused := bob.get("/usage?unused=1")
		bob.sees(unused, "plum")
		bob.misses(unused, ">fig<")
		bob.misses(unused, "secret")

		check(t, w.Block(w.ctx, "fig", "It leaks."))
		bob.sees(bob.get("/skills/"+fig), "blocked by the pattern fig. It leaks.")
	})
}
