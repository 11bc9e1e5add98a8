// Package tempdir makes private directories in the system's temporary
// directory, and removes those that killed processes have left there.
package tempdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/filelock"
)

const (
	prefix = "skilldriver-run-"
	// lockName is locked while the directory is in use. Its time tells until when the directory must stay.
	lockName    = "lock"
	contentName = "files"
	// protectedName keeps the directory for [SweepProtected].
	protectedName = "protected"
)

// A Dir is a directory that only this user can enter, and that no sweep removes while the process lives.
type Dir struct {
	top  string
	lock *filelock.Lock
}

// Make returns a new, empty directory.
func Make() (dir *Dir, err error) {
	// Another process's sweep can take the directory before it is locked.
	for range 10 {
		if dir, err = tryMake(); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return dir, err
}

func tryMake() (*Dir, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	top, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, err
	}
	d := &Dir{top: top}
	d.lock, err = filelock.Try(filepath.Join(top, lockName), filelock.Mode{Exclusive: true, Create: true})
	if d.lock == nil && err == nil {
		return nil, fs.ErrNotExist
	}
	if err == nil {
		err = os.Mkdir(d.Path(), 0o700)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Path returns the directory's absolute path.
func (d *Dir) Path() string { return filepath.Join(d.top, contentName) }

// Close removes the directory. It can be called again, and on nil.
func (d *Dir) Close() error {
	if d == nil {
		return nil
	}
	// The lock goes last, so that a sweep finishes what a kill interrupts.
	err := errors.Join(RemoveAll(d.Path()), os.RemoveAll(filepath.Join(d.top, protectedName)))
	if d.lock != nil {
		err = errors.Join(err, d.lock.Remove())
		d.lock = nil
	}
	_ = os.Remove(d.top) // a sweep may have been faster
	return err
}

// Leave gives the directory up. It stays until the first sweep after this much time.
func (d *Dir) Leave(duration time.Duration) error {
	until := time.Now().Add(duration)
	return errors.Join(os.Chtimes(filepath.Join(d.top, lockName), until, until), d.lock.Release())
}

// Protect keeps the directory from [Sweep], whose caller would not know what to rescue from it.
func (d *Dir) Protect() error { return os.WriteFile(filepath.Join(d.top, protectedName), nil, 0o600) }

func (d *Dir) isProtected() bool {
	_, err := os.Lstat(filepath.Join(d.top, protectedName))
	return err == nil
}

// Sweep removes this user's directories that no process holds. What it cannot remove, the next sweep tries again.
// It first gives rescue each one's [Dir.Path], and leaves the directory if that fails.
func Sweep(rescue func(dir string) error) { sweep(false, rescue) }

// SweepProtected is [Sweep] for the directories that were protected.
func SweepProtected(rescue func(dir string) error) { sweep(true, rescue) }

func sweep(protected bool, rescue func(dir string) error) {
	parent, err := os.Open(os.TempDir())
	if err != nil {
		return
	}
	entries, _ := parent.ReadDir(-1)
	parent.Close()
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) || !isOurs(entry) {
			continue
		}
		d := &Dir{top: filepath.Join(parent.Name(), entry.Name())}
		if d.isProtected() != protected {
			continue
		}
		d.lock, err = filelock.Try(filepath.Join(d.top, lockName), filelock.Mode{Exclusive: true})
		switch {
		case errors.Is(err, fs.ErrNotExist):
			_ = os.Remove(d.top) // only if it is empty
		case d.lock == nil:
		case time.Until(d.lock.ModTime) > time.Minute: // a file server's clock may be a little ahead
			_ = d.lock.Release()
		case rescue(d.Path()) != nil:
			_ = d.lock.Release()
		default:
			_ = d.Close()
		}
	}
}

// RemoveAll is [os.RemoveAll] for trees that may hold read-only directories.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // RemoveAll reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(dir)
}
