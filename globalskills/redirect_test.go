package globalskills

import (
	"net/http"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

// A redirectedSource publishes deploy behind a redirect to the server at the URL elsewhere.
// After a call of moveHome, the spec's own host serves the same.
type redirectedSource func(w *world) (spec, elsewhere string, moveHome func())

func redirectedRepo(w *world) (string, string, func()) {
	other := gittest.Start(w.t, gittest.Options{})
	other.Push(kit, gittest.Commit{Files: gittest.Files{s + "deploy/SKILL.md": ok("deploy")}})
	w.SetFault(gittest.Redirect(other.URL))
	return kit + ":deploy", other.URL, func() {
		w.SetFault(func(rw http.ResponseWriter, r *http.Request, _ http.Handler) { other.ServeHTTP(rw, r) })
	}
}

// redirectedFiles redirects the paths that hold a text.
func redirectedFiles(spec, text string, publish func(*sitetest.Fixture)) redirectedSource {
	return func(w *world) (string, string, func()) {
		home, other := sitetest.Start(w.t, gittest.Options{}), sitetest.Start(w.t, gittest.Options{})
		publish(home)
		publish(other)
		home.SetFault(sitetest.At(text, gittest.Redirect(other.URL)))
		return home.URL + spec, other.URL, func() { home.SetFault(nil) }
	}
}

func redirectedLayer(w *world) (string, string, func()) {
	o := asRegistry(w)
	o.withMembers("deploy")
	store := gittest.Start(w.t, gittest.Options{Fault: func(rw http.ResponseWriter, r *http.Request, _ http.Handler) {
		o.ServeHTTP(rw, r)
	}})
	o.serve(func(rw http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/blobs/") {
			gittest.Redirect(store.URL)(rw, r, nil)
		} else {
			o.ServeHTTP(rw, r)
		}
	})
	return o.at(":v1#deploy"), store.URL, func() { o.serve(o.ServeHTTP) }
}

func TestThePolicyJudgesTheRedirectsThatACachedCopyCameThrough(t *testing.T) {
	site := func(version sitetest.Version) func(*sitetest.Fixture) {
		return func(f *sitetest.Fixture) { f.Publish(version, threeSkills("A")) }
	}
	archive := func(f *sitetest.Fixture) {
		f.Put("/kit.zip", sitetest.Zip(gittest.Commit{Files: gittest.Files{"SKILL.md": ok("deploy")}}))
	}
	for name, publish := range map[string]redirectedSource{
		"git":      redirectedRepo,
		"artifact": redirectedFiles(":deploy", "/deploy/", site(sitetest.V2)),
		"files":    redirectedFiles(":deploy", "/deploy/", site(sitetest.V1)),
		"archive":  redirectedFiles("/kit.zip:deploy", "/", archive),
		"oci":      redirectedLayer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, gittest.Options{})
			spec, elsewhere, moveHome := publish(w)
			w.fetch(spec).has("deploy", "")
			lock := w.lockPlugins(spec)
			w.cfg.Lock = lock
			running := w.fetch(spec).has("deploy", "")

			var err error
			w.cfg.Host.Sources, err = githost.NewSourcePolicy(nil, []string{elsewhere})
			must(t, err)
			refreshed := Refresh(t.Context(), w.cfg, w.requests(spec)[0], running.Result)
			defer refreshed.Close()
			outcome{Result: refreshed, t: t}.has("", "source_denied")
			for _, w.cfg.Lock = range []*Lock{lock, nil} {
				for _, w.cfg.Host.Offline = range []bool{true, false} {
					w.fetch(spec).has("", "source_denied")
				}
			}

			moveHome()
			w.fetch(spec).has("deploy", "")
			w.cfg.Host.Offline = true
			w.fetch(spec).has("deploy", "stale")
		})
	}
}
