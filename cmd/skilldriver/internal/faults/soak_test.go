//go:build linux

package faults

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

var soak = flag.Duration("soak", 0, "run TestSoak for this long, such as 10m")

const (
	packed  source = "packed"
	watched source = "watched"
)

// everySource is a world with one source of each kind.
type everySource struct {
	*world
	site, archive *webHost
	oci           *ociRegistry
	// want has, for one skill of each source, the edition last published.
	want map[string]edition
}

func newEverySource(t *testing.T) *everySource {
	e := &everySource{
		world: newWorld(t), site: newWebHost(t, sitetest.V2), archive: newWebHost(t, ""), oci: newOCIRegistry(t),
		want: map[string]edition{},
	}
	e.change()
	e.want["cloned-a"] = e.want["fetched-a"]
	e.changeCollection()
	return e
}

func (e *everySource) flags() string {
	return allFlags + collectionFlags + pluginFlags + e.site.flags + e.archive.flags + e.oci.flags +
		" --dir watched --refresh 2s --sync-interval 1s"
}

func (e *everySource) changeCollection() { e.want["many-0"] = e.publishCollection() }

// change gives each small source its next edition. A server leaves its clone at the first.
func (e *everySource) change() {
	next := e.publish(fetched, cloned, synced)
	e.archive.Put("/kit.tar.gz", sitetest.TarGz(gittest.Commit{Files: next.tree(packed)}))
	must(e.t, os.RemoveAll(filepath.Join(e.work, "watched", shelf)))
	for path, text := range next.tree(watched) {
		e.write(gittest.Files{"watched/" + path: text})
	}
	for _, s := range []source{fetched, synced, packed, watched} {
		e.want[s.names()[0]] = next
	}
	e.want["plugged-a"], e.want["downloaded-a"], e.want["pulled-a"] = e.publishPlugin(), e.site.publish(), e.oci.publish()
}

// isServedBy waits until the server has the latest edition of every source.
func (e *everySource) isServedBy(s *httpServer) {
	session := s.newSession()
	for name, want := range e.want {
		eventually(e.t, want.mark(name)+" is served", func() bool {
			return strings.Contains(s.call(session, "get_skill", `"skill_id":%q`, name), want.mark(name))
		})
	}
	s.send(http.MethodDelete, "/mcp", session, "")
}

// visit is one client's session. It drops its stream without a word.
func (e *everySource) visit(s *httpServer) (calls int) {
	session := s.newSession()
	stream, err := http.DefaultClient.Do(s.newRequest(http.MethodGet, "/mcp", session, ""))
	must(e.t, err)
	defer stream.Body.Close()
	s.call(session, "list_skills", "")
	s.call(session, "search_skills", `"query":"edition %d"`, e.latest)
	for name := range e.want {
		s.call(session, "get_skill", `"skill_id":%q`, name)
		s.call(session, "read_skill_file", `"skill_id":%q,"path":"docs/b.txt"`, name)
	}
	s.send(http.MethodDelete, "/mcp", session, "")
	return 2 + 2*len(e.want)
}

func TestCacheKeepsItsSizeWhileEverySourceChanges(t *testing.T) {
	e := newEverySource(t)
	s := e.serveHTTP(e.flags() + " --cache-max-size 5MB")
	for range rounds(2, 30) {
		e.isServedBy(s)
		e.change()
		e.changeCollection()
	}
	e.isServedBy(s)
	e.shrinksTo(5e6)
	s.stop()
	holdsOnly(t, e.temp)
}

// A gauge is one thing that must stay flat. Noise may raise it by slack.
type gauge struct {
	name    string
	slack   float64
	samples []float64
}

// level is the lower quartile of one third of the run, which leaves out garbage and work in progress.
func (g *gauge) level(third int) float64 {
	size := len(g.samples) / 3
	return slices.Sorted(slices.Values(g.samples[third*size:][:size]))[size/4]
}

type diskUse struct{ megabytes, directories float64 }

func diskUseOf(tops ...string) (use diskUse) {
	for _, top := range tops {
		_ = filepath.WalkDir(top, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil // it has just been removed
			}
			if entry.IsDir() {
				use.directories++
			} else if info, err := entry.Info(); err == nil {
				use.megabytes += float64(info.Size()) / 1e6
			}
			return nil
		})
	}
	return use
}

func watchesOf(pid int) (count float64) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	for _, name := range descriptors {
		info, _ := os.ReadFile(name) // it may have been closed
		count += float64(strings.Count(string(info), "inotify wd:"))
	}
	return count
}

func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("it runs with -soak 10m -timeout 20m")
	}
	e := newEverySource(t)
	s := e.serveHTTP(e.flags() + " --cache-max-size 5MB")
	go func() { _, _ = io.Copy(io.Discard, s.log) }()
	e.isServedBy(s)
	var gauges []*gauge
	note := func(name string, value, slack float64) {
		at := slices.IndexFunc(gauges, func(g *gauge) bool { return g.name == name })
		if at < 0 {
			at, gauges = len(gauges), append(gauges, &gauge{name: name, slack: slack})
		}
		gauges[at].samples = append(gauges[at].samples, value)
	}
	visits, calls := 0, 0
	for end, tick := time.Now().Add(*soak), time.Tick(700*time.Millisecond); time.Now().Before(end); <-tick {
		if visits++; visits%6 == 0 {
			e.change()
		}
		if visits%24 == 0 {
			e.changeCollection()
		}
		calls += e.visit(s)
		metrics := s.metrics()
		note("resident MB", metrics["process_resident_memory_bytes"]/1e6, 4)
		note("heap MB", metrics["go_memstats_heap_alloc_bytes"]/1e6, 1)
		note("descriptors", metrics["process_open_fds"], 3)
		note("goroutines", metrics["go_goroutines"], 3)
		note("children", float64(len(childrenOf(s.Process.Pid))), 0)
		note("watches", watchesOf(s.Process.Pid), 3)
		store, catalog := diskUseOf(cache.Open(e.cache).StorePath()), diskUseOf(cache.Open(e.cache).CatalogPath())
		other := diskUseOf(e.temp, e.work, e.home)
		note("cache MB", store.megabytes, 1)
		note("catalog MB", catalog.megabytes, 1)
		note("other disk MB", other.megabytes, 0.1)
		note("directories", store.directories+catalog.directories+other.directories, 50)
	}
	e.isServedBy(s)
	e.shrinksTo(5e6)
	t.Logf("%d sessions, %d calls, %d changes of each source, %d of the collection; the server used %.0f s of CPU",
		visits, calls, visits/6, visits/24, s.metrics()["process_cpu_seconds_total"])
	for _, g := range gauges {
		t.Logf("%-14s by thirds %6.1f %6.1f %6.1f, peak %6.1f", g.name, g.level(0), g.level(1), g.level(2), slices.Max(g.samples))
		if g.level(2) > g.level(1)+g.slack { // in the first third, the cache fills
			t.Errorf("%s grew", g.name)
		}
	}
	s.stop()
	holdsOnly(t, e.temp)
}
