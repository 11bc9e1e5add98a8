package tempfile

import (
	"bytes"
	"io"
)

// memoryBytes is how much a Buffer holds before it needs a file.
const memoryBytes = 4 << 20

// Buffer is a [File] that begins in memory, so that small downloads need no disk.
// Its zero value is ready for use. Append from one goroutine at a time.
type Buffer struct {
	inMemory int64
	file     *File
}

// Append stores all of data, and returns the part of the buffer that holds it.
func (b *Buffer) Append(data io.Reader) (*io.SectionReader, error) {
	if b.file != nil {
		return b.file.Append(data)
	}
	head, err := io.ReadAll(io.LimitReader(data, memoryBytes-b.inMemory+1))
	if err != nil {
		return nil, err
	}
	if size := int64(len(head)); b.inMemory+size <= memoryBytes {
		b.inMemory += size
		return io.NewSectionReader(bytes.NewReader(head), 0, size), nil
	}
	if b.file, err = New(); err != nil {
		return nil, err
	}
	return b.file.Append(io.MultiReader(bytes.NewReader(head), data))
}

// Close discards the buffer. It can be called again.
func (b *Buffer) Close() {
	if b.file != nil {
		b.file.Close()
		b.file = nil
	}
}
