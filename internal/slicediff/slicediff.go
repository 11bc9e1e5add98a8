// Package slicediff tells what a long list has in common with its earlier state.
package slicediff

import (
	"iter"
	"slices"
)

// Gone is the new position of an item that is in no run.
const Gone = -1

// A Run is Len items that start at From in the old list and at To in the new one.
type Run struct{ From, To, Len int }

// Common returns runs of equal items, which are in order in both lists. It hashes only
// what lies between the runs. An item that has changed its order may be in no run.
func Common[T comparable](old, now []T) []Run {
	var runs []Run
	for from, to := 0, 0; from < len(old) && to < len(now); {
		removed, added := nextCommon(old[from:], now[to:])
		from, to = from+removed, to+added
		length := commonPrefix(old[from:], now[to:])
		if length > 0 {
			runs = append(runs, Run{from, to, length})
		}
		from, to = from+length, to+length
	}
	return runs
}

func commonPrefix[T comparable](a, b []T) int {
	limit := min(len(a), len(b))
	for i := range limit {
		if a[i] != b[i] {
			return i
		}
	}
	return limit
}

// nextCommon returns the positions of the nearest item that both lists have, or their lengths.
func nextCommon[T comparable](a, b []T) (inA, inB int) {
	seenA, seenB := map[T]int{}, map[T]int{}
	for i := range max(len(a), len(b)) {
		if i < len(a) {
			if at, seen := seenB[a[i]]; seen {
				return i, at
			}
			seenA[a[i]] = i
		}
		if i < len(b) {
			if at, seen := seenA[b[i]]; seen {
				return at, i
			}
			seenB[b[i]] = i
		}
	}
	return len(a), len(b)
}

// Moved returns the new position of the old list's item at from, or [Gone].
func Moved(runs []Run, from int) int {
	for len(runs) > 0 {
		middle := len(runs) / 2
		switch run := runs[middle]; {
		case from < run.From:
			runs = runs[:middle]
		case from >= run.From+run.Len:
			runs = runs[middle+1:]
		default:
			return from - run.From + run.To
		}
	}
	return Gone
}

// Removed yields the positions that no run covers in an old list of this length.
func Removed(runs []Run, length int) iter.Seq[int] {
	return gaps(runs, length, func(run Run) int { return run.From })
}

// Added yields the positions that no run covers in a new list of this length.
func Added(runs []Run, length int) iter.Seq[int] {
	return gaps(runs, length, func(run Run) int { return run.To })
}

// Covered returns how many items the runs have.
func Covered(runs []Run) (items int) {
	for _, run := range runs {
		items += run.Len
	}
	return items
}

// Where returns, in order, the positions that pass a test in a new list of this length.
// before has those of the old list, and only the added items are tested.
func Where(runs []Run, before []int, length int, test func(position int) bool) []int {
	var found []int
	for position := range Added(runs, length) {
		if test(position) {
			found = append(found, position)
		}
	}
	for _, from := range before {
		if to := Moved(runs, from); to != Gone {
			found = append(found, to)
		}
	}
	slices.Sort(found)
	return found
}

func gaps(runs []Run, length int, start func(Run) int) iter.Seq[int] {
	return func(yield func(int) bool) {
		rest := runs
		for position := 0; position < length; {
			if len(rest) > 0 && start(rest[0]) == position {
				position, rest = position+rest[0].Len, rest[1:]
				continue
			}
			if !yield(position) {
				return
			}
			position++
		}
	}
}
