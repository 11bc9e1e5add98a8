//go:build linux

package faults

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

func (m machine) area(name string) string { return filepath.Join(m.cache, "store-v1", name) }

// prunesToNothing checks that a prune clears whatever killed processes left.
func (m machine) prunesToNothing() {
	m.t.Helper()
	m.run("cache prune --all")
	var info struct{ Entries, Bytes int }
	if must(m.t, json.Unmarshal(m.run("cache info --json"), &info)); info.Entries+info.Bytes > 0 {
		m.t.Errorf("after a prune the cache holds %+v", info)
	}
}

func TestKillDuringFetch(t *testing.T) {
	w := newWorld(t)
	w.publish(fetched)
	reader := w.attend(fetchFlags)
	for s := newStriker(t, rounds(4, 40)); s.next(); {
		m, had := w.machine, w.latest
		if s.round%4 == 0 {
			m.cache, had = t.TempDir(), nothing
		}
		next := w.publish(fetched)
		watchedBy(t, reader, fetched, func() { s.kill(m, "list"+fetchFlags, m.area("skills")) })
		m.serves(fetchFlags+" --offline").has(fetched, had, next)
		m.recovers(fetchFlags, next, fetched)
		if had == nothing {
			w.recovers(fetchFlags, next, fetched)
		}
	}
	must(t, reader.close())
	w.prunesToNothing()
}

// survivesKilledDownloads kills starts that download each next edition of a source, which flags select.
func (m machine) survivesKilledDownloads(from source, flags string, publish func() edition, kills int) {
	had := publish()
	reader := m.attend(flags)
	for s := newStriker(m.t, kills); s.next(); {
		next := publish()
		area := []string{"objects", "skills"}[s.round%2]
		watchedBy(m.t, reader, from, func() { s.kill(m, "list"+flags, m.area(area)) })
		m.serves(flags+" --offline").has(from, had, next)
		m.recovers(flags, next, from)
		had = next
	}
	must(m.t, reader.close())
	m.prunesToNothing()
}

// checkoutIs checks with git that the checkout is sound, clean and in one of
// these editions.
func (m machine) checkoutIs(allowed ...edition) {
	m.t.Helper()
	dir := filepath.Join(m.work, "cloned")
	if _, err := os.Stat(dir); err == nil {
		gittest.MustGit(m.t, dir, "fsck", "--no-progress")
		if changes := gittest.MustGit(m.t, dir, "status", "--porcelain"); changes != "" {
			m.t.Fatalf("the checkout has changes:\n%s", changes)
		}
	}
	m.serves(" --dir .").has(cloned, allowed...)
}

func TestKillDuringClone(t *testing.T) {
	w := newWorld(t)
	w.publish(cloned)
	for s := newStriker(t, rounds(3, 30)); s.next(); {
		if s.round%3 == 0 {
			w.cache = t.TempDir()
		}
		m, next := w.inNewWorkDir(), w.publish(cloned)
		s.kill(m, "list"+cloneFlags, m.work)
		m.checkoutIs(nothing, next)
		m.recovers(cloneFlags, next, cloned)
		m.checkoutIs(next)
	}
	w.prunesToNothing()
}

// A start moves a clean checkout to the ref that it is asked for.
func TestKillDuringMove(t *testing.T) {
	w := newWorld(t)
	w.recovers(cloneFlags, w.publish(cloned), cloned)
	for s := newStriker(t, rounds(2, 20)); s.next(); {
		next := w.publish(cloned)
		s.kill(w.machine, "list"+cloneFlags, filepath.Join(w.work, "cloned", shelf, "cloned-a"))
		w.recovers(cloneFlags, next, cloned)
		w.checkoutIs(next)
	}
}

// A host that stalls gives a killed start's children no reason to end by themselves.
func TestKillWhileTheHostStalls(t *testing.T) {
	w := newWorld(t)
	w.publish(cloned)
	asked := w.stallGit()
	p := w.command("list" + cloneFlags)
	must(t, p.start())
	<-asked
	p.kill(false)
	_, err := p.wait()
	must(t, err)
	w.git.SetFault(nil)
	w.recovers(cloneFlags, w.latest, cloned)
	holdsOnly(t, w.work, "cloned")
}

func TestKillDuringSync(t *testing.T) {
	w := newWorld(t)
	w.publish(synced)
	w.run("catalog sync" + syncFlags)
	reader := w.attend(syncFlags + " --offline")
	for s := newStriker(t, rounds(4, 40)); s.next(); {
		m, had := w.machine, w.latest
		if s.round%3 == 0 { // the kill may come while the file is being made
			m.cache, had = t.TempDir(), nothing
			must(t, os.Mkdir(filepath.Join(m.cache, "catalog"), 0o700))
		}
		next := w.publish(synced)
		watchedBy(t, reader, synced, func() {
			if s.kill(m, "catalog sync"+syncFlags, filepath.Join(m.cache, "catalog")) {
				had = next
			}
		})
		m.serves(syncFlags+" --offline").has(synced, had, next)
		m.recovers(syncFlags, next, synced)
		w.run("catalog sync" + syncFlags)
	}
}

func TestKillDuringLock(t *testing.T) {
	const locked = fetchFlags + " --lock skilldriver.lock"
	w := newWorld(t)
	w.publish(fetched)
	w.run("lock" + locked)
	for s := newStriker(t, rounds(3, 20)); s.next(); {
		had := w.latest
		next := w.publish(fetched)
		if s.kill(w.machine, "lock --update"+locked, w.work) {
			had = next
		}
		w.serves(locked).has(fetched, had, next)
		w.run("lock --update" + locked)
		w.recovers(locked, next, fetched)
	}
}

func TestKillDuringPrune(t *testing.T) {
	w := newWorld(t)
	inUse := w.publish(fetched, cloned, synced)
	reader := w.attend(fetchFlags)
	for s := newStriker(t, rounds(3, 20)); s.next(); {
		next := w.publish(fetched, cloned, synced)
		w.inNewWorkDir().recovers(allFlags, next, fetched, cloned, synced)
		watchedBy(t, reader, fetched, func() {
			s.kill(w.machine, "cache prune --all", w.area([]string{"skills", "mirrors"}[s.round%2]))
		})
		w.serves(fetchFlags+syncFlags+" --offline").has(fetched, nothing, inUse, next).has(synced, next)
		w.inNewWorkDir().recovers(allFlags, next, fetched, cloned, synced)
	}
	must(t, reader.close())
	w.prunesToNothing()
}
