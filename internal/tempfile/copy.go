package tempfile

import (
	"bufio"
	"io"

	"github.com/skilldriver/skilldriver/internal/problem"
)

// Copy is an answer that waits on disk for its client.
type Copy struct {
	*io.SectionReader
	file *File
}

// Fill returns all that write writes, which the caller closes. write need not check its writes.
func Fill(write func(*bufio.Writer) error) (*Copy, error) {
	f, err := New()
	if err != nil {
		return nil, err
	}
	w := bufio.NewWriterSize(f.file, 256<<10)
	err = write(w)
	size, diskErr := flush(w, f)
	if diskErr != nil {
		err = problem.Errorf(problem.Unavailable, "a temporary file could not be written: %w", diskErr)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return &Copy{io.NewSectionReader(f.file, 0, size), f}, nil
}

func flush(w *bufio.Writer, f *File) (size int64, err error) {
	if err := w.Flush(); err != nil {
		return 0, err
	}
	return f.file.Seek(0, io.SeekCurrent)
}

// Close discards the copy.
func (c *Copy) Close() { c.file.Close() }
