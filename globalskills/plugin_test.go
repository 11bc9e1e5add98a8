package globalskills

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

const (
	marketFile = ".claude-plugin/marketplace.json"
	opsRepo    = "acme/ops"
	rotateAt   = "skills/rotate/SKILL.md"
)

// list has acme/kit list these entries, and returns the commit.
func (w *world) list(entries ...string) string {
	market := `{"plugins": [` + strings.Join(entries, ",") + `]}`
	return w.Push(kit, gittest.Commit{Files: gittest.Files{marketFile: market, "skills/own/SKILL.md": ok("own")}})
}

func (w *world) pushOps(edition string) string {
	return w.Push(opsRepo, gittest.Commit{Files: gittest.Files{
		".claude-plugin/plugin.json": `{"name": "ops"}`,
		rotateAt:                     ok("rotate") + "Run ${CLAUDE_PLUGIN_ROOT}/scripts/rotate.sh\n",
		"skills/rotate/edition":      edition,
		"skills/drain/SKILL.md":      ok("drain"),
		"scripts/rotate.sh":          "echo " + edition,
		".claude/skills/ci/SKILL.md": ok("ci"),
	}})
}

func (w *world) entry(name, repo, sha string) string {
	return fmt.Sprintf(`{"name": %q, "source": {"source": "url", "url": %q, "sha": %q}}`, name, w.CloneURL(repo), sha)
}

// marketWorld returns a world in which acme/kit lists the plugin ops of acme/ops, at a commit that is not its latest.
func marketWorld(t *testing.T) (w *world, pinned string) {
	t.Parallel()
	w = newWorld(t, gittest.Options{})
	pinned = w.pushOps("1")
	w.list(w.entry("ops", opsRepo, pinned))
	w.pushOps("unreviewed")
	return w, pinned
}

func (w *world) lockPlugins(specs ...string) *Lock {
	w.t.Helper()
	lock, problems := MakeLock(w.t.Context(), w.cfg, w.requests(specs...))
	if lock == nil {
		w.t.Fatal(problems)
	}
	w.cfg.Lock = lock
	return lock
}

func TestDirectoriesAndPluginsInTheRepo(t *testing.T) {
	w := kitWith(t, gittest.Files{
		marketFile: `{"metadata": {"pluginRoot": "./plugins"}, "renames": {"old": "bare"}, "plugins": [
			{"name": "bare", "source": "bare"},
			{"name": "ops", "source": "./plugins/bare"},
			{"name": "shared", "source": "./", "strict": false, "skills": ["./skills/one"]},
			{"name": "single", "source": "./plugins/single"},
			{"name": "lost", "source": "./lost"},
			{"name": "far", "source": {"source": "github", "repo": "acme/far"}},
			{"name": "packaged", "source": {"source": "npm", "package": "x"}}]}`,
		".agents/plugins/marketplace.json":        `{"plugins": [{"name": "cx", "source": {"source": "local", "path": "./p/cx"}}]}`,
		"plugins/bare/.claude-plugin/plugin.json": `{"skills": "./more"}`,
		"plugins/bare/skills/a/SKILL.md":          ok("a"),
		"plugins/bare/more/b/SKILL.md":            ok("renamed"),
		"plugins/bare/drafts/c/SKILL.md":          ok("c"),
		"plugins/single/SKILL.md":                 ok("single"),
		"p/cx/skills/x/SKILL.md":                  ok("x"),
		"ops/deep/down/SKILL.md":                  ok("down"),
		"opsx/other/SKILL.md":                     ok("other"),
		"skills/one/SKILL.md":                     ok("one"),
		"skills/two/SKILL.md":                     ok("two"),
	})
	for spec, names := range map[string]string{
		"ops/*": "down", "ops/a": "a", "bare/*": "a renamed", "old/a": "a", "bare/renamed": "renamed", "bare/b": "renamed",
		"shared/*": "one", "single/*": "single", "cx/*": "x", "plugins/bare/*": "c a renamed",
	} {
		w.fetch(kit+":"+spec).has(names, "")
	}
	w.fetch(kit+":bare/c").has("", "skill_not_found").says(`the plugin "bare" has no skill named "c"`)
	w.fetch(kit+":shard/*").has("", "skill_not_found").says("no skills under shard", `lists no plugin "shard"`, "shared")
	w.fetch(kit+":lost/*").has("", "skill_not_found").says(`"lost" is not there`)
	w.fetch(kit+":packaged/*").has("", "plugin_skipped").failed().says(`"npm"`)

	w.emptyCache()
	all := w.fetch(kit+":*").took(3).says(`elsewhere: "far"`, ":far/*", `cannot be fetched: "packaged"`)
	if len(all.Set.All()) != 9 {
		t.Errorf("* has %d skills", len(all.Set.All()))
	}
	w.lockPlugins(kit+":bare/b", kit+":shared/*")
	w.emptyCache()
	w.fetch(kit+":bare/b", kit+":shared/*").has("renamed one", "")
}

func TestPluginInAnotherRepo(t *testing.T) {
	w, pinned := marketWorld(t)
	got := w.fetch(kit+":ops/rotate").has("rotate", "").reads("edition", "1")
	got.reads("../../scripts/rotate.sh", "echo 1")
	if s := got.first(); s.ID != kit+":ops:rotate" || s.Repo != opsRepo || s.Commit != pinned || s.Spec != kit+":ops/rotate" {
		t.Errorf("the skill is %s of %+v", s.ID, s.Origin)
	}
	w.emptyCache()
	w.fetch(kit+":ops/drain").has("drain", "").took(5)
	w.emptyCache()
	w.fetch(kit+":ops/*").has("drain rotate", "").took(6) // only its text tells that rotate needs a file outside it
	w.fetch(kit+":ops/ci").has("", "skill_not_found").says(opsRepo)
	w.fetch(kit+":*").has("own", "plugin_skipped")
	if asked := w.Stats(opsRepo).Requests; asked > 0 {
		t.Errorf("* made %d requests to the plugin's repo", asked)
	}
}

// Neither host answers until both have been asked.
func TestCachedPluginTakesOneRoundTrip(t *testing.T) {
	w, _ := marketWorld(t)
	w.fetch(kit + ":ops/*")
	w.cfg.timeouts = timeouts{time.Minute, time.Minute, time.Minute}
	var arrived sync.WaitGroup
	arrived.Add(2)
	w.SetFault(gittest.Fault(func(rw http.ResponseWriter, r *http.Request, git http.Handler) {
		arrived.Done()
		arrived.Wait()
		git.ServeHTTP(rw, r)
	}).Times(2))
	w.fetch(kit+":ops/*").has("drain rotate", "").took(2)
}

func TestPluginFollowsItsPinOrRef(t *testing.T) {
	w, _ := marketWorld(t)
	w.fetch(kit+":ops/rotate").reads("edition", "1")
	w.list(w.entry("ops", opsRepo, w.pushOps("2")))
	w.fetch(kit+":ops/rotate").has("rotate", "").reads("edition", "2")

	w.list(`{"name": "ops", "source": {"source": "github", "repo": "acme/ops", "ref": "main"}}`)
	w.fetch(kit+":ops/rotate").reads("edition", "2")
	w.pushOps("3")
	w.fetch(kit+":ops/rotate").has("rotate", "").reads("edition", "3")

	w.list()
	w.fetch(kit+":ops/rotate").has("", "skill_not_found")
}

func TestPluginsWithOnePathDoNotMix(t *testing.T) {
	w, pinned := marketWorld(t)
	other := w.Push("beta/mono", gittest.Commit{Files: gittest.Files{
		rotateAt: ok("rotate"), "skills/rotate/edition": "beta", "kits/x/tool/SKILL.md": ok("tool"),
	}})
	w.list(w.entry("ops", opsRepo, pinned), w.entry("beta", "beta/mono", other),
		`{"name": "sub", "strict": false, "skills": ["./tool"],
			"source": {"source": "git-subdir", "url": "beta/mono", "path": "kits/x", "sha": "`+other+`"}}`)
	specs := []string{kit + ":ops/rotate", kit + ":beta/rotate", kit + ":sub/*"}
	check := func() {
		t.Helper()
		got := w.fetch(specs...).has("rotate rotate tool", "").reads("edition", "1")
		if data := textAt(t, got.Set.All()[1].Dir+"/edition"); data != "beta" || got.Set.All()[1].ID == got.first().ID {
			t.Errorf("the second plugin's skill %s has %q", got.Set.All()[1].ID, data)
		}
	}
	check()
	w.lockPlugins(specs...)
	w.emptyCache()
	check()
}

func TestOutageOfAPluginsRepo(t *testing.T) {
	w, _ := marketWorld(t)
	specs := []string{kit + ":ops/rotate", kit + ":own"}
	down := gittest.Status(http.StatusNotImplemented).For(opsRepo)
	w.SetFault(down)
	w.fetch(specs...).has("own", "fetch_failed").says(opsRepo)
	w.SetFault(nil)
	w.fetch(specs...).has("rotate own", "")

	w.list(w.entry("ops", opsRepo, w.pushOps("2")))
	w.SetFault(down)
	w.fetch(specs...).has("rotate own", "stale").reads("edition", "1")
	w.cfg.MaxStale = time.Nanosecond
	w.fetch(specs...).has("own", "fetch_failed").says("older than the limit")
}

func TestRefusalBindsAPlugin(t *testing.T) {
	for _, refusing := range []string{opsRepo, kit} {
		t.Run(refusing, func(t *testing.T) {
			w, _ := marketWorld(t)
			const spec = kit + ":ops/rotate"
			lock := w.lockPlugins(spec)
			w.cfg.Lock = nil
			w.SetFault(gittest.Status(http.StatusForbidden).For(refusing))
			w.fetch(spec).has("", "repo_denied")
			for _, w.cfg.Lock = range []*Lock{nil, lock} {
				w.SetFault(gittest.Status(http.StatusNotImplemented))
				w.fetch(spec).has("", "repo_denied")
				w.cfg.Host.Offline = true
				w.fetch(spec).has("", "repo_denied")
				w.cfg.Host.Offline = false
			}
			w.SetFault(nil)
			w.fetch(spec).has("rotate", "")
		})
	}
}

func TestPolicyAppliesToAPluginsRepo(t *testing.T) {
	w, _ := marketWorld(t)
	specs := []string{kit + ":ops/rotate", kit + ":own"}
	lock := w.lockPlugins(specs...)
	var err error
	w.cfg.Host.Sources, err = githost.NewSourcePolicy([][]string{{kit}}, nil)
	must(t, err)
	for _, w.cfg.Lock = range []*Lock{nil, lock} {
		w.fetch(specs...).has("own", "source_denied")
		if asked := w.Stats(opsRepo).Requests; asked > 0 {
			t.Errorf("the denied repo got %d requests", asked)
		}
	}
}

func TestMarketplaceNamesNothingLocal(t *testing.T) {
	w, _ := marketWorld(t)
	git := func(url string) string { return fmt.Sprintf(`{"source": "url", "url": %q}`, url) }
	sources := []string{
		git(w.Dir(opsRepo)), git("file://" + w.Dir(opsRepo)), git("../ops.git"), git("ext::true"),
		git(strings.Replace(w.CloneURL(opsRepo), "://", "://me:hunter2@", 1)),
		`"../ops"`, fmt.Sprintf("%q", w.Dir(opsRepo)), `{"source": "command", "command": "true"}`,
		`{"source": "git-subdir", "url": "acme/ops", "path": "../x"}`,
		`{"source": "github", "repo": "acme/ops", "sha": "main"}`, `{"source": "github", "repo": "acme/ops", "sha": 1}`,
	}
	var entries, specs []string
	for i, source := range sources {
		entries = append(entries, fmt.Sprintf(`{"name": "p%d", "source": %s}`, i, source))
		specs = append(specs, fmt.Sprintf("%s:p%d/*", kit, i))
	}
	w.list(entries...)
	for _, result := range w.fetch(specs...).took(3).Specs {
		if result.Err == nil || !strings.Contains(result.Err.Error(), "is not fetched") {
			t.Errorf("%s: %v", result.Spec, result.Err)
		}
	}
	if strings.Contains(fmt.Sprint(w.fetch(specs[4]).Set.Problems()), "hunter2") {
		t.Error("a problem shows the password")
	}
}

func TestLockPinsMarketplaceAndPlugin(t *testing.T) {
	w, _ := marketWorld(t)
	const spec = kit + ":ops/*"
	market := w.list(`{"name": "ops", "source": {"source": "github", "repo": "acme/ops"}}`)
	tip := w.pushOps("2")
	pin := w.lockPlugins(spec).Skills()[1]
	if pin.Repo != kit || pin.Commit != market || pin.Path != rotateAt || pin.Locator != "git+acme/ops#"+tip {
		t.Errorf("the entry is %+v", pin)
	}
	w.pushOps("3")
	w.list()
	w.emptyCache()
	w.fetch(spec).has("drain rotate", "").took(3)
	got := w.fetch(spec).has("drain rotate", "").took(0)
	if data := textAt(t, got.Set.All()[1].Dir+"/edition"); data != "2" {
		t.Errorf("the edition is %s", data)
	}

	refreshed := Refresh(t.Context(), w.cfg, w.requests(spec)[0], got.Result)
	defer refreshed.Close()
	if refreshed.Set != got.Set {
		t.Error("a refresh that found no change made a new set")
	}
	w.SetFault(gittest.Status(http.StatusForbidden).For(opsRepo))
	refused := Refresh(t.Context(), w.cfg, w.requests(spec)[0], refreshed)
	defer refused.Close()
	outcome{Result: refused, t: t}.has("", "repo_denied")
}

func TestEditedLocatorIsChecked(t *testing.T) {
	w, pinned := marketWorld(t)
	const spec = kit + ":ops/rotate"
	pins := w.lockPlugins(spec).Skills()
	for locator, code := range map[string]string{
		"git+" + w.Dir(opsRepo) + "#" + pinned: "source_denied",
		"git+acme/ops#main":                    "lock_mismatch",
		"git+acme/ops#" + w.pushOps("2"):       "lock_mismatch",
	} {
		pins[0].Locator = locator
		var err error
		w.cfg.Lock, err = newLock(pins)
		must(t, err)
		w.fetch(spec).has("", code)
	}
}

func TestPluginInAnArchive(t *testing.T) {
	w, _ := marketWorld(t)
	site := sitetest.Start(t, gittest.Options{})
	publish := func(edition string) (digest string) {
		packed := sitetest.Zip(gittest.Commit{Files: gittest.Files{
			"ops-1.0/" + rotateAt: ok("rotate"), "ops-1.0/skills/rotate/edition": edition, "ops-1.0/draft/SKILL.md": ok("draft"),
		}})
		site.Put("/download", packed)
		return strings.TrimPrefix(sitetest.Digest(packed), "sha256:")
	}
	entry := func(name, path, digest string) string {
		return fmt.Sprintf(`{"name": %q, "source": {"source": "archive", "url": %q, "sha256": %q}}`, name, site.URL+path, digest)
	}
	site.Put("/lone.zip", sitetest.Zip(gittest.Commit{Files: gittest.Files{"lone/SKILL.md": ok("lone")}}))
	digest := publish("1")
	w.list(entry("ops", "/download", strings.ToUpper(digest)), entry("moving", "/download", ""),
		entry("wrong", "/download", strings.Repeat("0", 64)), entry("lone", "/lone.zip", ""))

	w.fetch(kit+":ops/*").has("rotate", "").reads("edition", "1")
	w.fetch(kit+":lone/*").has("lone", "")
	w.fetch(kit+":wrong/*", kit+":own").has("own", "fetch_failed").says(digest)
	lock := w.lockPlugins(kit + ":moving/rotate")
	if got, want := lock.Skills()[0].Locator, "archive+"+site.URL+"/download#sha256:"+digest; got != want {
		t.Errorf("the locator is %s, want %s", got, want)
	}
	publish("2")
	w.fetch(kit+":moving/rotate").has("rotate", "").reads("edition", "1").took(0)
	w.cfg.Lock = nil
	w.fetch(kit+":moving/rotate").has("rotate", "").reads("edition", "2")

	site.SetFault(gittest.Status(http.StatusForbidden))
	w.fetch(kit+":ops/*").has("", "repo_denied")
	w.cfg.Host.Offline = true
	w.fetch(kit+":ops/*").has("", "repo_denied")
}

func TestMarketplaceInAnArchive(t *testing.T) {
	w, pinned := marketWorld(t)
	site := sitetest.Start(t, gittest.Options{})
	market := `{"plugins": [` + w.entry("ops", opsRepo, pinned) + `]}`
	site.Put("/market.zip", sitetest.Zip(gittest.Commit{Files: gittest.Files{marketFile: market}}))
	spec := site.URL + "/market.zip:ops/rotate"
	w.fetch(spec).has("rotate", "").reads("edition", "1")
	w.lockPlugins(spec)
	w.emptyCache()
	w.fetch(spec).has("rotate", "").reads("edition", "1")
}

func TestTokenStaysWithItsHost(t *testing.T) {
	w, _ := marketWorld(t)
	other := gittest.Start(t, gittest.Options{})
	commit := other.Push(opsRepo, gittest.Commit{Files: gittest.Files{rotateAt: ok("rotate")}})
	w.list(fmt.Sprintf(`{"name": "ops", "source": {"source": "url", "url": %q, "sha": %q}}`, other.CloneURL(opsRepo), commit))
	w.Set(func(o *gittest.Options) { o.Token = "secret" })
	w.cfg.Host.Token = githost.HostTokens(w.URL, "secret", "")
	w.fetch(kit+":ops/*").has("rotate", "")
	for _, request := range other.Requests("") {
		if request.Header.Get("Authorization") != "" {
			t.Errorf("%s got the marketplace's token", request.Path)
		}
	}
}

func TestPublicMarketplaceLeadsToNoPrivateAddress(t *testing.T) {
	w, _ := marketWorld(t)
	request := w.requests(kit + ":ops/rotate")[0]
	// The address is only judged. The marketplace is still fetched from the test's host.
	request.location.URL = "https://93.184.216.34/acme/kit.git"
	result := Fetch(t.Context(), w.cfg, request)
	defer result.Close()
	outcome{result, t, w.Stats(opsRepo)}.has("", "source_denied").says("private address").took(0)
}

func TestLargePluginIsACollection(t *testing.T) {
	w, _ := marketWorld(t)
	files := gittest.Files{}
	for i := range 60 {
		files[fmt.Sprintf("skills/s%d/SKILL.md", i)] = ok(fmt.Sprint("s", i))
		files[fmt.Sprintf("skills/s%d/note", i)] = fmt.Sprint(i)
	}
	w.list(w.entry("big", "acme/big", w.Push("acme/big", gittest.Commit{Files: files})))
	got := w.fetch(kit + ":big/*").took(5)
	must(t, got.Verify(t.Context()))
	w.cfg.Host.Offline = true
	if got = w.fetch(kit + ":big/*").lists("SKILL.md note"); len(got.Set.All()) != 60 {
		t.Errorf("offline there are %d skills", len(got.Set.All()))
	}
}

func textAt(t *testing.T, name string) string {
	data, err := os.ReadFile(name)
	must(t, err)
	return string(data)
}

func FuzzPluginLocator(f *testing.F) {
	f.Add("git+https://example.com/a#b.git#" + strings.Repeat("a", 40))
	f.Add("archive+https://example.com/a.zip#sha256:" + strings.Repeat("0", 64))
	f.Fuzz(func(t *testing.T, locator string) {
		from, isPlugin, err := parsePluginLocator(locator)
		if !isPlugin || err != nil {
			return
		}
		revision := pinsInPlugin([]LockedSkill{{}}, from)[0].Commit
		if again, _, err := parsePluginLocator(pluginLocator(from, revision)); again != from || err != nil {
			t.Errorf("%q came back as %+v (%v)", locator, again, err)
		}
	})
}

func TestAPluginExpiresWithoutItsMarketplace(t *testing.T) {
	w, _ := marketWorld(t)
	specs := []string{kit + ":ops/rotate", kit + ":own"}
	w.cfg.MaxStale = time.Hour
	w.fetch(specs...)
	w.SetFault(gittest.Status(http.StatusNotImplemented).For(opsRepo))
	got := w.fetch(specs...).has("rotate own", "stale")
	left := got.WithoutExpired(got.Expires())
	if all := left.Set.All(); len(all) != 1 || all[0] != got.Specs[1].Skills[0] {
		t.Errorf("left are %v, want only own", all)
	}
	if left.Specs[0].Status != Expired || !left.Expires().IsZero() {
		t.Errorf("the plugin is %v, and the next expiry at %v", left.Specs[0].Status, left.Expires())
	}
}

func TestALockKeepsNoSignatureOfAPlugin(t *testing.T) {
	w, _ := marketWorld(t)
	site := sitetest.Start(t, gittest.Options{})
	site.Put("/ops.zip", sitetest.Zip(gittest.Commit{Files: gittest.Files{rotateAt: ok("rotate"), "README": ""}}))
	site.SetFault(gittest.Status(http.StatusForbidden).When(func(r *http.Request) bool {
		return r.URL.Query().Get("sig") != "hush"
	}))
	w.list(fmt.Sprintf(`{"name": "ops", "source": {"source": "archive", "url": %q}}`, site.URL+"/ops.zip?v=2&sig=hush"))
	if locator := w.lockPlugins(kit + ":ops/*").Skills()[0].Locator; strings.Contains(locator, "hush") {
		t.Errorf("the locator is %s", locator)
	}
	w.emptyCache()
	w.fetch(kit+":ops/*").has("rotate", "")
	w.fetch(kit+":ops/*").has("rotate", "").took(0)
	w.cfg.Host.Offline = true
	w.fetch(kit+":ops/*").has("rotate", "")
}
