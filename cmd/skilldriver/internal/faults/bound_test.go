//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

// shrinksTo waits for a trim.
func (m machine) shrinksTo(bound int) {
	m.t.Helper()
	eventually(m.t, fmt.Sprint("the cache is within ", bound), func() bool {
		var info struct{ Bytes int }
		must(m.t, json.Unmarshal(m.run("cache info --json"), &info))
		return info.Bytes <= bound
	})
}

func (a *agent) waitFor(t *testing.T, e edition, name string) {
	t.Helper()
	eventually(t, e.mark(name)+" is served", func() bool {
		text, err := a.call("get_skill", `"skill_id":%q`, name)
		must(t, err)
		return strings.Contains(text, e.mark(name))
	})
}

// An edition of the collection has 2.7 MB, and one of the other sources 0.15 MB.

func TestCacheKeepsItsSizeWhileACollectionChanges(t *testing.T) {
	w := newWorld(t)
	w.publishCollection()
	a, err := w.connect(collectionFlags + " --refresh 1s --cache-max-size 7MB")
	must(t, err)
	for range 3 {
		next := w.publishCollection()
		a.waitFor(t, next, "many-0")
		if counts := a.readCollection(t); counts[next] != collectionSize {
			t.Fatalf("the editions have %v skills, want all in %d", counts, next)
		}
	}
	w.shrinksTo(7e6)
	w.git.Close()
	for _, counts := range []map[edition]int{a.readCollection(t), w.servedOfCollection(" --offline")} {
		if counts[w.latest] != collectionSize {
			t.Errorf("without the host, the editions have %v skills, want all in %d", counts, w.latest)
		}
	}
	must(t, a.close())
}

func TestCacheKeepsItsSizeWhileSkillsAndClonesChange(t *testing.T) {
	w := newWorld(t)
	w.publish(fetched, cloned)
	a, err := w.connect(fetchFlags + cloneFlags + " --refresh 1s --cache-max-size 600KB")
	must(t, err)
	for range 3 {
		a.waitFor(t, w.publish(fetched), "fetched-a")
	}
	w.shrinksTo(600e3)
	for i := range 3 {
		w.git.Push("acme/cloned", gittest.Commit{Files: gittest.Files{}.Fill(fmt.Sprint("data", i), 1, 400e3)})
		w.inNewWorkDir().run("list --cache-max-size 600KB" + cloneFlags)
		w.shrinksTo(600e3)
	}
	w.git.Close()
	found, err := a.read()
	must(t, err)
	if found[fetched] != w.latest || found[cloned] != 1 {
		t.Errorf("without the host, the editions %v are served", found)
	}
	must(t, a.close())
}
