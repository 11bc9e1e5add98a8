package registry_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
)

// behindProxy returns a TLS proxy that sends each request to the other of two replicas.
func (w *world) behindProxy() *httptest.Server {
	_, other := w.replica()
	replicas := []*url.URL{got(url.Parse(w.url)), got(url.Parse(other))}
	var turn atomic.Int64
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(replicas[turn.Add(1)%2])
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}})
	w.t.Cleanup(proxy.Close)
	return proxy
}

// browser is a page of Chromium that can reach only loopback.
type browser struct {
	*rod.Page
	t     *testing.T
	width int
}

func newBrowser(t *testing.T, trusted *httptest.Server, width, height int) browser {
	chromium, err := exec.LookPath("chromium")
	needs(t, err == nil, "chromium on PATH")
	home, key := t.TempDir(), sha256.Sum256(trusted.Certificate().RawSubjectPublicKeyInfo)
	l := launcher.New().Bin(chromium).Leakless(false).NoSandbox(os.Geteuid() == 0).
		UserDataDir(filepath.Join(home, "profile")).Env("HOME="+home, "PATH="+os.Getenv("PATH")).
		Set("disable-background-networking").Set("disable-component-update").Set("disable-sync").
		Set("disable-quic").Set("disable-gpu").Set("no-proxy-server").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1").
		Set("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:]))
	remote := rod.New().Context(t.Context()).ControlURL(got(l.Launch())).NoDefaultDevice()
	t.Cleanup(func() {
		l.Kill()
		l.Cleanup()
		http.DefaultClient.CloseIdleConnections() // the launcher's
	})
	check(t, remote.Connect())
	page := remote.MustPage().MustSetViewport(width, height, 1, width < 500).Timeout(5 * time.Minute)
	return browser{page.WithPanic(func(failure any) { t.Fatal(failure) }), t, width}
}

func (b browser) click(selector string) {
	wait := b.WaitNavigation(proto.PageLifecycleEventNameLoad)
	b.MustElement(selector).MustClick()
	wait()
}

// doubleClick clicks again at the same spot once the next page has come, which is the worst moment.
func (b browser) doubleClick(selector string) {
	b.click(selector)
	b.Mouse.MustClick(proto.InputMouseButtonLeft)
}

const layoutFaults = `width => [
	document.querySelector('main script, .markdown img, [onerror]') && 'markup was not escaped',
	[...document.links].some(a => !a.protocol.startsWith('http')) && 'a link runs something',
	[...document.images].some(i => !i.naturalWidth) && 'a picture did not load',
	document.documentElement.scrollWidth > width && 'it scrolls sideways',
	[...document.querySelectorAll('.panel')].some(p => p.scrollWidth > p.clientWidth) && 'text is cut off',
	[...document.querySelectorAll('button')].some(b => b.offsetHeight < 44) && 'a button is too small to tap',
].filter(Boolean).join()`

// see checks the visible text and the layout. With TEST_SCREENSHOTS set to a directory, it leaves a picture there.
func (b browser) see(name string, texts ...string) {
	b.t.Helper()
	shown := strings.Join(strings.Fields(b.MustElement("main").MustText()), " ")
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			b.t.Errorf("%s lacks %q:\n%.1500s", name, text, shown)
		}
	}
	if faults := b.MustEval(layoutFaults, b.width).Str(); faults != "" {
		b.t.Errorf("%s: %s", name, faults)
	}
	if dir := os.Getenv("TEST_SCREENSHOTS"); dir != "" {
		b.MustScreenshotFullPage(filepath.Join(dir, fmt.Sprint(b.width, "-", name, ".png")))
	}
}

const markup = `<img src=x onerror="document.title='run'"></pre><script>document.title='run'</script>`

var refundText = `---
name: Refund an order
description: Refund a paid order and tell the customer.
tags: [billing]
---

# Refund an order

1. Look the order up with ` + "`scripts/go.sh`" + `.
2. Check it against **[the policy](docs/policy.md)**.

| Amount | Who approves |
|---|---|
| Under 50 | Nobody |

` + "```sh\n./scripts/go.sh --order 42\n```" + `

<!-- a comment --> [run](javascript:alert(1)) ![a pixel](https://example.com/p.png) zero` + "\u200B" + `width

` + markup + "\n" + strings.Repeat("unbroken", 40) + "\n"

func (w *world) importRefund(id, text string) {
	var picture bytes.Buffer
	check(w.t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 600, 40))))
	tree := fullSkill()
	tree["fig/SKILL.md"], tree["fig/docs/policy.md"] = file(text), file("# Policy\n\nWithin 30 days.\n")
	tree["fig/form.png"] = file(picture.String())
	got(w.importData(w.ant, id, "refund.zip", zipOf(tree)))
}

// A human reviews, deletes and restores a skill, through a TLS proxy before two replicas.
func TestWebPageInABrowser(t *testing.T) {
	t.Parallel()
	for database, newDB := range databases {
		for device, size := range map[string][2]int{"desktop": {1280, 800}, "phone": {375, 720}} {
			t.Run(database+"/"+device, func(t *testing.T) {
				w := newWorld(t, registry.Config{DB: newDB(t)})
				proxy := w.behindProxy()
				b := newBrowser(t, proxy, size[0], size[1])
				id := w.create(w.ant, "refund").ID
				w.importRefund(id, strings.Replace(refundText, "Under 50", "Under 20", 1))
				w.importRefund(id, refundText)
				w.publish("support", folderOf("greet-a-customer", "escalate"))
				check(t, w.Include(w.ctx, "support", id))
				check(t, w.Entitle(w.ctx, "support", registry.Everyone))

				b.signIn(w, proxy.URL+"/skills/"+id)
				b.review()
				b.usage(w, id)
				b.decide(w, id)
				b.restore(w, id)
				b.click("header button")
				b.see("signed-out", "Your token")
			})
		}
	}
}

func (b browser) signIn(w *world, address string) {
	b.MustNavigate(address).MustWaitLoad().MustElement("#token").MustInput(w.setup.AgentToken)
	b.click("main button")
	b.see("sign-in", "an agent’s token")
	b.MustElement("#token").MustInput(w.setup.HumanToken)
	b.click("main button")
	same(b.t, "the place", b.MustInfo().URL, address)
	same(b.t, "whether the cookie is secure", b.MustCookies()[0].Secure, true)
}

func (b browser) review() {
	b.see("skill", "owned by ann", "in support", "tags: [billing]", "Check it against the policy (docs/policy.md).",
		"<!-- a comment -->", "run (javascript:alert(1))", "https://example.com/p.png", markup,
		"has invisible characters", "zeroU+200Bwidth", "who string, required greet to {{who}}")
	b.click("#source")
	b.see("source", "**[the policy](docs/policy.md)**", markup)
	b.click("#file a")
	b.click(".markdown a")
	b.see("linked-file", "Within 30 days.")
	if b.MustElement(".if-invisible").MustVisible() {
		b.t.Error("a plain file has the warning of invisible characters")
	}
	b.click(".files a[href*='form.png']")
	b.MustElement("#file img")
	b.see("picture")
	b.click(".tabs a[href$=history]")
	b.see("history", "Version 3 Imported by ant", "Version 1 Created by ant")
	b.click("#version-3 .diff")
	b.see("diff", "-| Under 20 | Nobody | +| Under 50 | Nobody |")
	b.click("header a[href='/skills']")
	b.see("skills", "3 skills", "escalate", "Refund an order")
	b.MustElement("[name=q]").MustInput(`refunding "><img src=x>`)
	b.click(".search button")
	b.see("search", "1 skill, the best match first Refund an order")
}

func (b browser) usage(w *world, id string) {
	w.reportLoads(w.ant, "support", id, 1200)
	b.click("header a[href='/usage']")
	b.see("usage", "Refund an order 1 1,200", "escalate 1 0 never")
	b.click(".tabs a[href='/agents']")
	b.see("agents", "ant")
	b.click(".tabs a[href='/usage']")
	b.click("table a")
	b.see("holders", "version 3: 1 agent", "ant 3 1,200")
}

func (b browser) decide(w *world, skillID string) {
	waiting := func() int { return got(w.ann.Approvals(w.ctx, client.ApprovalsRequest{})).Total }
	w.requestDelete("older")
	w.requestDelete("old")
	request := client.DeleteRequest{SkillID: skillID, RequestID: "tidy"}
	approval := got(w.ant.Delete(w.ctx, request)).ApprovalID
	_, odd := w.requestDelete(markup)
	home := func() { b.MustNavigate(got(got(url.Parse(b.MustInfo().URL)).Parse("/")).String()).MustWaitLoad() }

	home()
	b.see("requests", "Agent ant asked", "Delete “Refund an order”", "subscribers of support", markup)
	b.doubleClick("#" + odd + " [name=reject]")
	home()
	same(b.t, "waiting after a double click on Reject", waiting(), 3)

	b.click("#" + approval + " a")
	b.see("confirm", "Delete “Refund an order”, version 3", "Look the order up")
	b.MustElement("[name=approve]").MustClick()
	same(b.t, "whether the form waits for its box", b.MustHas("[name=confirm]:focus"), true)
	b.MustElement("[name=confirm]").MustClick()
	b.doubleClick("[name=approve]")
	home()
	same(b.t, "waiting after a double click on Approve", waiting(), 2)
	same(b.t, "the agent's replay", got(w.ant.Delete(w.ctx, request)).Status, client.Deleted)
	b.click(".tabs a[href='/history']")
	b.see("closed", "“Refund an order” has been deleted.", "rejected", "You decided")
}

func (b browser) restore(w *world, id string) {
	dark := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
	check(b.t, proto.EmulationSetEmulatedMedia{Features: dark}.Call(b))
	b.click("header a[href='/skills']")
	b.click(".tabs a[href='/deleted']")
	b.click(".cards a")
	b.see("deleted", "This skill was deleted", "Look the order up")
	b.click("#restore")
	b.see("restore", "Restore “Refund an order” to version 3", "+| Under 50 | Nobody |")
	b.MustElement("[name=confirm]").MustClick()
	b.click("[name=restore]")
	b.see("restored", "was restored: version 5 has the files of version 3")
	same(b.t, "the restored text", got(w.ant.Get(w.ctx, id)).Content, refundText)
}
