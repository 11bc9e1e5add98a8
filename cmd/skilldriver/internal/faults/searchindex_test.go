//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// publishBodies gives the synced skills their next edition, which only their bodies tell.
func (w *world) publishBodies() edition {
	w.latest++
	for _, skill := range w.latest.feed() {
		skill.Description, skill.Files = "Always the same", nil
		skill.Content = fmt.Sprintf("This is harvest%d.", w.latest)
		w.feed.Put("team", skill)
	}
	return w.latest
}

// finds checks that a search finds all the synced skills in one of these editions, and none in the others.
func (a *agent) finds(t *testing.T, editions ...edition) {
	t.Helper()
	_, err := a.call("get_skill", `"skill_id":"synced-a"`) // waits for the start
	must(t, err)
	whole := 0
	for _, e := range editions {
		text, err := a.call("search_skills", `"query":"harvest%d"`, e)
		must(t, err)
		var found listing
		must(t, json.Unmarshal([]byte(text), &found))
		if len(found.Skills) == len(synced.names()) {
			whole++
		} else if len(found.Skills) > 0 {
			t.Fatalf("a search for edition %d gave %s", e, text)
		}
	}
	if whole != 1 {
		t.Fatalf("%d of the editions %v are found", whole, editions)
	}
}

func (m machine) finds(flags string, editions ...edition) {
	m.t.Helper()
	a, err := m.connect(flags)
	must(m.t, err)
	a.finds(m.t, editions...)
	must(m.t, a.close())
}

// onlySegment checks that the index is one file, as three skills need, and returns it.
func (m machine) onlySegment() string {
	m.t.Helper()
	files, err := filepath.Glob(filepath.Join(m.cache, "catalog", "*.index", "*.segment"))
	must(m.t, err)
	if len(files) != 1 {
		m.t.Fatalf("the index has the segments %q", files)
	}
	return files[0]
}

func TestKillDuringIndexing(t *testing.T) {
	w := newWorld(t)
	w.publishBodies()
	w.run("catalog sync" + syncFlags)
	dir := filepath.Dir(w.onlySegment())
	reader, err := w.connect(syncFlags + " --offline")
	must(t, err)
	for s := newStriker(t, rounds(4, 40)); s.next(); {
		had := w.latest
		next := w.publishBodies()
		s.kill(w.machine, "catalog sync"+syncFlags, dir)
		if s.round%2 == 0 {
			w.finds(syncFlags+" --offline", had, next)
		} else {
			reader.finds(t, had, next)
		}
		w.run("catalog sync" + syncFlags)
		w.onlySegment()
		reader.finds(t, next)
	}
	must(t, reader.close())
}

func TestDamagedIndex(t *testing.T) {
	w := newWorld(t)
	only := w.publishBodies()
	w.run("catalog sync" + syncFlags)
	dice := dice(t)
	damages := []func(file string, data []byte) error{
		func(file string, data []byte) error { return os.Truncate(file, dice.Int64N(int64(len(data)))) },
		func(file string, data []byte) error { return os.WriteFile(file, make([]byte, len(data)), 0o600) },
		func(file string, _ []byte) error { return os.RemoveAll(filepath.Dir(file)) },
		func(file string, data []byte) error {
			data[dice.IntN(len(data))] ^= 1
			return os.WriteFile(file, data, 0o600)
		},
	}
	for round := range rounds(len(damages), 40) {
		running, err := w.connect(syncFlags + " --offline")
		must(t, err)
		running.finds(t, only)
		file := w.onlySegment()
		data, err := os.ReadFile(file)
		must(t, err)
		must(t, damages[round%len(damages)](file, data))
		running.finds(t, only)
		must(t, running.close())
		w.finds(syncFlags+" --offline", only)
	}
}

func TestFullDiskUnderTheIndex(t *testing.T) {
	w := newWorld(t)
	d := mountDisk(t)
	w.cache = d.dir
	only := w.publishBodies()
	w.run("catalog sync" + syncFlags)
	loseIndex := func() { must(t, os.RemoveAll(filepath.Dir(w.onlySegment()))) }
	loseIndex()
	d.squeeze(100<<10, 6, func() { w.finds(syncFlags+" --offline", only) }, func() {
		w.run("catalog sync" + syncFlags)
		loseIndex()
	})
}

func TestReadOnlyIndex(t *testing.T) {
	w := newWorld(t)
	var freeze func()
	w.cache, freeze = readOnlyDir(t)
	had := w.publishBodies()
	w.run("prepare" + syncFlags)
	w.onlySegment()
	freeze()
	w.finds(syncFlags+" --offline", had)
	w.finds(syncFlags, w.publishBodies())
	holdsOnly(t, w.temp)
}
