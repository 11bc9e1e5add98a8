package parallel

import (
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"
)

func TestEachCallsEveryIndexOnce(t *testing.T) {
	for _, n := range []int{0, 1, 2, 1000} {
		calls := make([]int, n)
		Each(n, func(i int) { calls[i]++ })
		if slices.ContainsFunc(calls, func(count int) bool { return count != 1 }) {
			t.Errorf("of %d: %v", n, calls)
		}
	}
}

func TestTryReturnsTheFailure(t *testing.T) {
	results := make([]error, 100)
	try := func() error { return Try(len(results), func(i int) error { return results[i] }) }
	if err := try(); err != nil {
		t.Error(err)
	}
	results[57] = io.EOF
	if err := try(); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestInOrderStopsSoonAfterTheLoop(t *testing.T) {
	var calls atomic.Int64
	double := func(i int) int {
		calls.Add(1)
		return 2 * i
	}
	next := 0
	for i, doubled := range InOrder(1000, double) {
		if i != next || doubled != 2*i {
			t.Fatalf("got %d and %d in turn %d", i, doubled, next)
		}
		if next++; next == 100 {
			break
		}
	}
	if next != 100 || calls.Load() > 200 {
		t.Errorf("%d turns took %d calls", next, calls.Load())
	}
}
