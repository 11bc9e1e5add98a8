package watch

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"
)

func TestWhenABatchIsDue(t *testing.T) {
	for name, c := range map[string]struct {
		events func(q *queue)
		want   time.Duration
	}{
		"a write":                  {func(q *queue) { q.add("a/SKILL.md", fsnotify.Write) }, quietTime},
		"a temporary file renamed": {func(q *queue) { q.add("a/.SKILL.md.tmp", fsnotify.Rename) }, quietTime},
		"a skill moved aside to be saved": {func(q *queue) {
			q.add("a/SKILL.md", fsnotify.Rename)
			q.add("a/SKILL.md~", fsnotify.Create)
		}, removalGrace},
		"a steady stream": {func(q *queue) {
			for range 15 {
				q.add("log.txt", fsnotify.Write)
				time.Sleep(longestWait / 15)
			}
		}, longestWait},
	} {
		synctest.Test(t, func(t *testing.T) {
			q, start := newQueue(), time.Now()
			c.events(q)
			<-q.timer.C
			if got := time.Since(start); got != c.want {
				t.Errorf("%s: due after %v, want %v", name, got, c.want)
			}
		})
	}
}

func TestABatchIsBounded(t *testing.T) {
	q := newQueue()
	for i := range mostPaths + 1 {
		q.add(fmt.Sprint(i), fsnotify.Write)
	}
	if b := q.take(); !b.lost || len(b.paths) > mostPaths {
		t.Errorf("lost is %v with %d paths", b.lost, len(b.paths))
	}
}

func TestOverflowLosesTheBatch(t *testing.T) {
	q, errs := newQueue(), make(chan error, 1)
	errs <- fsnotify.ErrEventOverflow
	close(errs)
	if q.drain(nil, errs); !q.take().lost {
		t.Error("the overflow was ignored")
	}
}
