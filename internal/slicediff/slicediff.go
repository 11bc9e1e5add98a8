// Package slicediff tells what a long list has in common with its earlier state.
package slicediff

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

// Removed returns the positions that no run covers in an old list of this length.
func Removed(runs []Run, length int) []int {
	return gaps(runs, length, func(run Run) int { return run.From })
}

// Added returns the positions that no run covers in a new list of this length.
func Added(runs []Run, length int) []int {
	return gaps(runs, length, func(run Run) int { return run.To })
}

func gaps(runs []Run, length int, start func(Run) int) []int {
	var positions []int
	next := 0
	for _, run := range runs {
		for ; next < start(run); next++ {
			positions = append(positions, next)
		}
		next += run.Len
	}
	for ; next < length; next++ {
		positions = append(positions, next)
	}
	return positions
}
