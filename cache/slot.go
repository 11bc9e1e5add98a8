package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A slot is the directory of one entry. It holds these names and no others.
type slot string

const (
	dataName      = "data"  // the content; it arrives and leaves by rename
	useName       = "use"   // locked shared by users, exclusively by a remover; its time is the last use
	writeName     = "write" // locked exclusively, under the use lock, to fill or update
	scratchPrefix = "tmp-"  // content on its way in or out
)

const (
	lockPoll = 3 * time.Millisecond
	// useGrain spares most uses a write to the disk.
	useGrain = time.Minute
)

// errSlotGone means that a slot was removed while we waited for its lock.
var errSlotGone = errors.New("the cache entry was removed")

func (d *Dir) slot(area Area, key string) slot {
	return slot(filepath.Join(d.StorePath(), string(area), fileName(key)))
}

func (s slot) path(name string) string { return filepath.Join(string(s), name) }

func (s slot) scratch() string { return s.path(scratchPrefix + rand.Text()) }

// content describes the slot's content, or is nil if it has none.
func (s slot) content() fs.FileInfo {
	if info, err := os.Lstat(s.path(dataName)); err == nil && info.IsDir() {
		return info
	}
	return nil
}

func (s slot) lock(name string, flag int) *flock.Flock {
	return flock.New(s.path(name), flock.SetFlag(os.O_RDONLY|flag), flock.SetPermissions(0o644))
}

// share takes the use lock, and notes the use. flag is os.O_CREATE or 0.
func (s slot) share(ctx context.Context, flag int) (*flock.Flock, error) {
	lock := s.lock(useName, flag)
	// The first try ignores ctx: a caller whose time for the network is up
	// still gets what is cached.
	ok, err := lock.TryRLock()
	if !ok && err == nil {
		_, err = lock.TryRLockContext(ctx, lockPoll)
	}
	if err != nil {
		return nil, err
	}
	info, err := confirm(lock)
	if err != nil {
		return nil, err
	}
	if time.Since(info.ModTime()) > useGrain {
		s.touch()
	}
	return lock, nil
}

func (s slot) touch() {
	_ = os.Chtimes(s.path(useName), time.Time{}, time.Now()) // a read-only cache keeps no times
}

// seize takes the use lock exclusively. It returns nil if the slot is in use.
func (s slot) seize(flag int) (*flock.Flock, error) {
	lock := s.lock(useName, flag)
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	if _, err := confirm(lock); err != nil {
		return nil, err
	}
	return lock, nil
}

// confirm checks that the locked file still has its name, because a lock on a
// deleted file excludes nobody. If not, it unlocks.
func confirm(lock *flock.Flock) (fs.FileInfo, error) {
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(lock.Path())
	if heldErr != nil || namedErr != nil || !os.SameFile(held, named) {
		_ = lock.Unlock()
		return nil, errSlotGone
	}
	return held, nil
}

// install has fill write new content, then puts it in place of any that the
// slot has. The caller holds the write lock.
func (s slot) install(fill func(dir string) error) error {
	defer func() { _ = s.sweep() }() // what stays is found by the next prune
	dir := s.scratch()
	if err := os.Mkdir(dir, 0o755); err != nil {
		return unwritable{err}
	}
	if err := fill(dir); err != nil {
		return err
	}
	if err := s.retire(); err != nil {
		return unwritable{err}
	}
	if err := os.Rename(dir, s.path(dataName)); err != nil {
		return unwritable{err}
	}
	return nil
}

// retire takes the content away in one step, so that a crash cannot leave half
// of it in place.
func (s slot) retire() error {
	return ignoreMissing(os.Rename(s.path(dataName), s.scratch()))
}

// scratchDirs lists content that is on its way in or out, or that a crash left.
func (s slot) scratchDirs() []string {
	entries, _ := os.ReadDir(string(s)) // a slot that is gone has none
	var dirs []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), scratchPrefix) {
			dirs = append(dirs, s.path(e.Name()))
		}
	}
	return dirs
}

// sweep removes scratch directories. The caller excludes other writers.
func (s slot) sweep() error {
	var errs []error
	for _, dir := range s.scratchDirs() {
		errs = append(errs, removeTree(dir))
	}
	return errors.Join(errs...)
}

// remove deletes a slot whose use lock the caller has seized, and unlocks.
func (s slot) remove(use *flock.Flock) error {
	err := errors.Join(s.retire(), s.sweep(), ignoreMissing(os.Remove(s.path(writeName))))
	if err != nil {
		return errors.Join(err, use.Unlock())
	}
	stillThere := os.Remove(use.Path()) != nil
	err = use.Unlock()
	if stillThere {
		// Windows deletes only files that nobody has open, which is as safe.
		_ = os.Remove(use.Path())
	}
	_ = os.Remove(string(s)) // fails if a new user has moved in
	return err
}

// removeTree is os.RemoveAll for trees that may hold read-only directories.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(dir)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
