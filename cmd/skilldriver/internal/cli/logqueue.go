package cli

import (
	"bytes"
	"io"
	"sync"
	"time"
)

const (
	maxQueuedLog = 1 << 20 // bytes
	// logWait is how long a full queue waits for its reader, so that one who keeps up loses nothing of a burst.
	logWait = 250 * time.Millisecond
)

// A logQueue writes in the background. When its reader falls behind it drops whole writes, and later says so.
type logQueue struct {
	out      io.Writer
	noteLoss func(out io.Writer, lines int)

	mu     sync.Mutex
	writes [][]byte
	size   int
	// lost counts lines. While it is not 0, no write waits or is queued.
	lost int
	// taken is closed when the queued writes are taken, and idle when the last is written. idle is then nil.
	taken, idle chan struct{}
}

func newLogQueue(out io.Writer, noteLoss func(out io.Writer, lines int)) *logQueue {
	return &logQueue{out: out, noteLoss: noteLoss, taken: make(chan struct{})}
}

// Write never fails.
func (q *logQueue) Write(data []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size >= maxQueuedLog && q.lost == 0 {
		q.await(q.taken, logWait)
	}
	if q.size >= maxQueuedLog {
		q.lost += max(1, bytes.Count(data, []byte("\n")))
		return len(data), nil
	}
	q.writes, q.size = append(q.writes, bytes.Clone(data)), q.size+len(data)
	if q.idle == nil {
		q.idle = make(chan struct{})
		go q.drain()
	}
	return len(data), nil
}

// await needs q.mu, and releases it meanwhile.
func (q *logQueue) await(event <-chan struct{}, limit time.Duration) {
	q.mu.Unlock()
	defer q.mu.Lock()
	select {
	case <-event:
	case <-time.After(limit):
	}
}

func (q *logQueue) drain() {
	for writes, lost := q.take(); len(writes) > 0; writes, lost = q.take() {
		for _, data := range writes {
			_, _ = q.out.Write(data) // there is nowhere to report it
		}
		if lost > 0 {
			q.noteLoss(q.out, lost)
		}
	}
}

// take empties the queue. If it was empty, the caller must stop draining.
func (q *logQueue) take() (writes [][]byte, lost int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	writes, lost = q.writes, q.lost
	q.writes, q.size, q.lost = nil, 0, 0
	close(q.taken)
	q.taken = make(chan struct{})
	if len(writes) == 0 {
		close(q.idle)
		q.idle = nil
	}
	return writes, lost
}

// flush waits until all is written, for at most writeGrace.
func (q *logQueue) flush() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.idle != nil {
		q.await(q.idle, writeGrace)
	}
}
