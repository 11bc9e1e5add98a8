package globalskills

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/skills"
)

// An indexBackend publishes deploy and lone in an index. It returns the spec of both, and a
// call that has the host answer for deploy with a status, or as usual for 0.
type indexBackend func(w *world) (spec string, answer func(status int))

func siteIndex(w *world) (string, func(int)) {
	site, list := sitetest.Start(w.t, gittest.Options{}), threeSkills("A")
	delete(list, "other")
	site.Publish(sitetest.V2, list)
	return site.URL, func(status int) {
		site.SetFault(nil)
		if status != 0 {
			site.SetFault(sitetest.At("/deploy/", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				w.WriteHeader(status)
			}))
		}
	}
}

func ociIndex(w *world) (string, func(int)) {
	o := asRegistry(w)
	o.withMembers("deploy", "lone")
	return o.at(":v1"), func(status int) {
		o.serve(func(w http.ResponseWriter, r *http.Request) {
			if status != 0 && strings.Contains(r.URL.Path, "/acme/deploy/") {
				ocitest.Fail(w, status, "MANIFEST_UNKNOWN")
			} else {
				o.ServeHTTP(w, r)
			}
		})
	}
}

func (w *world) refreshAnew(spec string) outcome {
	w.t.Helper()
	result := Refresh(w.t.Context(), w.cfg, w.requests(spec)[0], nil)
	w.t.Cleanup(func() { _ = result.Close() })
	return outcome{Result: result, t: w.t}
}

// withEachCachedIndex runs a test for each kind of index, after a first fetch.
func withEachCachedIndex(t *testing.T, test func(w *world, spec string, answer func(status int))) {
	t.Helper()
	for name, publish := range map[string]indexBackend{"site": siteIndex, "oci": ociIndex} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, gittest.Options{})
			spec, answer := publish(w)
			w.fetch(spec).has("deploy lone", "")
			test(w, spec, answer)
		})
	}
}

func TestARefreshNoticesAWithdrawnMember(t *testing.T) {
	withEachCachedIndex(t, func(w *world, spec string, answer func(status int)) {
		w.refreshAnew(spec).has("deploy lone", "")
		answer(http.StatusNotImplemented)
		w.refreshAnew(spec).has("deploy lone", "")

		for status, code := range map[int]string{http.StatusForbidden: "repo_denied", http.StatusNotFound: "fetch_failed"} {
			answer(status)
			w.refreshAnew(spec).has("lone", code)
			w.fetch(spec).has("lone", code)
			answer(http.StatusNotImplemented)
			w.fetch(spec).has("lone", code)
			w.cfg.Host.Offline = true
			w.fetch(spec).has("lone", code+" stale")
			w.cfg.Host.Offline = false
			answer(0)
			w.fetch(spec).has("deploy lone", "")
		}

		w.cfg.Lock = w.lockPlugins(spec)
		w.fetch(spec).has("deploy lone", "")
		answer(http.StatusNotFound)
		w.refreshAnew(spec).has("deploy lone", "")
		answer(http.StatusForbidden)
		w.refreshAnew(spec).has("lone", "repo_denied")
		w.fetch(spec).has("lone", "repo_denied")
		answer(0)
		w.fetch(spec).has("deploy lone", "")
	})
}

func TestThePolicyJudgesACachedMemberOfACollection(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	o.withMembers("deploy", "lone")
	o.fetch(o.at(":v1")).has("deploy lone", "")
	o.cfg.Host.Sources = sourcePolicy(t, o.host+"/"+kit, o.host+"/acme/lone")
	o.fetch(o.at(":v1")).has("lone", "source_denied")
}

func TestAStartNoticesAWithdrawnMember(t *testing.T) {
	withEachCachedIndex(t, func(w *world, spec string, answer func(status int)) {
		answer(http.StatusNotImplemented)
		w.fetch(spec).has("deploy lone", "")
		for status, code := range map[int]string{http.StatusForbidden: "repo_denied", http.StatusNotFound: "fetch_failed"} {
			answer(status)
			w.fetch(spec).has("lone", code)
			w.cfg.Host.Offline = true
			w.fetch(spec).has("lone", code+" stale")
			w.cfg.Host.Offline = false
			answer(0)
			w.fetch(spec).has("deploy lone", "")
		}
	})
}

func TestMembersAreAskedAboutBesideTheIndex(t *testing.T) {
	t.Parallel()
	w, site := newWorld(t, gittest.Options{}), sitetest.Start(t, gittest.Options{})
	entries := site.Publish(sitetest.V2, threeSkills("A"))
	w.fetch(site.URL+":deploy").has("deploy", "")
	site.SetFault(together(sitetest.V2.Index(), string(sitetest.V2)+entries[0].URL))
	site.Reset()
	w.fetch(site.URL+":deploy").has("deploy", "")
	if asked := requestsOf(site); len(asked) != 2 {
		t.Errorf("asked for %q, want the index and one download", asked)
	}
}

func TestOneWithdrawnMemberOfASampleHasAllChecked(t *testing.T) {
	t.Parallel()
	w, site := newWorld(t, gittest.Options{}), sitetest.Start(t, gittest.Options{})
	const count = webclient.MaxParallel + 8
	list := map[string]gittest.Commit{}
	for i := range count {
		name := fmt.Sprint("s", i)
		list[name] = gittest.Commit{Files: gittest.Files{"SKILL.md": ok(name)}}
	}
	site.Publish(sitetest.V2, list)
	if got := len(w.fetch(site.URL).Set.All()); got != count {
		t.Fatalf("got %d skills, want %d", got, count)
	}
	site.SetFault(sitetest.At("SKILL.md", gittest.Status(http.StatusForbidden)))
	w.fetch(site.URL).has("", strings.TrimSpace(strings.Repeat("repo_denied ", count)))
}

// What a member reached in another would outlast that one's block, withdrawal and lock mismatch.
func TestAMemberHasNoFileOfAnother(t *testing.T) {
	main := ok("deploy") + "Read ../lone/a, and all of ../lone/.\n"
	publishers := map[string]func(w *world) (spec string){
		"site": func(w *world) string {
			site := sitetest.Start(w.t, gittest.Options{})
			site.Publish(sitetest.V2, map[string]gittest.Commit{
				"deploy": {Files: gittest.Files{"SKILL.md": main}},
				"lone":   {Files: gittest.Files{"SKILL.md": ok("lone"), "a": "A"}},
			})
			return site.URL
		},
		"oci": func(w *world) string {
			o, deploy := asRegistry(w), agentSkillWith("deploy", main)
			lone := o.withMembers("lone")[0]
			o.Put("acme/deploy", "1.0", deploy)
			o.Put(kit, "v1", collectionOf(memberAt("deploy", o.host+"/acme/deploy:1.0", deploy), lone))
			return o.at(":v1")
		},
	}
	for name, publish := range publishers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, gittest.Options{})
			spec := publish(w)
			for _, start := range []string{"cold", "cached", "locked", "locked and cached"} {
				if start == "locked" {
					w.cfg.Lock = w.lockPlugins(spec)
				}
				listing, err := skills.ListFiles(t.Context(), w.fetch(spec).has("deploy lone", "").first().Content)
				must(t, err)
				for _, file := range listing.Outside {
					t.Errorf("after a %s start, deploy has %s", start, file.Path)
				}
			}
		})
	}
}
