//go:build linux

package faults

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// The older trees arrive beside setup, and this command lasts until they have.
const whileTreesArrive = "while test -e cloned/.git/skilldriver-trees; do sleep 0.01; done"

func TestKillDuringTheBackgroundFetch(t *testing.T) {
	w := newWorld(t)
	for range 4 {
		w.publish(cloned)
	}
	commits := strconv.Itoa(int(w.latest))
	for s := newStriker(t, rounds(3, 30)); s.next(); {
		w.cache = t.TempDir()
		m := w.inNewWorkDir()
		m.write(gittest.Files{"agent.yaml": "setup: " + whileTreesArrive})
		m.run("list" + cloneFlags)
		const waiting = "list --repo acme/cloned --config agent.yaml"
		s.kill(m, waiting, filepath.Join(m.work, "cloned", ".git"))
		m.checkoutIs(w.latest)

		// The next start goes on, and a new checkout then gets the trees from the cache or the host.
		for _, next := range []machine{m, m.inNewWorkDir()} {
			next.write(gittest.Files{"agent.yaml": "setup: " + whileTreesArrive})
			next.run(waiting)
			next.checkoutIs(w.latest)
			w.git.Reset()
			changes := gittest.MustGit(t, filepath.Join(next.work, "cloned"), "rev-list", "--count", "HEAD", "--", shelf)
			if requests := w.git.Stats("").Requests; changes != commits || requests > 0 {
				t.Fatalf("git log of a directory found %s of %s commits, with %d requests", changes, commits, requests)
			}
		}
	}
	w.prunesToNothing()
}

func TestKillWhileSubmodulesAreCloned(t *testing.T) {
	w := newWorld(t)
	w.publish(cloned)
	for s := newStriker(t, rounds(2, 30)); s.next(); {
		lib := w.git.Push("acme/lib", gittest.Commit{Files: gittest.Files{"round": strconv.Itoa(s.round)}})
		link := gittest.Submodule{Path: "lib", URL: "../lib.git", Commit: lib}
		w.git.Push("acme/cloned", gittest.Commit{Submodules: []gittest.Submodule{link}})
		m := w.inNewWorkDir()
		s.kill(m, "list"+cloneFlags, m.work)
		for _, next := range []struct {
			machine
			flags string
		}{{m, ""}, {w.inNewWorkDir(), ""}, {w.inNewWorkDir(), " --offline"}} {
			next.run("list" + cloneFlags + next.flags)
			next.checkoutIs(w.latest)
			if head := gittest.MustGit(t, filepath.Join(next.work, "cloned", "lib"), "rev-parse", "HEAD"); head != lib {
				t.Fatalf("the submodule is at %s, not %s", head, lib)
			}
		}
	}
	w.prunesToNothing()
}
