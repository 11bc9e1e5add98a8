//go:build linux

package faults

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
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
