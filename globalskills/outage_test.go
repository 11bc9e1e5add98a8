package globalskills

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const deploy = "acme/kit:deploy"

func deployKit(t *testing.T) *world {
	return kitWith(t, gittest.Files{s + "deploy/SKILL.md": ok("deploy"), s + "deploy/a": "A", s + "other/SKILL.md": ok("other")})
}

func (w *world) changeDeploy() {
	w.Push(kit, gittest.Commit{Files: gittest.Files{s + "deploy/a": "B"}})
}

func TestHostDown(t *testing.T) {
	w := deployKit(t)
	w.fetch(deploy).has("deploy", "")
	w.Close()
	if got := w.fetch(deploy).has("deploy", "stale").reads("a", "A").says("unreachable"); isError(got.Set.Problems()[0]) {
		t.Error("a stale copy is an error")
	}
	w.fetch("acme/kit:other", deploy).has("deploy", "fetch_failed stale").failed()
	w.cfg.MaxStale = time.Hour
	w.fetch(deploy).has("deploy", "stale")
	w.cfg.MaxStale = time.Nanosecond
	w.fetch(deploy).has("", "fetch_failed").says("older than")
	must(t, w.Reopen())
	w.fetch(deploy).has("deploy", "").took(1)
}

func TestOffline(t *testing.T) {
	w := deployKit(t)
	w.cfg.Host.Offline = true
	w.fetch(deploy).has("", "fetch_failed").took(0).says("offline")

	w.cfg.Host.Offline = false
	w.fetch(deploy, "acme/kit:other").has("deploy other", "")
	w.changeDeploy()
	w.fetch("acme/kit:other").has("other", "")

	// The newest commit was fetched without deploy, and this list was never asked for.
	w.cfg.Host.Offline = true
	w.fetch(deploy).has("deploy", "stale").reads("a", "A").took(0)
}

func TestRefusalIsRemembered(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			w := deployKit(t)
			pinned := "acme/kit@" + w.fetch(deploy).Commit + ":deploy"
			lock := w.lock(deploy)
			w.fetch(pinned).has("deploy", "").took(1)
			w.SetFault(gittest.Status(status))
			w.fetch(pinned).has("", "repo_denied").failed()
			w.fetch(deploy).has("", "repo_denied")

			w.cfg.Host.Offline = true
			w.fetch(deploy).has("", "repo_denied").took(0)
			w.cfg.Lock = lock
			w.fetch(deploy).has("", "repo_denied").took(0)
			w.cfg.Host.Offline = false
			w.fetch(deploy).has("", "repo_denied")

			w.SetFault(nil)
			w.fetch(deploy).has("deploy", "").took(1)
			w.fetch(deploy).has("deploy", "").took(0)
			w.cfg.Lock = nil
			w.fetch(deploy).has("deploy", "").took(1)
		})
	}
}

func TestDeletedBranchIsNotServed(t *testing.T) {
	w := deployKit(t)
	w.Push(kit, gittest.Commit{Branch: "try"})
	w.fetch("acme/kit@try:deploy").has("deploy", "")
	gittest.MustGit(t, w.Dir(kit), "branch", "-D", "try")
	w.fetch("acme/kit@try:deploy").has("", "fetch_failed")
	w.cfg.Host.Offline = true
	w.fetch("acme/kit@try:deploy").has("", "fetch_failed")
}

func TestFaultyHosts(t *testing.T) {
	for name, fault := range map[string]func() gittest.Fault{
		"429": func() gittest.Fault { return gittest.Status(http.StatusTooManyRequests) },
		"500": func() gittest.Fault { return gittest.Status(http.StatusInternalServerError) },
		"cut": gittest.CutPack, "corrupt": gittest.CorruptPack,
		"web page": func() gittest.Fault {
			return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				_, _ = w.Write([]byte("<html>Sign in</html>"))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := deployKit(t)
			w.SetFault(fault())
			w.fetch(deploy).has("", "fetch_failed").failed()

			if w.SetFault(fault().Times(2)); name == "web page" {
				w.SetFault(fault().Times(1)) // a host that is no git host twice is not asked again
			}
			w.fetch(deploy).has("deploy", "").reads("a", "A")

			w.changeDeploy()
			w.SetFault(fault())
			w.fetch(deploy).has("deploy", "stale").reads("a", "A")
			w.SetFault(nil)
			w.fetch(deploy).has("deploy", "").reads("a", "B")
		})
	}
}

func TestSilentHost(t *testing.T) {
	w := deployKit(t)
	const short, endless = 100 * time.Millisecond, time.Hour
	w.SetFault(gittest.Stall())
	w.cfg.timeouts = timeouts{endless, endless, short}
	w.fetch(deploy).has("", "fetch_failed").says("timed out").took(1)
	w.cfg.timeouts, w.cfg.Timeout = timeouts{endless, endless, endless}, short
	w.fetch(deploy).has("", "fetch_failed").says("timed out")

	w.SetFault(nil)
	w.cfg.Timeout = 0
	w.fetch(deploy).has("deploy", "")
	w.SetFault(gittest.Stall())
	w.cfg.timeouts = timeouts{short, endless, endless}
	commit := w.fetch(deploy).has("deploy", "stale").says("timed out").Commit
	w.fetch("acme/kit@"+commit+":deploy").has("deploy", "stale")

	// Where the cache cannot stand in, a slow host gets its time.
	w.SetFault(nil)
	w.Set(func(o *gittest.Options) { o.Latency = 2 * short })
	w.fetch(deploy, "acme/kit:other").has("deploy other", "")

	w.changeDeploy()
	w.cfg.timeouts = timeouts{endless, short, endless}
	w.fetch(deploy).has("deploy", "stale").reads("a", "A")
}

func TestCancel(t *testing.T) {
	w := deployKit(t)
	ctx, cancel := context.WithCancel(t.Context())
	w.SetFault(func(rw http.ResponseWriter, r *http.Request, git http.Handler) {
		cancel()
		gittest.Stall()(rw, r, git)
	})
	outcome{Result: Fetch(ctx, w.cfg, w.requests(deploy)[0]), t: t}.has("", "fetch_failed").says("canceled")
}

func answer(text string) gittest.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = io.WriteString(w, text) }
}

// The first request skips discovery, which git never does. However a host turns
// that down, the fetch goes on as git would, with its token, and no refusal stands.
func TestHostThatInsistsOnDiscovery(t *testing.T) {
	w := deployKit(t)
	w.Set(func(o *gittest.Options) { o.Token = "secret" })
	w.cfg.Host.Token = githost.HostTokens(w.URL, "secret", "")
	lock := w.lock(deploy)
	faults := map[string]gittest.Fault{
		"nothing": answer(""), "flush": answer("0000"), "NAK": answer("0008NAK\n"), "page": answer("<html>Sign in</html>"),
		"ERR": answer("0016ERR access denied\n"), "advertisement": answer("000eversion 2\n000cls-refs\n0000"),
		"moved": gittest.Redirect(w.URL + "/elsewhere"),
		"sign-in": func(rw http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(rw, r, "/login", http.StatusFound)
		},
		"hang up": func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
	}
	for _, status := range []int{400, 401, 403, 404, 405, 415, 422, 500, 501} {
		faults[http.StatusText(status)] = gittest.Status(status)
	}
	undiscovered := func(*http.Request) bool {
		return !slices.ContainsFunc(w.Requests(""), func(r gittest.Request) bool { return strings.HasSuffix(r.Path, "/info/refs") })
	}
	for name, fault := range faults {
		t.Log(name)
		w.SetFault(fault.When(undiscovered))
		w.fetch(deploy).has("deploy", "")
	}
	w.SetFault(gittest.Status(http.StatusBadRequest).When(undiscovered))
	w.emptyCache()
	w.fetch(deploy).has("deploy", "").took(5)
	w.SetFault(gittest.Status(http.StatusUnauthorized).When(undiscovered))
	w.emptyCache()
	w.cfg.Lock = lock
	w.fetch(deploy).has("deploy", "")
}

func TestHostThatRejectsRequestsForBlobs(t *testing.T) {
	w := deployKit(t)
	blob := gittest.MustGit(t, w.Dir(kit), "rev-parse", "main:"+s+"deploy/a")
	w.SetFault(gittest.Status(http.StatusUnprocessableEntity).When(func(*http.Request) bool {
		return strings.Contains(w.Requests("")[len(w.Requests(""))-1].Body, blob)
	}))
	w.fetch(deploy).has("deploy", "").reads("a", "A")
}
