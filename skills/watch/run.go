package watch

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/skilldriver/skilldriver/skills"
)

// Run keeps the sources current, and blocks until ctx ends. It first catches up with whatever
// changed since their last scan. The sources share one inotify instance, of which a user has few.
// A source must not be in two calls at once.
//
// A failure to watch does not end Run. Its error is that of releasing the watches, usually nil.
func Run(ctx context.Context, sources ...*Source) error {
	return run(ctx, sources, func(b backend) backend { return b })
}

// run takes wrap so that tests can stand in for a system that is out of watches.
func run(ctx context.Context, sources []*Source, wrap func(backend) backend) error {
	q := newQueue()
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		newLoop(unavailable{err}, q, sources).run(ctx)
		return nil
	}
	var draining sync.WaitGroup
	draining.Go(func() { q.drain(watcher.Events, watcher.Errors) })
	defer draining.Wait()
	newLoop(wrap(watcher), q, sources).run(ctx)
	return watcher.Close()
}

// A follower is a source, and how it is being followed.
type follower struct {
	*Source
	dirs []string // that its scanner wants watched, sorted
	// unwatched is why some of them are not.
	unwatched error
	// nextPoll is zero while watches suffice.
	nextPoll time.Time
}

func (f *follower) wants(dir string) bool {
	_, found := slices.BinarySearch(f.dirs, dir)
	return found
}

// Polling takes at most one part in pollRest of a core.
const (
	shortestPoll = 200 * time.Millisecond
	pollRest     = 20
)

// A loop does all scanning and watching, on one goroutine.
type loop struct {
	watches
	queue     *queue
	followers []*follower
}

func newLoop(b backend, q *queue, sources []*Source) *loop {
	l := &loop{watches: watches{b, map[string]bool{}}, queue: q}
	for _, s := range sources {
		l.followers = append(l.followers, &follower{Source: s, nextPoll: time.Now()})
	}
	return l
}

func (l *loop) run(ctx context.Context) {
	for ctx.Err() == nil {
		var poll <-chan time.Time
		next := l.nextToPoll()
		if next != nil {
			poll = time.After(time.Until(next.nextPoll))
		}
		select {
		case <-ctx.Done():
		case <-poll:
			l.scanAll(ctx, next)
		case <-l.queue.timer.C:
			l.apply(ctx, l.queue.take())
		}
	}
}

func (l *loop) nextToPoll() (next *follower) {
	for _, f := range l.followers {
		if !f.nextPoll.IsZero() && (next == nil || f.nextPoll.Before(next.nextPoll)) {
			next = f
		}
	}
	return next
}

func (l *loop) apply(ctx context.Context, b batch) {
	dropped := l.dropMoved(b)
	for _, f := range l.followers {
		// A source may lie deep in a moved directory that only another source watches.
		changed := slices.DeleteFunc(slices.Clone(dropped), func(dir string) bool { return !f.wants(dir) })
		for name := range b.paths {
			if f.wants(name) || f.wants(filepath.Dir(name)) {
				changed = append(changed, name)
			}
		}
		switch {
		case b.lost:
			l.scanAll(ctx, f)
		case len(changed) > 0:
			l.settle(ctx, f, f.scanner.Rescan(ctx, changed))
		}
	}
}

// scanAll sets the watches before it reads, so every edit is either read or reported.
func (l *loop) scanAll(ctx context.Context, f *follower) {
	start := time.Now()
	l.watch(f)
	l.settle(ctx, f, f.scanner.Scan(ctx))
	f.nextPoll = time.Time{}
	if l.needsPolling(f) {
		f.nextPoll = time.Now().Add(max(shortestPoll, pollRest*time.Since(start)))
	}
}

// settle serves a scan, and watches the directories that it found. Those may have changed
// between the scan and the watch, so they are queued to be read once more.
func (l *loop) settle(ctx context.Context, f *follower, scanned *skills.Set) {
	if ctx.Err() != nil {
		return
	}
	for _, dir := range l.watch(f) {
		l.queue.add(dir, fsnotify.Write)
	}
	if f.nextPoll.IsZero() && l.needsPolling(f) {
		f.nextPoll = time.Now().Add(shortestPoll)
	}
	f.publish(scanned, f.unwatched)
}

// needsPolling is also true of a directory that is missing, which has nothing to watch.
func (l *loop) needsPolling(f *follower) bool {
	return f.unwatched != nil || !slices.ContainsFunc(f.dirs, func(dir string) bool { return l.active[dir] })
}

// watch sets the watches that f now wants, and returns the directories newly watched for it.
func (l *loop) watch(f *follower) (fresh []string) {
	if errors.Is(f.unwatched, syscall.EMFILE) {
		return nil
	}
	dirs := f.scanner.WatchDirs()
	if !slices.Equal(dirs, f.dirs) { // most edits leave them as they are
		for _, dir := range dirs {
			if l.active[dir] && !f.wants(dir) {
				fresh = append(fresh, dir)
			}
		}
		l.want(f, dirs)
	}
	added, err := l.add(dirs)
	f.unwatched = err
	if errors.Is(err, syscall.EMFILE) {
		// With kqueue each watched file is an open one. The process needs those to serve,
		// so this source gives its watches back for good.
		l.want(f, nil)
		return nil
	}
	return append(fresh, added...)
}

// want sets the directories of f, and ends the watches that no source has a use for.
func (l *loop) want(f *follower, dirs []string) {
	f.dirs = dirs
	l.drop(func(dir string) bool {
		return !slices.ContainsFunc(l.followers, func(f *follower) bool { return f.wants(dir) })
	})
}
