package catalog

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/internal/filelock"
	"github.com/skilldriver/skilldriver/internal/filewrite"
	"github.com/skilldriver/skilldriver/internal/rank"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	// mostIndexers bounds the memory of an update, as each has a whole segment in it.
	mostIndexers = 2
	// fewestShared is the number of bodies from which two indexers share a job.
	fewestShared = 512
	// indexedRows is how many bodies one transaction reads.
	indexedRows = 256
	// indexDelay lets the listing that follows a sync come first. A search does not wait for it.
	indexDelay = 500 * time.Millisecond
)

// update makes the index complete and current. It waits up to lockWait for another process that is
// doing so. A failure is only logged: it costs later searches time, and nothing else.
func (x *storedIndex) update(ctx context.Context, lockWait time.Duration) {
	work, err := x.findWork(ctx)
	if err == nil && len(work.jobs) > 0 {
		err = x.lockAndWrite(ctx, lockWait)
		x.closeUnlisted(ctx)
	}
	x.logFailure(ctx, err)
}

func (x *storedIndex) logFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		x.c.cfg.Logger.Warn("the catalog's search index is not stored, so searches take more time and memory",
			"error", err)
	}
}

// updateWhenDue is Run's part. It has its own goroutine, so that no revocation waits for the index.
func (x *storedIndex) updateWhenDue(ctx context.Context) {
	for {
		select {
		case <-x.due:
			if pause(ctx, indexDelay, nil) {
				x.update(ctx, maxLockWait)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (x *storedIndex) lockAndWrite(ctx context.Context, lockWait time.Duration) error {
	fileMode, dirMode, err := modesOf(x.c.realPath)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(x.dir(), dirMode); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock, err := filelock.Wait(waiting, x.lockPath(), exclusive)
	if err != nil {
		return err
	}
	defer lock.Release() //nolint:errcheck // the lock ends with the process at the latest
	defer x.removeDebris(context.WithoutCancel(ctx))
	work, err := x.findWork(ctx)
	if err != nil {
		return err
	}
	group, writing := errgroup.WithContext(ctx)
	group.SetLimit(mostIndexers)
	for _, j := range work.jobs {
		for _, r := range j.shares() {
			group.Go(func() error { return (&indexer{x: x, mode: fileMode}).write(writing, r) })
		}
	}
	err = group.Wait()
	_ = copyMode(x.c.realPath) // only the owner can
	return err
}

// shares divides a large job between the indexers.
func (j job) shares() []bodyRange {
	if j.bodies < fewestShared || runtime.GOMAXPROCS(0) < mostIndexers {
		return []bodyRange{j.bodyRange}
	}
	// The ids of a full fetch are dense, and end the range.
	middle := j.last - int64(j.bodies/2)
	return []bodyRange{{j.generation, j.after, middle}, {j.generation, middle, j.last}}
}

// An indexer writes the segments of one range.
type indexer struct {
	x      *storedIndex
	mode   os.FileMode
	writer rank.Writer
}

func (ix *indexer) write(ctx context.Context, rest bodyRange) error {
	open := rest
	for rest.after < rest.last {
		full, err := ix.addSome(ctx, &rest)
		if err != nil {
			return err
		}
		if full || rest.after == rest.last {
			open.last = rest.after
			if err := ix.commit(ctx, open); err != nil {
				return err
			}
			open.after = open.last
		}
	}
	return nil
}

// addSome takes bodies from the start of rest, and reports whether they have filled the segment.
func (ix *indexer) addSome(ctx context.Context, rest *bodyRange) (full bool, err error) {
	err = ix.x.c.read(ctx, func(t *tx) {
		var body int64
		var packed, text string
		rows := 0
		add := func() {
			if rows++; full {
				return
			}
			var skill skills.Skill
			var u unpacker
			u.summary(packed, &skill)
			t.fail(u.err)
			full, rest.after = ix.writer.Add(body, withText(labelsOf(&skill), text)), body
		}
		t.each([]any{&body, &packed, &text}, add,
			`SELECT id, entry, content FROM bodies WHERE `+inRange+` ORDER BY id LIMIT ?4`, rest.args(indexedRows)...)
		if rows < indexedRows && !full {
			rest.after = rest.last
		}
	})
	return full, err
}

// commit writes the open segment, and puts it in the place of those in its range.
func (ix *indexer) commit(ctx context.Context, r bodyRange) error {
	s := segment{bodyRange: r, name: rand.Text() + segmentSuffix, bodies: ix.writer.Len()}
	if s.bodies > 0 {
		if err := ix.writeFile(&s); err != nil {
			return err
		}
	}
	return ix.x.c.write(ctx, func(t *tx) {
		t.exec(`DELETE FROM segments WHERE generation = ?1 AND last_body > ?2 AND after_body < ?3`, r.args()...)
		// A sync may have deleted some of the bodies meanwhile, or all.
		if left := t.countBodies(r); left > 0 {
			s.deleted = s.bodies - left
			if s.deleted > 0 {
				s.outdatedAt = longAgo
			}
			t.exec(`INSERT INTO segments VALUES (?4, ?1, ?2, ?3, ?5, ?6, ?7, ?8, ?9, ?10)`,
				r.args(s.name, rank.Format(), s.size, s.checksum, s.bodies, s.deleted, s.outdatedAt)...)
		}
	})
}

// writeFile does not sync: after a power cut the checksums tell what was lost.
func (ix *indexer) writeFile(s *segment) error {
	path := filepath.Join(ix.x.dir(), s.name)
	err := filewrite.Create(path, ix.mode, func(w io.Writer) (err error) {
		s.checksum, err = ix.writer.Flush(w)
		return err
	})
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	s.size = info.Size()
	return nil
}
