package slicediff_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/internal/slicediff"
)

func TestRunsAndAdditionsMakeTheNewList(t *testing.T) {
	lists := rapid.SliceOf(rapid.IntRange(1, 12))
	rapid.Check(t, func(t *rapid.T) {
		old, now := lists.Draw(t, "old"), lists.Draw(t, "now")
		runs := slicediff.Common(old, now)
		made := make([]int, len(now))
		var removed []int
		last := -1
		for from, item := range old {
			to := slicediff.Moved(runs, from)
			if to == slicediff.Gone {
				removed = append(removed, from)
				continue
			}
			if to <= last {
				t.Fatalf("runs out of order: %v", runs)
			}
			made[to], last = item, to
		}
		for to := range slicediff.Added(runs, len(now)) {
			made[to] += now[to]
		}
		if !slices.Equal(made, now) {
			t.Errorf("runs %v make %v", runs, made)
		}
		if got := slices.Collect(slicediff.Removed(runs, len(old))); !slices.Equal(got, removed) {
			t.Errorf("removed %v, want %v", got, removed)
		}
	})
}

func TestDistantChangesLeaveTheRestInRuns(t *testing.T) {
	got := slicediff.Common([]byte("abcdefgh"), []byte("aXcdefYgh"))
	if want := []slicediff.Run{{0, 0, 1}, {2, 2, 4}, {6, 7, 2}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhereTestsOnlyWhatWasAdded(t *testing.T) {
	lists := rapid.SliceOf(rapid.IntRange(1, 12))
	evenIn := func(list []int) (positions []int) {
		for position, item := range list {
			if item%2 == 0 {
				positions = append(positions, position)
			}
		}
		return positions
	}
	rapid.Check(t, func(t *rapid.T) {
		old, now := lists.Draw(t, "old"), lists.Draw(t, "now")
		runs, tests := slicediff.Common(old, now), 0
		got := slicediff.Where(runs, evenIn(old), len(now), func(position int) bool {
			tests++
			return now[position]%2 == 0
		})
		if want := evenIn(now); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if want := len(now) - slicediff.Covered(runs); tests != want {
			t.Errorf("%d tests, want %d", tests, want)
		}
	})
}
