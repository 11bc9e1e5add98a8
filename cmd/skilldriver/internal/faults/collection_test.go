//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// A collection has enough skills to be listed before their other files arrive.
const (
	collectionSize  = 55
	collectionFlags = " --skill acme/many:*"
)

// publishCollection gives acme/many its next edition, in which nearly all files differ.
func (w *world) publishCollection() edition {
	w.latest++
	tree := gittest.Files{}
	for i := range collectionSize {
		name := fmt.Sprint("many-", i)
		for path, text := range w.latest.files(name) {
			tree[shelf+"/"+name+"/"+path] = text
		}
	}
	w.git.Push("acme/many", gittest.Commit{Remove: []string{shelf}, Files: tree})
	return w.latest
}

// readCollection reads every file of each listed skill of acme/many, and returns how many each edition has.
func (a *agent) readCollection(t *testing.T) map[edition]int {
	t.Helper()
	counts := map[edition]int{}
	for cursor, isLast := "", false; !isLast; {
		text, err := a.call("list_skills", `"cursor":%q`, cursor)
		must(t, err)
		var page struct {
			listing
			NextCursor string `json:"next_cursor"`
		}
		must(t, json.Unmarshal([]byte(text), &page))
		if page.Pending != nil {
			continue
		}
		for _, skill := range page.Skills {
			if e, s := markIn(skill.Description); s == "many" {
				must(t, a.compare(skill))
				counts[e]++
			}
		}
		cursor, isLast = page.NextCursor, page.NextCursor == ""
	}
	return counts
}

func (m machine) servedOfCollection(flags string) map[edition]int {
	m.t.Helper()
	a, err := m.connect(collectionFlags + flags)
	must(m.t, err)
	counts := a.readCollection(m.t)
	must(m.t, a.close())
	return counts
}

// survivesKill checks that an offline start offers only whole skills, of one edition, and that a start with the host has all.
func (m machine) survivesKill(had, next edition) {
	m.t.Helper()
	offline := m.servedOfCollection(" --offline")
	if len(offline) > 1 || had != nothing && offline[had]+offline[next] != collectionSize {
		m.t.Fatalf("offline after a kill, the editions have %v skills; %d was whole before", offline, had)
	}
	if online := m.servedOfCollection(""); online[next] != collectionSize {
		m.t.Fatalf("after a kill, the editions have %v skills, want all in %d", online, next)
	}
	m.run("prepare" + collectionFlags)
}

func (m machine) collectionDir() string {
	dirs, _ := filepath.Glob(filepath.Join(m.area("skills"), "*", "data")) // the pattern is valid
	return strings.Join(dirs, "")
}

func TestKillWhileACollectionIsListed(t *testing.T) {
	w := newWorld(t)
	for s := newStriker(t, rounds(2, 30)); s.next(); {
		had := w.latest
		if s.round%3 == 0 {
			w.cache, had = t.TempDir(), nothing
		}
		next := w.publishCollection()
		s.kill(w.machine, "list"+collectionFlags, w.collectionDir())
		w.survivesKill(had, next)
	}
	w.prunesToNothing()
}

func TestKillWhileACollectionIsCompleted(t *testing.T) {
	w := newWorld(t)
	// A server fetches the other files in the background. This one's input ends when they are on record.
	const untilWhole = `exec "$0" serve --skill 'acme/many:*' < <(
		until test $(ls "$1" | grep -c ^whole-) -gt $2 || ! kill -0 $$; do sleep 0.01; done 2>&-)`
	gittest.Need(t, "bash")
	for s := newStriker(t, rounds(2, 30)); s.next(); {
		had := w.latest
		if s.round%3 == 0 {
			w.cache, had = t.TempDir(), nothing
		}
		next := w.publishCollection()
		w.run("list" + collectionFlags)
		records, _ := filepath.Glob(filepath.Join(w.collectionDir(), "whole-*"))
		p := w.program("bash", "-c", untilWhole, binary, w.collectionDir(), fmt.Sprint(len(records)))
		if status := s.during(p, w.collectionDir(), func() { p.kill(false) }); status > 0 {
			t.Fatalf("the server failed by itself: %s", &p.stderr)
		}
		w.survivesKill(had, next)
	}
	w.prunesToNothing()
}
