// Package tempfile keeps downloads, imports and large answers on disk while they are handled.
package tempfile

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/skilldriver/skilldriver/internal/problem"
)

// File is a temporary file that only grows. A failure of its disk has the code "unavailable".
type File struct {
	file *os.File
	size int64
}

// New returns an empty file, which the caller closes.
func New() (*File, error) {
	file, err := os.CreateTemp("", "skilldriver-*")
	if err != nil {
		return nil, problem.Errorf(problem.Unavailable, "no temporary file; TMPDIR must be writable: %w", err)
	}
	// Where an open file can be unlinked, not even a crash leaves it behind. Elsewhere Close removes it.
	_ = os.Remove(file.Name())
	return &File{file: file}, nil
}

// Append copies all of data to the file, and returns the part of the file that holds it.
func (f *File) Append(data io.Reader) (*io.SectionReader, error) {
	start := f.size
	written, err := io.Copy(f.file, data)
	f.size += written
	if _, isDiskError := errors.AsType[*fs.PathError](err); isDiskError {
		return nil, problem.Errorf(problem.Unavailable, "a temporary file could not be written: %w", err)
	}
	return io.NewSectionReader(f.file, start, written), err
}

// Close discards the file.
func (f *File) Close() {
	f.file.Close()
	os.Remove(f.file.Name())
}
