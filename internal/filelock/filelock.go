// Package filelock locks files between processes, such that the holder of an
// exclusive lock may delete the file.
package filelock

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const poll = 3 * time.Millisecond

// A Mode says how to lock. The zero Mode is a shared lock on a file that exists.
type Mode struct{ Exclusive, Create bool }

// A Lock is held until it is released or the process dies.
type Lock struct {
	file *flock.Flock
	// ModTime is that of the file when it was locked.
	ModTime time.Time
}

// Try takes the lock, or returns nil if another holder prevents that. If the
// file is deleted meanwhile, the error is [fs.ErrNotExist], because a lock on a
// deleted file excludes nobody.
func Try(path string, mode Mode) (*Lock, error) {
	flag := os.O_RDONLY
	if mode.Create {
		flag |= os.O_CREATE
	}
	file := flock.New(path, flock.SetFlag(flag), flock.SetPermissions(0o644))
	try := file.TryRLock
	if mode.Exclusive {
		try = file.TryLock
	}
	if ok, err := try(); !ok {
		return nil, err
	}
	held, heldErr := file.Stat()
	named, namedErr := os.Stat(path)
	if heldErr != nil || namedErr != nil || !os.SameFile(held, named) {
		_ = file.Unlock()
		return nil, &fs.PathError{Op: "lock", Path: path, Err: fs.ErrNotExist}
	}
	return &Lock{file: file, ModTime: held.ModTime()}, nil
}

// Wait repeats [Try] until it has the lock. It tries once even if ctx has ended.
func Wait(ctx context.Context, path string, mode Mode) (*Lock, error) {
	for {
		if lock, err := Try(path, mode); lock != nil || err != nil {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for the process that has locked %s: %w", path, ctx.Err())
		case <-time.After(poll):
		}
	}
}

// Release gives up the lock. It can be called again, and on nil.
func (l *Lock) Release() error {
	if l == nil {
		return nil
	}
	return l.file.Unlock()
}

// Remove deletes the file of an exclusive lock, if it can, and releases it.
func (l *Lock) Remove() error {
	stillThere := os.Remove(l.file.Path()) != nil
	err := l.Release()
	if stillThere {
		// Windows deletes only files that nobody has open, which is as safe.
		_ = os.Remove(l.file.Path())
	}
	return err
}
