package cache

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	err := os.WriteFile(scratch, value, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		if err = d.makeArea(recordsName); err == nil {
			err = os.WriteFile(scratch, value, 0o644)
		}
	}
	if err == nil {
		err = os.Rename(scratch, path)
	}
	if err != nil {
		_ = os.Remove(scratch)
		return fmt.Errorf("the cache cannot be written: %w", err)
	}
	return nil
}

// DeleteRecord removes the value under key, if there is one.
func (d *Dir) DeleteRecord(key string) error {
	if _, err := d.ReadRecord(key); errors.Is(err, ErrMiss) {
		return nil // also in a read-only cache, where removing a missing file fails
	}
	return ignoreMissing(os.Remove(d.recordPath(key)))
}
