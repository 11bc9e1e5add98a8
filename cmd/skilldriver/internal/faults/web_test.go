//go:build linux

package faults

import (
	"net/http"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

const downloaded source = "downloaded"

// A webHost publishes one source in one of the forms that the web has.
type webHost struct {
	*sitetest.Fixture
	// version is empty for an archive.
	version sitetest.Version
	flags   string
	latest  edition
}

func onEveryWebHost(t *testing.T, test func(*testing.T, *world, *webHost)) {
	t.Parallel()
	for name, version := range map[string]sitetest.Version{"site": sitetest.V2, "older site": sitetest.V1, "archive": ""} {
		t.Run(name, func(t *testing.T) { test(t, newWorld(t), newWebHost(t, version)) })
	}
}

func newWebHost(t *testing.T, version sitetest.Version) *webHost {
	h := &webHost{Fixture: sitetest.Start(t, gittest.Options{}), version: version}
	h.flags = " --skill " + h.URL
	if version == "" {
		h.flags += "/kit.tar.gz"
	}
	return h
}

func (h *webHost) publish() edition {
	h.latest++
	if h.version == "" {
		h.Put("/kit.tar.gz", sitetest.TarGz(gittest.Commit{Files: h.latest.tree(downloaded)}))
		return h.latest
	}
	skills := map[string]gittest.Commit{}
	for _, name := range downloaded.names() {
		skills[name] = gittest.Commit{Files: h.latest.files(name)}
	}
	h.Publish(h.version, skills)
	return h.latest
}

func isDownload(r *http.Request) bool { return !strings.HasSuffix(r.URL.Path, ".json") }

func TestKillDuringDownload(t *testing.T) {
	onEveryWebHost(t, func(_ *testing.T, w *world, h *webHost) {
		w.survivesKilledDownloads(downloaded, h.flags, h.publish, rounds(2, 40))
	})
}

func TestFailingWebHost(t *testing.T) {
	onEveryWebHost(t, func(t *testing.T, w *world, h *webHost) {
		faults := []gittest.Fault{cutAt(0.5, true).When(isDownload)}
		if h.version != sitetest.V1 { // which has no digests
			faults = append(faults, flipped().When(isDownload))
		}
		if *full {
			faults = append(faults, gittest.Stall(), gittest.Stall().When(isDownload),
				gittest.Status(http.StatusTooManyRequests), gittest.Status(http.StatusInternalServerError))
		}
		w.recovers(h.flags, h.publish(), downloaded)
		for _, fault := range faults {
			had := h.latest
			next := h.publish()
			h.SetFault(fault)
			w.servesOnce(h.flags).has(downloaded, had).reports("stale")
			cold := w.machine
			cold.cache = t.TempDir()
			if got := cold.servesOnce(h.flags).has(downloaded, nothing); got.problems == "" {
				t.Error("no problem says why the skills are missing")
			}
			h.SetFault(nil)
			w.recovers(h.flags, next, downloaded)
			holdsOnly(t, w.temp)
		}
	})
}

func TestErraticWebHost(t *testing.T) {
	onEveryWebHost(t, func(t *testing.T, w *world, h *webHost) {
		w.recovers(h.flags, h.publish(), downloaded)
		fault := erratic(dice(t))
		for range rounds(2, 40) {
			had := h.latest
			next := h.publish()
			h.SetFault(fault)
			if got := w.serves(h.flags).has(downloaded, had, next); got.editions[downloaded] == had && got.problems == "" {
				t.Error("the skills are old, and no problem says so")
			}
			h.SetFault(nil)
			w.recovers(h.flags, next, downloaded)
		}
	})
}

func TestFullCacheUnderADownload(t *testing.T) {
	onEveryWebHost(t, func(t *testing.T, w *world, h *webHost) {
		d := mountDisk(t)
		w.cache = d.dir
		d.squeeze(400<<10, 80, func() {
			next := h.publish()
			w.serves(h.flags).has(downloaded, next)
		}, func() {
			w.recovers(h.flags, h.latest, downloaded)
			holdsOnly(t, w.temp)
		})
	})
}

func TestWebLimits(t *testing.T) {
	w, site := capped(t), sitetest.Start(t, gittest.Options{})
	entries := site.Publish(sitetest.V2, map[string]gittest.Commit{
		"good": {Files: gittest.Files{"SKILL.md": plain("good")}},
		"huge": {Files: gittest.Files{"SKILL.md": plain("huge"), "data": ""}},
	})
	site.SetFault(sitetest.At("/huge/", sitetest.Endless(1<<20, 0)))
	w.lists(" --skill "+site.URL, "good", "too_large", "128 MiB")

	bomb := []byte(tarBomb(t, 257))
	entries[1].URL, entries[1].Digest = "/bomb.tgz", sitetest.Digest(bomb)
	site.Put(entries[1].URL, bomb)
	site.PutIndex(sitetest.V2, entries)
	w.lists(" --skill "+site.URL+" --skill "+site.URL+"/bomb.tgz", "good", "too_large", "256 MiB")
	if *full {
		w.lists(" --skill "+site.URL+":good --skill "+site.URL+"/huge/kit.zip", "good", "too_large", "256 MiB")
	}
	holdsOnly(t, w.temp)
}
