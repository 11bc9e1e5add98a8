//go:build linux

package faults

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// Thirty-two servers start on one cache and catalog, at first empty ones, while
// the sources change and the cache is pruned.
func TestThirtyTwoProcesses(t *testing.T) {
	w := newWorld(t)
	w.publish(fetched, cloned, synced)
	floor := w.latest
	for range rounds(1, 5) {
		var crowd errgroup.Group
		finished := make(chan struct{}, 32)
		for i := range cap(finished) {
			m, flags, sources := w.inNewWorkDir(), fetchFlags+syncFlags, []source{fetched, synced}
			if i%rounds(8, 2) == 0 {
				flags, sources = allFlags, append(sources, cloned)
			}
			crowd.Go(func() error {
				defer func() { finished <- struct{}{} }()
				return m.findsAtLeast(floor, flags, sources)
			})
		}
		for i := range cap(finished) {
			if i%8 == 0 {
				w.publish(fetched, cloned, synced)
				w.run("cache prune --all")
			}
			<-finished
		}
		must(t, crowd.Wait())
		w.inNewWorkDir().recovers(allFlags, w.latest, fetched, cloned, synced)
		floor = w.latest
	}
	w.prunesToNothing()
	holdsOnly(t, w.temp)
}

// A copy is made file by file, while another process may sync a new edition.
func TestCopiesDuringSyncs(t *testing.T) {
	onlyInFull(t)
	w := newWorld(t)
	w.publish(synced)
	w.run("catalog sync" + syncFlags)
	// The agent pauses skilldriver, so that it sees the copies that it was started with.
	w.write(gittest.Files{"agent.sh": `kill -STOP $PPID; cp -RL .claude/skills kept; kill -CONT $PPID`})
	compared := 0
	for range 100 {
		m := w.inNewWorkDir()
		copier := m.command("run --harness claude --offline" + syncFlags + " -- sh " + filepath.Join(w.work, "agent.sh"))
		w.publish(synced)
		must(t, copier.start())
		w.run("catalog sync" + syncFlags)
		must(t, copier.succeed())
		if strings.Contains(copier.stderr.String(), "publish_failed") {
			t.Error(copier.failure(errors.New("a skill was not copied")))
		}
		// A copy is absent while it is being replaced.
		copies, _ := filepath.Glob(filepath.Join(m.work, "kept", "*", "SKILL.md"))
		for _, main := range copies {
			compared++
			if err := whole(filepath.Dir(main)); err != nil {
				t.Error(copier.failure(err))
			}
		}
	}
	if compared < 100 {
		t.Errorf("only %d of 300 copies were there", compared)
	}
}

// whole checks that a skill's directory has all files of one edition.
func whole(dir string) error {
	main, err := os.ReadFile(filepath.Join(dir, "SKILL.md"))
	if err != nil {
		return err
	}
	e, _ := markIn(string(main))
	for path, want := range e.files(filepath.Base(dir)) {
		if got, err := os.ReadFile(filepath.Join(dir, path)); string(got) != want {
			return errors.Join(err, fmt.Errorf("beside the SKILL.md of edition %d, %s is %.30q", e, path, got))
		}
	}
	return nil
}

func (m machine) findsAtLeast(floor edition, flags string, sources []source) error {
	got, err := m.visit(flags)
	if slowHost.MatchString(got.problems) {
		floor = 1
	}
	for _, s := range sources {
		if err == nil && got.editions[s] < floor {
			err = fmt.Errorf("the %s skills are in edition %d, want at least %d; problems: %s", s, got.editions[s], floor, got.problems)
		}
	}
	return err
}
