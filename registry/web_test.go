package registry_test

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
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
			same(t, "an ended one", send("GET", w.url+"/history", "", "", "Cookie", c.cookie).header.Get("Location"), "/signin")
		}
	})
}

func phone(t *testing.T) *rod.Page {
	chromium, err := exec.LookPath("chromium")
	needs(t, err == nil, "chromium on PATH")
	home := t.TempDir()
	l := launcher.New().Bin(chromium).Leakless(false).NoSandbox(os.Geteuid() == 0).UserDataDir(filepath.Join(home, "profile")).
		Env("HOME="+home, "PATH="+os.Getenv("PATH")).
		Set("disable-background-networking").Set("disable-component-update").Set("disable-sync").Set("disable-quic").Set("disable-gpu").
		Set("no-proxy-server").Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	browser := rod.New().Context(t.Context()).ControlURL(got(l.Launch())).NoDefaultDevice()
	t.Cleanup(func() {
		l.Kill()
		l.Cleanup()
		http.DefaultClient.CloseIdleConnections() // the launcher's
	})
	check(t, browser.Connect())
	return browser.MustPage().MustSetViewport(375, 720, 2, true).Timeout(3 * time.Minute).WithPanic(func(failure any) { t.Fatal(failure) })
}

// With TEST_SCREENSHOTS set to a directory, the test leaves a picture of each page there.
func TestWebPageOnAPhone(t *testing.T) {
	t.Parallel()
	page := phone(t)
	w := newWorld(t, registry.Config{DB: sqliteDB(t)})
	const markup = `<img src=x onerror="document.title='run'"></pre><script>document.title='run'</script>`
	tree := fullSkill()
	tree["fig/SKILL.md"] = file("---\nname: Refund an order\ndescription: Refund a paid order and tell the customer.\ntags: [billing]\n---\n\n" +
		markup + "\n" + strings.Repeat("unbroken", 40) + "\n" + strings.Repeat("1. Look the order up.\n", 200) + "The end.")
	refund := got(w.importData(w.ant, w.create(w.ant, "refund").ID, "refund.zip", zipOf(tree)))
	check(t, w.AddSubscription(w.ctx, "support"))
	check(t, w.Include(w.ctx, "support", refund.ID))
	odd, oddApproval := w.requestDelete(markup)
	request := client.DeleteRequest{SkillID: refund.ID, RequestID: "tidy"}
	approval := got(w.ant.Delete(w.ctx, request)).ApprovalID

	click := func(selector string) {
		wait := page.WaitNavigation(proto.PageLifecycleEventNameLoad)
		page.MustElement(selector).MustClick()
		wait()
	}
	see := func(name string, texts ...string) {
		t.Helper()
		shown := page.MustElement("main").MustText()
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				t.Errorf("%s lacks %q:\n%.500s", name, text, shown)
			}
		}
		const faults = `() => [
			document.querySelector('main img, main script') && 'markup was not escaped',
			document.documentElement.scrollWidth > 375 && 'it scrolls sideways',
			[...document.querySelectorAll('button')].some(b => b.offsetHeight < 44) && 'a button is too small to tap',
		].filter(Boolean).join()`
		same(t, name, page.MustEval(faults).Str(), "")
		if dir := os.Getenv("TEST_SCREENSHOTS"); dir != "" {
			page.MustScreenshot(filepath.Join(dir, name+".png"))
		}
	}

	page.MustNavigate(w.url).MustWaitLoad().MustElement("#token").MustInput(w.setup.AgentToken)
	click("main button")
	see("signin", "an agent’s token")
	page.MustElement("#token").MustInput(w.setup.HumanToken)
	click("main button")
	see("requests", "Agent ant asked", "Delete “Refund an order”", "subscribers of support", markup, "Look the order up")
	click("#" + approval + " a")
	see("skill", markup, "The end.", "scripts/go.sh", "greet")
	click("nav a[href='/skills']")
	see("skills", markup, "Refund an order")
	page.MustElement("[name=q]").MustInput(`"><img src=x>`)
	click(".search button")
	see("search", "No skill matches")

	click("nav a[href='/']")
	click("#" + oddApproval + " [name=reject]")
	click("#" + approval + " [name=approve]")
	see("decided", "Approved.", "Nothing is waiting")
	same(t, "the agent's replays", []client.Status{got(w.ant.Delete(w.ctx, odd)).Status, got(w.ant.Delete(w.ctx, request)).Status}, []client.Status{"rejected", "deleted"})
	check(t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}.Call(page))
	click("nav a[href='/history']")
	see("history", "approved", "deleted", "rejected", "You decided")
	click("header button")
	see("signedout", "Your token")
}
