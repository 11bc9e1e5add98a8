package parallel

import (
	"errors"
	"io"
	"slices"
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
