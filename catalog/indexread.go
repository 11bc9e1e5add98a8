package catalog

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/internal/rank"
)

// A search waits for another process's update a good deal longer than that should take,
// and then indexes in memory what is missing.
const (
	leastIndexWait   = 200 * time.Millisecond
	indexWaitPerBody = time.Millisecond
)

// mostLoads bounds how often a search writes the index again because a segment did not open.
const mostLoads = 3

type openSegment struct {
	segment
	stored *rank.Stored
	file   *os.File
}

func (o *openSegment) close() {
	o.stored.Retire()
	_ = o.file.Close() // it was only read
}

// locate returns the place of a body. If no open segment has it, it brings
// the index up to date, once for each snapshot.
func (x *storedIndex) locate(body int64) rank.Place {
	x.mu.Lock()
	defer x.mu.Unlock()
	place, found := x.find(body)
	if found || x.life.Err() != nil {
		return place
	}
	x.closeIf(func(o *openSegment) bool {
		if o.stored.IsDamaged() {
			x.damaged.Store(o.name, true)
		}
		return o.stored.IsDamaged()
	})
	if now := x.c.loaded.Load(); x.loadedFor != now {
		x.logFailure(x.life, x.completeAndLoad(x.life))
		x.loadedFor = now
		place, _ = x.find(body)
	}
	return place
}

func (x *storedIndex) find(body int64) (rank.Place, bool) {
	for i := range x.open {
		if o := &x.open[i]; o.after < body && body <= o.last && !o.stored.IsDamaged() {
			if place, found := o.stored.Find(body); found {
				return place, true
			}
		}
	}
	return rank.Place{}, false
}

// completeAndLoad opens what there is even if the rest cannot be written.
func (x *storedIndex) completeAndLoad(ctx context.Context) error {
	for loads := 1; ; loads++ {
		work, writeErr := x.findWork(ctx)
		if work.missing > 0 {
			writeErr = x.lockAndWrite(ctx, leastIndexWait+time.Duration(work.missing)*indexWaitPerBody)
		}
		loadErr := x.load(ctx)
		if writeErr != nil || loadErr == nil || loads == mostLoads {
			return errors.Join(writeErr, loadErr)
		}
	}
}

// load opens the segments of the generations that the catalog serves, and closes those that were replaced.
func (x *storedIndex) load(ctx context.Context) error {
	var listed []segment
	var p *plan
	err := x.c.read(ctx, func(t *tx) {
		var err error
		p, err = x.c.readPlan(ctx, t)
		t.fail(err)
		listed = t.segments()
	})
	if err != nil {
		return err
	}
	x.closeIf(func(o *openSegment) bool { return !hasSegment(listed, o.name) })
	opened := make([]openSegment, len(listed))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range listed {
		isOpen := slices.ContainsFunc(x.open, func(o openSegment) bool { return o.name == s.name })
		if !isOpen && p.serves(s.generation) {
			group.Go(func() (err error) {
				if opened[i], err = x.openFile(s); err != nil {
					x.damaged.Store(s.name, true)
				}
				return err
			})
		}
	}
	err = group.Wait()
	x.open = append(x.open, slices.DeleteFunc(opened, func(o openSegment) bool { return o.stored == nil })...)
	return err
}

func (x *storedIndex) openFile(s segment) (openSegment, error) {
	path := x.fileOf(s)
	if path == "" {
		return openSegment{}, &os.PathError{Op: "open", Path: filepath.Join(x.dir(), s.name), Err: errUnusable}
	}
	// Unlike os.Open, this lets Windows delete the file while it is open.
	file, err := os.OpenInRoot(filepath.Split(path))
	if err != nil {
		return openSegment{}, err
	}
	stored, err := rank.OpenStored(file, s.size, s.checksum)
	if err != nil {
		return openSegment{}, errors.Join(&os.PathError{Op: "read", Path: path, Err: err}, file.Close())
	}
	return openSegment{s, stored, file}, nil
}

var errUnusable = errors.New("the file is missing, damaged or of another version")

// closeIf needs x.mu.
func (x *storedIndex) closeIf(unwanted func(*openSegment) bool) {
	x.open = slices.DeleteFunc(x.open, func(o openSegment) bool {
		if !unwanted(&o) {
			return false
		}
		o.close()
		x.loadedFor = nil
		return true
	})
}

// closeUnlisted frees the disk space of deleted segments, unless a search is loading others and so will.
func (x *storedIndex) closeUnlisted(ctx context.Context) {
	if !x.mu.TryLock() {
		return
	}
	defer x.mu.Unlock()
	var listed []segment
	if len(x.open) > 0 && x.c.read(ctx, func(t *tx) { listed = t.segments() }) == nil {
		x.closeIf(func(o *openSegment) bool { return !hasSegment(listed, o.name) })
	}
}

func (x *storedIndex) close() {
	x.end()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.closeIf(func(*openSegment) bool { return true })
}
