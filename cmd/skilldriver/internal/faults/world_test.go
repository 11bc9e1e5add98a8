//go:build linux

package faults

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// A world is a git host, a feed, and a machine that uses them.
type world struct {
	machine
	git    *gittest.Fixture
	feed   *feedtest.Server
	latest edition
}

// The flags that select each source.
const (
	fetchFlags = " --skill acme/fetched:*"
	cloneFlags = " --repo acme/cloned@main"
	syncFlags  = " --registry $FEED --subscription team"
	allFlags   = fetchFlags + cloneFlags + syncFlags
)

func newWorld(t *testing.T) *world {
	t.Parallel()
	gittest.Need(t, "git")
	// With one skill to a page, every sync has several.
	w := &world{git: gittest.Start(t, gittest.Options{}), feed: feedtest.NewServer(1)}
	t.Cleanup(w.feed.Close)
	w.machine = machine{t: t, home: t.TempDir(), temp: t.TempDir(), cache: t.TempDir(), work: t.TempDir(),
		gitURL: w.git.URL, feedURL: w.feed.URL, token: "token"}
	return w
}

// publish gives the sources their next edition.
func (w *world) publish(sources ...source) edition {
	next := w.latest + 1
	for _, s := range sources {
		if s == synced {
			w.feed.Put("team", next.feed()...)
		} else {
			w.git.Push("acme/"+string(s), gittest.Commit{Remove: []string{shelf}, Files: next.tree(s)})
		}
	}
	w.latest = next
	return next
}

// A machine is where the command runs. A copy shares what is not replaced in it.
type machine struct {
	t                       *testing.T
	home, temp, cache, work string
	gitURL, feedURL, token  string
	// caps, if set, is shell code that limits each process.
	caps string
}

func (m machine) inNewWorkDir() machine {
	m.work = m.t.TempDir()
	return m
}

// write puts files in the working directory.
func (m machine) write(files gittest.Files) {
	m.t.Helper()
	for path, text := range files {
		path = filepath.Join(m.work, path)
		must(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(m.t, os.WriteFile(path, []byte(text), 0o644))
	}
}

// holdsOnly checks the names in a directory.
func holdsOnly(t *testing.T, dir string, allowed ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		if !slices.Contains(allowed, entry.Name()) {
			t.Errorf("%s was left in %s", entry.Name(), dir)
		}
	}
}
