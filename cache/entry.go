package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/skilldriver/skilldriver/internal/filelock"
	"github.com/skilldriver/skilldriver/internal/tempdir"
)

// An Entry is an open directory of the cache. No process prunes it until it is
// closed. Hold, Refill and Close must not run at the same time as other methods.
type Entry struct {
	dir      *Dir
	slot     slot
	use      *filelock.Lock
	held     []*filelock.Lock // of versions
	content  fs.FileInfo      // as of opening, to notice that another process replaced it
	private  bool             // made by Temp
	outside  *tempdir.Dir     // the stand-in in the system's temporary directory
	uncached error
}

// unwritable marks a failure of the cache itself, as opposed to one of the
// function that fills an entry.
type unwritable struct{ error }

func (u unwritable) Unwrap() error { return u.error }

// Use opens an entry that exists. The error is [ErrMiss] if there is none that
// can be read. A key is any string without secrets; its start shows in a file
// name.
func (d *Dir) Use(ctx context.Context, area Area, key string) (*Entry, error) {
	if d == nil {
		return nil, ErrMiss
	}
	e := &Entry{dir: d, slot: d.slot(area, key)}
	var err error
	if e.use, err = e.slot.share(ctx, false); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMiss, err)
	}
	if e.content = e.slot.content(); e.content == nil {
		_ = e.Close()
		return nil, ErrMiss
	}
	return e, nil
}

// Fill opens an entry, and makes it first if it is missing: fill gets an empty
// directory, which is renamed into place if fill returns nil. Of all processes
// that want the entry one fills it, and the others wait, for as long as ctx
// allows.
//
// If the cache cannot be written, the entry is made in the system's temporary
// directory and lasts until Close; see [Entry.Uncached]. So fill is called a
// second time if the first call finds the disk full.
func (d *Dir) Fill(ctx context.Context, area Area, key string, fill func(dir string) error) (*Entry, error) {
	e := &Entry{dir: d, private: area == Runs}
	err := e.hold(ctx, area, key)
	if err == nil {
		if e.content = e.slot.content(); e.content == nil {
			err = e.replace(ctx, fill)
		}
	}
	if err = e.fallBack(ctx, err, fill); err != nil {
		_ = e.Close()
		return nil, err
	}
	return e, nil
}

// Temp returns an empty entry that only the caller knows. Close removes it, and
// if the process dies first, the next prune does. It falls back as Fill does.
func (d *Dir) Temp(ctx context.Context) (*Entry, error) {
	return d.Fill(ctx, Runs, rand.Text(), func(dir string) error {
		// A full disk can still have room for an empty directory.
		probe := filepath.Join(dir, "probe")
		return errors.Join(os.WriteFile(probe, make([]byte, 8<<10), 0o600), ignoreMissing(os.Remove(probe)))
	})
}

// Path returns the entry's directory.
func (e *Entry) Path() string {
	if e.outside != nil {
		return standInPath(e.outside)
	}
	return e.slot.path(dataName)
}

// Uncached returns why the entry is in the system's temporary directory, or nil
// if it is in the cache.
func (e *Entry) Uncached() error { return e.uncached }

// Update calls update, which changes the entry in place, while no other process
// updates or refills it. Readers are not kept out and a crash can interrupt it,
// so each step of update must leave the entry usable, as git's steps do.
func (e *Entry) Update(ctx context.Context, update func(dir string) error) error {
	if e.outside != nil {
		return update(e.Path())
	}
	return e.write(ctx, func() error { return update(e.Path()) })
}

// Refill replaces a damaged entry as Fill would make it, unless another process
// has replaced it since it was opened. Ask for Path again afterwards.
func (e *Entry) Refill(ctx context.Context, fill func(dir string) error) error {
	if e.outside != nil {
		return e.fillOutside(fill)
	}
	return e.fallBack(ctx, e.replace(ctx, fill), fill)
}

// Close lets the entry be pruned. It can be called again, and on nil.
func (e *Entry) Close() error {
	if e == nil {
		return nil
	}
	errs := []error{e.outside.Close()}
	for _, version := range e.held {
		errs = append(errs, version.Release())
	}
	if e.use != nil {
		errs = append(errs, e.use.Release())
		e.use = nil
		if e.dir.tooLarge.Load() {
			e.dir.grew.Store(true)
		}
		if e.private || e.content == nil {
			errs = append(errs, e.drop())
		}
	}
	return errors.Join(errs...)
}

// drop removes the slot of a private or empty entry, unless someone else has it.
func (e *Entry) drop() error {
	use, _ := e.slot.seize(false) // on failure, the next prune removes it
	switch {
	case use == nil:
		return nil
	case e.private:
		return e.slot.remove(use)
	case e.slot.content() == nil:
		_ = e.slot.remove(use) // a read-only cache keeps its empty slot
		return nil
	}
	return use.Release()
}

// hold makes the entry's slot if it is missing, and takes its use lock.
func (e *Entry) hold(ctx context.Context, area Area, key string) (err error) {
	if e.dir == nil {
		return unwritable{errNoDir}
	}
	e.slot = e.dir.slot(area, key)
	// A pruner can remove the slot between any two steps. The bound is for
	// paths that can never work, such as a dangling link.
	for range 100 {
		if e.use, err = e.slot.share(ctx, true); err == nil {
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err := e.makeSlot(area); err != nil {
			return unwritable{err}
		}
	}
	return unwritable{err}
}

func (e *Entry) makeSlot(area Area) error {
	err := os.Mkdir(string(e.slot), 0o755)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return e.dir.makeArea(string(area)) // the next round makes the slot
	case errors.Is(err, fs.ErrExist):
		return nil
	}
	return err
}

// write calls f under the write lock.
func (e *Entry) write(ctx context.Context, f func() error) error {
	lock, err := filelock.Wait(ctx, e.slot.path(writeName), filelock.Mode{Exclusive: true, Create: true})
	if err != nil {
		return unwritable{err}
	}
	defer func() { _ = lock.Release() }()
	if !e.private {
		e.dir.grew.Store(true)
	}
	return f()
}

// replace installs new content, unless the slot has other content by now than
// the entry saw.
func (e *Entry) replace(ctx context.Context, fill func(dir string) error) error {
	return e.write(ctx, func() error {
		if now := e.slot.content(); now == nil || e.content != nil && os.SameFile(now, e.content) {
			if err := e.slot.install(fill); err != nil {
				return err
			}
		}
		e.content = e.slot.content()
		return nil
	})
}

// fallBack fills a stand-in if err is the cache's fault, and else returns err.
func (e *Entry) fallBack(ctx context.Context, err error, fill func(dir string) error) error {
	full := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
	if !full && !errors.As(err, &unwritable{}) || errors.Is(err, ctx.Err()) {
		return err
	}
	e.uncached = fmt.Errorf("the cache cannot be written: %w", err)
	return e.fillOutside(fill)
}

func (e *Entry) fillOutside(fill func(dir string) error) error {
	dir, err := tempdir.Make()
	if err != nil {
		return fmt.Errorf("%w; nor can the temporary directory: %w", e.uncached, err)
	}
	if err = os.Mkdir(standInPath(dir), 0o700); err == nil {
		err = fill(standInPath(dir))
	}
	if err != nil {
		return errors.Join(err, dir.Close())
	}
	old := e.outside
	e.outside = dir
	return old.Close()
}

// standInPath lies one level down, since a sweep looks for the records of skills' copies at the top.
func standInPath(dir *tempdir.Dir) string { return filepath.Join(dir.Path(), dataName) }
