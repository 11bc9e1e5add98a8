// Package parallel spreads a loop over the processor's cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do for 0 to n-1, in any order, and waits for all the calls.
func Each(n int, do func(i int)) { EachUpTo(runtime.GOMAXPROCS(0), n, do) }

// EachUpTo is [Each] for calls that mostly wait, as for a host. At most limit run at once.
func EachUpTo(limit, n int, do func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(n, limit) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}

// Try is [Each] for calls that can fail. After a failure it starts no further
// call, and returns that error.
func Try(n int, do func(i int) error) error {
	var failure atomic.Pointer[error]
	Each(n, func(i int) {
		if failure.Load() != nil {
			return
		}
		if err := do(i); err != nil {
			failure.CompareAndSwap(nil, new(err))
		}
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}
