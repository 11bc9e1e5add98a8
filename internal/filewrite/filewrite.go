// Package filewrite makes and replaces files without syncing them. Libraries for
// atomic writes do sync, which a start cannot afford; readers verify instead.
package filewrite

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// Content writes what a file is to hold.
type Content func(io.Writer) error

// Bytes is this data.
func Bytes(data []byte) Content {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

type buffer [128 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// From is what open gives.
func From(open func() (io.ReadCloser, error)) Content {
	return func(w io.Writer) error {
		source, err := open()
		if err != nil {
			return err
		}
		defer source.Close()
		space := buffers.Get().(*buffer)
		defer buffers.Put(space)
		// A file's own WriteTo would allocate a buffer.
		_, err = io.CopyBuffer(w, struct{ io.Reader }{source}, space[:])
		return err
	}
}

// File is a copy of the named file.
func File(name string) Content {
	return From(func() (io.ReadCloser, error) { return os.Open(name) })
}

// Tee also gives the content to another writer, such as a hash.
func (c Content) Tee(other io.Writer) Content {
	return func(w io.Writer) error { return c(io.MultiWriter(w, other)) }
}

// A Checksum is a writer that notices damage or an edit, but no forgery. It costs little beside a copy.
type Checksum struct {
	Size int64  `json:"size"`
	CRC  uint32 `json:"crc32"`
}

func (c *Checksum) Write(data []byte) (int, error) {
	c.Size += int64(len(data))
	c.CRC = crc32.Update(c.CRC, crc32.IEEETable, data)
	return len(data), nil
}

// O_NONBLOCK means nothing to a regular file, but spares package os four system calls.
const createFlags = os.O_WRONLY | os.O_CREATE | os.O_EXCL | syscall.O_NONBLOCK

// Create makes a file that must not exist. If that fails, it leaves no part of one.
func Create(name string, mode fs.FileMode, content Content) error {
	file, err := os.OpenFile(name, createFlags, mode)
	if err != nil {
		return err
	}
	return fill(file, content, func() error { return os.Remove(name) })
}

// CreateIn is [Create] within a root.
func CreateIn(root *os.Root, name string, mode fs.FileMode, content Content) error {
	file, err := root.OpenFile(name, createFlags, mode)
	if err != nil {
		return err
	}
	return fill(file, content, func() error { return root.Remove(name) })
}

func fill(file *os.File, content Content, remove func() error) error {
	if err := errors.Join(content(file), file.Close()); err != nil {
		return errors.Join(err, remove())
	}
	return nil
}

// Replace lets no reader see a part of the file. It is for one writer at a time, and uses the name NAME.new.
func Replace(name string, content Content) error {
	scratch := name + ".new"
	_ = os.RemoveAll(scratch) // what a crash left; if it stays, Create fails
	if err := Create(scratch, 0o644, content); err != nil {
		return err
	}
	return os.Rename(scratch, name)
}
