package globalskills

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

func init() { backends["site"] = newSiteBackend }

// A webHost is the part of a backend that sites and archives share. It is private.
type webHost struct {
	*sitetest.Fixture
	files   gittest.Files
	down    atomic.Bool
	refused sync.Map
}

func newWebHost(w *world, serve gittest.Fault) *webHost {
	h := &webHost{Fixture: sitetest.Start(w.t, gittest.Options{}), files: gittest.Files{}}
	h.SetFault(func(rw http.ResponseWriter, r *http.Request, site http.Handler) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch refused, _ := h.refused.Load(token); {
		case h.down.Load():
			unavailable(rw, r, site)
		case refused == true, token == "":
			rw.WriteHeader(http.StatusForbidden)
		default:
			serve(rw, r, site)
		}
	})
	return h
}

func unavailable(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Retry-After", "3600") // spares the retries
	w.WriteHeader(http.StatusServiceUnavailable)
}

func (h *webHost) setDown(down bool)                     { h.down.Store(down) }
func (h *webHost) setRefused(token string, refused bool) { h.refused.Store(token, refused) }

type siteBackend struct{ *webHost }

func newSiteBackend(w *world) backend {
	return siteBackend{newWebHost(w, func(w http.ResponseWriter, r *http.Request, site http.Handler) { site.ServeHTTP(w, r) })}
}

func (b siteBackend) isFlat()                  {}
func (b siteBackend) spec(skill string) string { return b.URL + ":" + skill }
func (b siteBackend) remove()                  { b.Remove(sitetest.V2.Index()) }
func (b siteBackend) requestCount() int        { return len(requestsOf(b.Fixture)) }

func (b siteBackend) publish(files gittest.Files) {
	maps.Copy(b.files, files)
	list := map[string]gittest.Commit{}
	for name, content := range b.files {
		if below, isPublished := strings.CutPrefix(name, s); isPublished {
			skill, file, _ := strings.Cut(below, "/")
			if list[skill].Files == nil {
				list[skill] = gittest.Commit{Files: gittest.Files{}}
			}
			list[skill].Files[file] = content
		}
	}
	b.Publish(sitetest.V2, list)
}

// requestsOf returns the paths that were asked for. The older index is left out, since a
// client that no longer needs it may hang up before it has asked, or the server hear of it late.
func requestsOf(site *sitetest.Fixture) (paths []string) {
	for _, r := range site.Requests("") {
		if r.Path != sitetest.V1.Index() {
			paths = append(paths, r.Path)
		}
	}
	return paths
}

// A web is a site and a cache.
type web struct {
	*world
	site *sitetest.Fixture
}

func newWeb(t *testing.T) *web {
	t.Parallel()
	return &web{newWorld(t, gittest.Options{}), sitetest.Start(t, gittest.Options{})}
}

// get makes one start. Each spec is what follows the site's origin.
func (w *web) get(specs ...string) outcome {
	w.t.Helper()
	w.site.Reset()
	for i := range specs {
		specs[i] = w.site.URL + specs[i]
	}
	got := w.fetch(specs...)
	got.stats.Requests = len(requestsOf(w.site))
	return got
}

func (o outcome) is(want Status) outcome {
	o.t.Helper()
	if got := o.Specs[0]; got.Status != want {
		o.t.Errorf("the status is %s, want %s: %v", got.Status, want, got.Problems)
	}
	return o
}

// threeSkills has deploy with a file a, and lone and other without any.
func threeSkills(a string) map[string]gittest.Commit {
	return map[string]gittest.Commit{
		"deploy": {Files: gittest.Files{"SKILL.md": ok("deploy"), "a": a}},
		"lone":   {Files: gittest.Files{"SKILL.md": ok("lone")}},
		"other":  {Files: gittest.Files{"SKILL.md": ok("other")}},
	}
}

// together holds each request of a list of paths back until all have come, which proves that they share a round trip.
func together(paths ...string) gittest.Fault {
	var missing atomic.Int32
	missing.Store(int32(len(paths)))
	all := make(chan struct{})
	return func(w http.ResponseWriter, r *http.Request, site http.Handler) {
		if slices.Contains(paths, r.URL.Path) {
			if missing.Add(-1) == 0 {
				close(all)
			}
			select {
			case <-all:
			case <-r.Context().Done():
			}
		}
		site.ServeHTTP(w, r)
	}
}

func TestASiteSendsOnlyTheNamedSkills(t *testing.T) {
	w := newWeb(t)
	w.site.Publish(sitetest.V2, threeSkills("A"))
	w.get(":deploy").has("deploy", "").took(2).reads("a", "A").at("deploy/SKILL.md")
	w.get(":deploy").has("deploy", "").took(2) // the index, and beside it the first bytes of the download
	sent := slices.DeleteFunc(w.site.Requests(""), func(r gittest.Request) bool { return r.Path != sitetest.V2.Index() })
	if sent[len(sent)-1].Bytes != 0 {
		t.Error("the unchanged index was sent again")
	}
	w.get(":deploy", ":lone").has("deploy lone", "").took(4)

	next := threeSkills("A")
	next["other"].Files["b"] = "B"
	w.site.Publish(sitetest.V2, next)
	w.get(":deploy").has("deploy", "").took(2)
	w.get("").has("deploy lone other", "").took(5)
	w.get(":deplyo").has("", "skill_not_found").says("the site has no", "deploy").took(1)

	w.cfg.Host.Offline = true
	w.get(":other").has("other", "stale").took(0)
}

func TestTheOlderIndexTakesNoMoreRoundTrips(t *testing.T) {
	w := newWeb(t)
	w.site.Publish(sitetest.V1, threeSkills("A"))
	indexes := []string{sitetest.V1.Index(), sitetest.V2.Index()}
	files := []string{string(sitetest.V1) + "deploy/SKILL.md", string(sitetest.V1) + "deploy/a"}
	for _, paths := range [][]string{indexes, files} {
		w.emptyCache()
		w.site.SetFault(together(paths...))
		w.get(":deploy").has("deploy", "").took(3).reads("a", "A")
	}
	w.site.SetFault(together(slices.Concat(indexes, files)...))
	w.get(":deploy").has("deploy", "").took(3).reads("a", "A")
	for _, r := range w.site.Requests("") {
		if r.Bytes > 0 && r.Path != sitetest.V2.Index() {
			t.Errorf("%s was sent again", r.Path)
		}
	}
}

func TestTheOlderIndexDoesNotHideAChange(t *testing.T) {
	w := newWeb(t)
	w.site.Publish(sitetest.V1, threeSkills("A"))
	first := w.get(":deploy").reads("a", "A")
	lock := w.lock(w.site.URL + ":deploy")
	w.site.Publish(sitetest.V1, threeSkills("B"))
	if w.get(":deploy").reads("a", "B").Commit == first.Commit {
		t.Error("two contents have one revision")
	}
	first.reads("a", "A")
	w.site.SetFault(unavailable)
	w.get(":deploy").is(Stale).reads("a", "B")
	w.site.SetFault(nil)

	w.cfg.Lock = lock
	w.get(":deploy").has("deploy", "").reads("a", "A").took(0)
	w.emptyCache()
	w.get(":deploy").has("", "lock_mismatch")
	w.site.Publish(sitetest.V1, threeSkills("A"))
	w.get(":deploy").has("deploy", "").took(2)

	w.cfg.Lock = nil
	w.site.Remove(string(sitetest.V1) + "deploy/a")
	w.get(":deploy").has("deploy", "file_not_found")
}

func page(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	fmt.Fprint(w, "<!DOCTYPE html><p>Hello")
}

func TestWhichIndexCounts(t *testing.T) {
	signIn := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, "/sign-in", http.StatusFound)
	}
	for name, c := range map[string]struct {
		newer      gittest.Fault
		both       Status
		reads      string
		alone      Status
		aloneCause string
	}{
		"there":   {func(w http.ResponseWriter, r *http.Request, h http.Handler) { h.ServeHTTP(w, r) }, Fresh, "new", Fresh, ""},
		"missing": {gittest.Status(http.StatusNotFound), Fresh, "old", Removed, "publishes no skills"},
		"bucket":  {gittest.Status(http.StatusForbidden), Fresh, "old", Denied, "SKILLDRIVER_SITE_TOKENS"},
		"page":    {page, Fresh, "old", Unavailable, "is a web page"},
		"sign-in": {signIn, Fresh, "old", Denied, "/sign-in"},
		"down":    {unavailable, Unavailable, "", Unavailable, "503"},
		"endless": {sitetest.Endless(1<<20, 0), Unavailable, "", Unavailable, "8.0 MiB"},
		"later": {func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			fmt.Fprint(w, `{"$schema": "https://schemas.agentskills.io/discovery/9.0.0/schema.json", "skills": {}}`)
		}, Fresh, "old", Unavailable, "9.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWeb(t)
			w.site.Put("/sign-in", []byte("<html>"))
			w.site.Publish(sitetest.V2, threeSkills("new"))
			w.site.SetFault(sitetest.At(sitetest.V2.Index(), c.newer))
			if got := w.get(":deploy").is(c.alone); c.aloneCause != "" {
				got.says(c.aloneCause)
			}
			w.site.Publish(sitetest.V1, threeSkills("old"))
			if got := w.get(":deploy").is(c.both); c.reads != "" {
				got.reads("a", c.reads)
			}
			w.get(sitetest.V1.Index()+":deploy").reads("a", "old")
		})
	}
}

func TestABadArtifactCostsItsSkillAlone(t *testing.T) {
	archive := func(c gittest.Commit) func(*web, *sitetest.Entry) {
		return func(w *web, e *sitetest.Entry) {
			e.Type, e.Digest = "archive", sitetest.Digest(sitetest.Zip(c))
			w.site.Put(string(sitetest.V2)+e.URL, sitetest.Zip(c))
		}
	}
	fault := func(f gittest.Fault) func(*web, *sitetest.Entry) {
		return func(w *web, _ *sitetest.Entry) { w.site.SetFault(sitetest.At("/lone/", f)) }
	}
	for name, c := range map[string]struct {
		spoil       func(*web, *sitetest.Entry)
		code, cause string
	}{
		"wrong digest": {func(_ *web, e *sitetest.Entry) { e.Digest = sitetest.Digest(nil) }, "fetch_failed", "digest is wrong"},
		"no digest":    {func(_ *web, e *sitetest.Entry) { e.Digest = "" }, "invalid_skill", "digest"},
		"other type":   {func(_ *web, e *sitetest.Entry) { e.Type = "bundle" }, "invalid_skill", "bundle"},
		"local file":   {func(_ *web, e *sitetest.Entry) { e.URL = "file:///SKILL.md" }, "invalid_skill", "https"},
		"missing":      {fault(gittest.Status(http.StatusNotFound)), "fetch_failed", "404"},
		"refused":      {fault(gittest.Status(http.StatusForbidden)), "repo_denied", "403"},
		"endless":      {fault(sitetest.Endless(1<<20, 0)), "too_large", "2.0 MiB"},
		"no archive":   {func(_ *web, e *sitetest.Entry) { e.Type = "archive" }, "invalid_archive", "not a zip"},
		"no SKILL.md":  {archive(gittest.Commit{Files: gittest.Files{"a": "", "b": ""}}), "invalid_archive", "SKILL.md"},
		"escape":       {archive(gittest.Commit{Files: gittest.Files{"SKILL.md": "", "../other/x": ""}}), "invalid_archive", "outside"},
		"too deep":     {archive(gittest.Commit{Files: gittest.Files{strings.Repeat("d/", 200) + "x": ""}}), "too_large", "levels"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWeb(t)
			entries := w.site.Publish(sitetest.V2, threeSkills("A"))
			c.spoil(w, &entries[1])
			w.site.PutIndex(sitetest.V2, entries)
			w.get(":*").has("deploy other", c.code).says(c.cause, "lone")
			w.get(":lone", ":deploy").has("deploy", c.code).says(c.cause).failed()

			w.site.SetFault(nil)
			w.site.Publish(sitetest.V2, threeSkills("A"))
			w.get(":*").has("deploy lone other", "")
		})
	}
}

func TestAnAnswerThatOnlyDripsIsGivenUp(t *testing.T) {
	w := newWeb(t)
	w.site.Publish(sitetest.V2, threeSkills("A"))
	w.cfg.timeouts = timeouts{quickAnswer: time.Minute, quickSilence: time.Minute, silence: 3 * time.Second}
	w.site.SetFault(sitetest.At("/lone/", sitetest.Endless(1, 10*time.Millisecond)))
	w.get(":*").has("deploy other", "fetch_failed").says("next to nothing")
}

func TestAnOutageOfOneArtifactKeepsItsLastGoodCopy(t *testing.T) {
	w := newWeb(t)
	w.site.Publish(sitetest.V2, threeSkills("A"))
	w.get(":*")
	w.site.Publish(sitetest.V2, threeSkills("B"))
	w.site.SetFault(sitetest.At("/deploy/", unavailable))
	w.get(":*").has("deploy lone other", "stale").reads("a", "A")
	w.cfg.MaxStale = time.Nanosecond
	w.get(":*").has("lone other", "fetch_failed")
	w.site.SetFault(nil)
	w.get(":*").has("deploy lone other", "").reads("a", "B")
}

func TestALockedSiteNeedsNoIndex(t *testing.T) {
	w := newWeb(t)
	entries := w.site.Publish(sitetest.V2, threeSkills("A"))
	w.cfg.Lock = w.lock(w.site.URL)
	w.site.Remove(sitetest.V2.Index())
	w.emptyCache()
	w.get("").has("deploy lone other", "").took(3)
	w.get("").has("deploy lone other", "").took(0)

	w.emptyCache()
	w.site.Put(string(sitetest.V2)+entries[1].URL, []byte(ok("lone")+"more"))
	if got := w.get("").says("digest is wrong", "lock --update"); len(got.Set.All()) != 2 {
		t.Errorf("got %v", got.Set.All())
	}
}

func TestASiteKeepsItsSecrets(t *testing.T) {
	w := newWeb(t)
	const token, signature = "the-token", "the-signature"
	w.cfg.Host.SiteToken = func(_ context.Context, origin string) (string, error) {
		return map[string]string{w.site.URL: token}[origin], nil
	}
	cdn := sitetest.Start(t, gittest.Options{})
	entries := cdn.Publish(sitetest.V2, threeSkills("A"))
	entries[0].URL = cdn.URL + string(sitetest.V2) + entries[0].URL + "?sig=cdn-" + signature
	w.site.PutIndex(sitetest.V2, entries)
	w.site.SetFault(func(rw http.ResponseWriter, r *http.Request, site http.Handler) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token || r.URL.Query().Get("sig") != signature:
			rw.WriteHeader(http.StatusUnauthorized)
		case path.Base(r.URL.Path) == "SKILL.md":
			http.Redirect(rw, r, cdn.URL+r.URL.Path, http.StatusFound)
		default:
			site.ServeHTTP(rw, r)
		}
	})
	cdn.SetFault(func(rw http.ResponseWriter, r *http.Request, site http.Handler) {
		if told := fmt.Sprint(r.Header, r.URL); strings.Contains(told, token) || strings.Contains(told, "="+signature) {
			t.Errorf("another origin was told %s", told)
		}
		if strings.Contains(r.URL.Path, "/deploy/") && r.URL.RawQuery == "" {
			rw.WriteHeader(http.StatusForbidden)
			return
		}
		site.ServeHTTP(rw, r)
	})
	spec := "/?sig=" + signature + ":*"
	w.get(spec).has("deploy lone other", "")
	w.cfg.Lock = w.lock(w.site.URL + spec)
	w.emptyCache()
	w.get(spec).has("deploy lone other", "")
	w.cfg.Lock = nil
	w.get(spec).has("deploy lone other", "")
	refused := w.get("/?sig=old-" + signature).is(Denied)
	told := fmt.Sprintf("%+v %+v %v", w.lock(w.site.URL+spec), refused.Set.Problems(), filesUnder(t, w.cfg.Cache.Path()))
	if strings.Contains(told, signature) || w.cacheHolds(signature) || w.cacheHolds(token) {
		t.Errorf("a secret is in the cache, or in %s", told)
	}
}

func TestThePolicyJudgesWhereASiteLeads(t *testing.T) {
	w := newWeb(t)
	cdn := sitetest.Start(t, gittest.Options{})
	entries := w.site.Publish(sitetest.V2, threeSkills("A"))
	entries[1].URL = cdn.URL + "/lone.md"
	w.site.PutIndex(sitetest.V2, entries)
	w.site.SetFault(sitetest.At("/other/", gittest.Redirect(cdn.URL)))
	var err error
	w.cfg.Host.Sources, err = githost.NewSourcePolicy([][]string{{w.site.URL}}, nil)
	must(t, err)
	w.get(":*").has("deploy", "source_denied source_denied")
	_, _, problems := Resolve([]string{cdn.URL + ":a", cdn.URL + "/kit.zip?sig=hush"}, w.cfg.Host)
	if text := fmt.Sprint(problems); strings.Count(text, "source_denied") != 2 || strings.Contains(text, "hush") {
		t.Errorf("the problems are %s", text)
	}
	if asked := cdn.Stats("").Requests; asked > 0 {
		t.Errorf("the denied host got %d requests", asked)
	}

	policy := w.cfg.Host.Sources
	w.cfg.Host.Sources = nil
	cdn.Put("/lone.md", []byte(ok("lone")))
	w.get(":lone").has("lone", "")
	w.cfg.Host.Sources = policy
	w.get(":lone").has("", "source_denied")
}

func TestSitesAndArchivesInAnNPMList(t *testing.T) {
	for entry, want := range map[npmSkill]string{
		{Source: "docs.example.com", SourceType: "well-known"}:                                                                     "https://docs.example.com:a",
		{Source: "wellknown/docs.example.com", SourceType: "well-known"}:                                                           "https://docs.example.com:a",
		{Source: "https://example.com/docs/", SourceType: "well-known"}:                                                            "https://example.com/docs/.well-known/:a",
		{Source: "https://example.com/kit.zip?ref=v1", SourceType: "url"}:                                                          "https://example.com/kit.zip?ref=v1:a",
		{Source: "example.com", SourceType: "well-known", SourceURL: "https://www.example.com/docs/.well-known/skills/a/SKILL.md"}: "https://www.example.com/docs/.well-known/:a",
		{Source: "example.com", SourceType: "well-known", SourceURL: "https://cdn.example.com/a.zip"}:                              "https://example.com:a",
	} {
		if spec, err := ParseSpec(entry.spec("a")); err != nil || spec.String() != want {
			t.Errorf("%+v gives %s (%v), want %s", entry, spec, err, want)
		}
	}
}

func TestAPublicDownloadLiftsNoRefusalOfTheIndex(t *testing.T) {
	t.Parallel()
	sc := newScene(t, newSiteBackend)
	lock := sc.lock(sc.spec("deploy"))
	sc.emptyCache()
	sc.backend.(siteBackend).SetFault(func(rw http.ResponseWriter, r *http.Request, site http.Handler) {
		if path.Base(r.URL.Path) == path.Base(sitetest.V2.Index()) {
			rw.WriteHeader(http.StatusForbidden)
			return
		}
		site.ServeHTTP(rw, r)
	})
	sc.start(Denied)
	sc.cfg.Lock = lock
	sc.start(Denied)
	sc.cfg.Host.Offline = true
	sc.start(Denied)
}
