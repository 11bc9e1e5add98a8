package watch

import (
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	// quietTime is how long a batch waits for a further event.
	quietTime = scan.WritePause
	// removalGrace replaces it when a SKILL.md or a directory goes. Many editors and git save by
	// removing a file and writing a new one, and the skill must not vanish in between.
	removalGrace = 100 * time.Millisecond
	// longestWait is how long a stream of events can hold a batch back.
	longestWait = 150 * time.Millisecond
	// mostPaths is the size of a batch past which everything is read again.
	mostPaths = 16_384
)

// A batch is what has changed since the last one.
type batch struct {
	// paths maps each changed path to whether it was created, removed or renamed.
	paths map[string]bool
	// lost is true if events were dropped, so that anything may have changed.
	lost bool
}

// A queue gathers events into batches. It is safe for concurrent use.
type queue struct {
	// timer fires when the batch is due.
	timer *time.Timer

	mu         sync.Mutex
	batch      batch
	first, due time.Time
}

func newQueue() *queue {
	q := &queue{timer: time.NewTimer(time.Hour)}
	q.timer.Stop()
	return q
}

// drain queues what a watcher reports, until it is closed. It needs a goroutine of its own:
// on some systems a watcher cannot add a watch while an event is waiting to be received.
func (q *queue) drain(events <-chan fsnotify.Event, errs <-chan error) {
	for {
		select {
		case event, open := <-events:
			if !open {
				return
			}
			q.add(filepath.Clean(event.Name), event.Op)
		case _, open := <-errs:
			if !open {
				return
			}
			q.lose()
		}
	}
}

func (q *queue) add(name string, op fsnotify.Op) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.batch.paths == nil {
		q.batch.paths = map[string]bool{}
	}
	if len(q.batch.paths) < mostPaths {
		q.batch.paths[name] = q.batch.paths[name] || op.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename)
	} else {
		q.batch.lost = true
	}
	if op.Has(fsnotify.Remove|fsnotify.Rename) && mayHoldSkill(name) {
		q.postpone(removalGrace)
	} else {
		q.postpone(quietTime)
	}
}

// mayHoldSkill tells a SKILL.md, a directory or a link's Markdown target from a temporary file,
// by its name alone, since it is gone. A wrong guess only changes how long a batch waits.
func mayHoldSkill(name string) bool {
	extension := filepath.Ext(strings.TrimPrefix(filepath.Base(name), "."))
	return extension == "" || strings.EqualFold(extension, filepath.Ext(skills.MainFile))
}

func (q *queue) lose() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.batch.lost = true
	q.postpone(quietTime)
}

// postpone makes the batch due no sooner than after wait, as far as longestWait allows.
func (q *queue) postpone(wait time.Duration) {
	now := time.Now()
	if q.first.IsZero() {
		q.first = now
	}
	wait = min(wait, longestWait-now.Sub(q.first))
	if due := now.Add(wait); due.After(q.due) {
		q.due = due
		q.timer.Reset(wait)
	}
}

func (q *queue) take() batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.batch
	q.batch, q.first, q.due = batch{}, time.Time{}, time.Time{}
	q.timer.Stop()
	return b
}
