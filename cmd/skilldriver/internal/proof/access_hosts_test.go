//go:build unix

package proof

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

// startGit gives a repo the branch live, which gets these files at each change.
func (w *accessWorld) startGit(repo string, files func(*gittest.Fixture) gittest.Files) *gittest.Fixture {
	server := gittest.Start(w.t, gittest.Options{Fault: w.guard(nil)})
	server.Push(repo, gittest.Commit{})
	w.onChange(func() {
		if w.host.deleted {
			gittest.MustGit(w.t, server.Dir(repo), "update-ref", "-d", "refs/heads/live")
		} else {
			server.Push(repo, gittest.Commit{Branch: "live", Files: files(server)})
		}
	})
	return server
}

func (w *accessWorld) repoFiles(*gittest.Fixture) gittest.Files {
	return gittest.Files{"skills/deploy/SKILL.md": w.skill()}
}

// accessGitSources fetches from and clones the same repo, so that each learns of the other's refusals.
func accessGitSources(w *accessWorld) []*accessSource {
	hostFor := accessHostFor(w.startGit("acme/kit", w.repoFiles).URL)
	fetch := w.fetching("acme/kit@live:deploy", hostFor)
	return []*accessSource{fetch, {
		name: "clone", model: accessNewModel(fetch.model.accessVerdicts), tokens: fetch.tokens, warnsOffline: true,
		configure: func(cfg *driver.Config, client accessClient) io.Closer {
			cfg.Host, cfg.Environment.Repos = hostFor(client), []string{"acme/kit@live"}
			return nil
		},
	}}
}

// In a large collection, deploy is whole once it is listed. The other skills lack a file until a locked start.
func accessCollectionSources(w *accessWorld) []*accessSource {
	server := w.startGit("acme/kit", func(*gittest.Fixture) gittest.Files {
		files := w.repoFiles(nil)
		for _, name := range fillerNames() {
			files["skills/"+name+"/SKILL.md"], files["skills/"+name+"/notes.md"] = gittest.Skill(name, name), "Notes"
		}
		return files
	})
	source := w.fetching("acme/kit@live:*", accessHostFor(server.URL))
	source.model.isLazy = true
	return []*accessSource{source}
}

// marketplaceOf lists the plugin ops of another repo, with a "ref" or a "sha".
func marketplaceOf(url, key, value string) gittest.Files {
	const entry = `{"plugins": [{"name": "ops", "source": {"source": "url", "url": %q, %q: %q}}]}`
	return gittest.Files{".claude-plugin/marketplace.json": fmt.Sprintf(entry, url, key, value)}
}

// Here the plugin's repo changes and refuses, and the marketplace does neither.
func accessPluginSources(w *accessWorld) []*accessSource {
	const market = accessOpenOwner + "/market"
	server := w.startGit("acme/ops", w.repoFiles)
	server.Push(market, gittest.Commit{Files: marketplaceOf(server.CloneURL("acme/ops"), "ref", "live")})
	source := w.fetching(market+":ops/deploy", accessHostFor(server.URL))
	source.model.isUnlocated, source.expiresFirst = true, true
	return []*accessSource{source}
}

// Here the marketplace refuses, and pins each edition of the plugin. A locked start does not ask it.
func accessMarketplaceSources(w *accessWorld) []*accessSource {
	const plugin = accessOpenOwner + "/ops"
	server := w.startGit("acme/market", func(server *gittest.Fixture) gittest.Files {
		return marketplaceOf(server.CloneURL(plugin), "sha", server.Push(plugin, gittest.Commit{Files: w.repoFiles(nil)}))
	})
	source := w.fetching("acme/market@live:ops/*", accessHostFor(server.URL))
	source.canLock = false
	return []*accessSource{source}
}

func (w *accessWorld) siteSource(version sitetest.Version) *accessSource {
	site := sitetest.Start(w.t, gittest.Options{Fault: w.guard(nil)})
	w.onChange(func() {
		if w.host.deleted {
			site.Remove(version.Index())
		} else {
			site.Publish(version, map[string]gittest.Commit{"deploy": {Files: gittest.Files{"SKILL.md": w.skill()}}})
		}
	})
	return w.fetching(site.URL+":deploy", accessHostFor(""))
}

func accessSiteSources(w *accessWorld) []*accessSource {
	return []*accessSource{w.siteSource(sitetest.V2)}
}

// The older index keeps no earlier edition for a lock to get.
func accessOldSiteSources(w *accessWorld) []*accessSource {
	source := w.siteSource(sitetest.V1)
	source.canLock = false
	return []*accessSource{source}
}

// The spec's URL redirects to that of the latest edition.
func accessArchiveSources(w *accessWorld) []*accessSource {
	var site sitetest.Site
	var latest atomic.Pointer[string]
	w.onChange(func() {
		latest.Store(new(fmt.Sprintf("/%d/kit.zip", w.host.edition)))
		if !w.host.deleted {
			site.Put(*latest.Load(), sitetest.Zip(gittest.Commit{Files: w.repoFiles(nil)}))
		}
	})
	releases := http.NewServeMux()
	releases.Handle("/", &site)
	releases.HandleFunc("/kit.zip", func(rw http.ResponseWriter, r *http.Request) {
		http.Redirect(rw, r, *latest.Load(), http.StatusFound)
	})
	server := gittest.Start(w.t, gittest.Options{Fault: w.guard(releases)})
	return []*accessSource{w.fetching(server.URL+"/kit.zip:deploy", accessHostFor(""))}
}

func accessOCISources(w *accessWorld) []*accessSource {
	var registry ocitest.Memory
	w.onChange(func() {
		if w.host.deleted {
			registry.Remove("acme/kit", "live")
		} else {
			registry.Put("acme/kit", "live", ocitest.Image(gittest.Commit{Files: w.repoFiles(nil)}))
		}
	})
	host := strings.TrimPrefix(gittest.Start(w.t, gittest.Options{Fault: w.guard(&registry)}).URL, "http://")
	return []*accessSource{w.fetching("oci://"+host+"/acme/kit:live#deploy", func(client accessClient) githost.Config {
		dir, config := w.t.TempDir(), ocitest.DockerConfig(host, client.token)
		if client.token == "" {
			config = `{"credsStore": "that-nobody-has"}`
		}
		gittest.WriteFile(w.t, dir, "config.json", config)
		return githost.Config{Env: gittest.Environ("DOCKER_CONFIG=" + dir), Offline: client.offline}
	})}
}
