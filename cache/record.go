package cache

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/skilldriver/skilldriver/internal/filelock"
)

func (d *Dir) recordPath(key string) string {
	return filepath.Join(d.StorePath(), recordsName, fileName(key))
}

// ReadRecord returns the value last written under key. The error is [ErrMiss]
// if there is none.
func (d *Dir) ReadRecord(key string) ([]byte, error) {
	if d == nil {
		return nil, ErrMiss
	}
	data, err := os.ReadFile(d.recordPath(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrMiss
	}
	return data, err
}

// WriteRecord stores a small value that pruning keeps. A reader gets the old
// value or the new one, never a mixture. Writing the value that is already
// there changes nothing, and so succeeds in a read-only cache.
func (d *Dir) WriteRecord(key string, value []byte) error {
	if d == nil {
		return nil
	}
	if old, err := d.ReadRecord(key); err == nil && bytes.Equal(old, value) {
		return nil
	}
	path := d.recordPath(key)
	// Libraries for atomic writes sync the file, which a start cannot afford.
	scratch := path + "." + scratchPrefix + rand.Text()
	err := writeByRename(path, scratch, value)
	if errors.Is(err, fs.ErrNotExist) {
		if err = d.makeArea(recordsName); err == nil {
			err = writeByRename(path, scratch, value)
		}
	}
	if err != nil {
		return fmt.Errorf("the cache cannot be written: %w", err)
	}
	return nil
}

// UpdateRecord replaces the value under key, or nil if there is none, with what
// update makes of it. No other update, in any process, runs at the same time.
func (d *Dir) UpdateRecord(key string, update func(old []byte) ([]byte, error)) error {
	if d == nil {
		return nil
	}
	lock, err := d.lockRecords()
	if err != nil {
		return fmt.Errorf("the cache cannot be written: %w", err)
	}
	defer func() { _ = lock.Release() }()
	old, err := d.ReadRecord(key)
	if err != nil && !errors.Is(err, ErrMiss) {
		return err
	}
	value, err := update(old)
	if err != nil {
		return err
	}
	return d.WriteRecord(key, value)
}

// lockRecords takes no context, because a refusal must be recorded even by a
// start that is being cancelled. An update is brief, so only a holder that was
// suspended makes the wait run out.
func (d *Dir) lockRecords() (*filelock.Lock, error) {
	const longestWait = 5 * time.Second
	if err := d.makeArea(recordsName); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), longestWait)
	defer cancel()
	name := filepath.Join(d.StorePath(), recordsName, writeName)
	return filelock.Wait(ctx, name, filelock.Mode{Exclusive: true, Create: true})
}

// DeleteRecord removes the value under key, if there is one.
func (d *Dir) DeleteRecord(key string) error {
	if _, err := d.ReadRecord(key); errors.Is(err, ErrMiss) {
		return nil // also in a read-only cache, where removing a missing file fails
	}
	return ignoreMissing(os.Remove(d.recordPath(key)))
}
