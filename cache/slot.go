package cache

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/filelock"
	"github.com/skilldriver/skilldriver/internal/tempdir"
)

// A slot is the directory of one entry. It holds these names and no others.
type slot string

const (
	dataName      = "data"     // the content; it arrives and leaves by rename
	useName       = "use"      // locked shared by users, exclusively by a remover; its time is the last use
	writeName     = "write"    // locked exclusively, under the use lock, to fill or update
	versionsName  = "versions" // for [Entry.Hold], a list of files for each version, locked and dated like useName
	scratchPrefix = "tmp-"     // content on its way in or out
)

// useGrain spares most uses a write to the disk.
const useGrain = time.Minute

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

// share takes the use lock, and notes the use.
func (s slot) share(ctx context.Context, create bool) (*filelock.Lock, error) {
	return shareLock(ctx, s.path(useName), create)
}

func shareLock(ctx context.Context, name string, create bool) (*filelock.Lock, error) {
	use, err := filelock.Wait(ctx, name, filelock.Mode{Create: create})
	if err == nil && time.Since(use.ModTime) > useGrain {
		_ = os.Chtimes(name, time.Time{}, time.Now()) // a read-only cache keeps no times
	}
	return use, err
}

// seize takes the use lock exclusively. It returns nil if the slot is in use.
func (s slot) seize(create bool) (*filelock.Lock, error) {
	return filelock.Try(s.path(useName), filelock.Mode{Exclusive: true, Create: create})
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
		errs = append(errs, tempdir.RemoveAll(dir))
	}
	return errors.Join(errs...)
}

// remove deletes a slot whose use lock the caller has seized, and unlocks.
func (s slot) remove(use *filelock.Lock) error {
	err := cmp.Or(s.retire(), s.sweep(),
		os.RemoveAll(s.path(versionsName)), ignoreMissing(os.Remove(s.path(writeName))))
	if err != nil {
		return errors.Join(err, use.Release())
	}
	err = use.Remove()
	_ = os.Remove(string(s)) // fails if a new user has moved in
	return err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
