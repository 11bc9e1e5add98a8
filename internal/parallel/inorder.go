package parallel

import "iter"

// InOrder yields what compute gives for 0 to n-1. It makes the calls side by side,
// a few ahead of the loop, so a loop that ends early has wasted little.
func InOrder[T any](n int, compute func(i int) T) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		const ahead = 32
		var results [ahead]T
		for start := 0; start < n; start += ahead {
			count := min(ahead, n-start)
			Each(count, func(i int) { results[i] = compute(start + i) })
			for i, result := range results[:count] {
				if !yield(start+i, result) {
					return
				}
			}
		}
	}
}
