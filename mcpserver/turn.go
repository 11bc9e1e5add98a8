package mcpserver

import (
	"context"
	"sync"
)

// largeReads lets only a few requests at once have a large file in memory.
type largeReads chan struct{}

func newLargeReads() largeReads { return make(largeReads, maxLargeReads) }

// A turn is one request's place among the largeReads. Most requests never take it.
type turn struct {
	reads largeReads

	mu      sync.Mutex
	isTaken bool
}

type turnKey struct{}

// begin returns the context of a request. The caller calls end once the answer has left memory, and may do so again.
func (r largeReads) begin(ctx context.Context) (_ context.Context, end func()) {
	t := &turn{reads: r}
	return context.WithValue(ctx, turnKey{}, t), t.end
}

// awaitTurn waits until the request may read large files. One that came by another transport than ours need not wait.
func awaitTurn(ctx context.Context) error {
	t, _ := ctx.Value(turnKey{}).(*turn)
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isTaken {
		return nil
	}
	select {
	case t.reads <- struct{}{}:
		t.isTaken = true
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *turn) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isTaken {
		t.isTaken = false
		<-t.reads
	}
}
