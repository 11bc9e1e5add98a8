package skills

import (
	"bytes"
	"context"
	"errors"
	"hash/maphash"
	"io"

	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A twinFile is one file of a twinCandidate. It is read at most once for its sum.
type twinFile struct {
	path       string
	executable bool
	open       func() (io.ReadCloser, error)
	// id is set for a file that may not be downloaded yet. idOf gives other bytes their id.
	id   string
	idOf func([]byte) string

	summed, readable bool
	sum              uint64
}

func contentFile(ctx context.Context, content Content, file File) *twinFile {
	open := func() (io.ReadCloser, error) { return content.Open(ctx, file.Path) }
	return &twinFile{path: file.Path, executable: file.Executable, open: open}
}

func contentFiles(ctx context.Context, content Content) ([]*twinFile, error) {
	listed, err := content.Files(ctx)
	files := make([]*twinFile, len(listed))
	for i, file := range listed {
		files[i] = contentFile(ctx, content, file)
	}
	return files, err
}

func scannedFiles(ctx context.Context, content *scan.Content, outliner *scan.Outliner) ([]*twinFile, error) {
	listed, err := outliner.Files(ctx, content)
	files := make([]*twinFile, len(listed))
	for i := range listed {
		file := &listed[i]
		files[i] = &twinFile{
			path: file.Path, executable: file.Executable, id: content.IDAt(file.Real), idOf: content.IDOf,
			open: func() (io.ReadCloser, error) { return outliner.Open(content, file) },
		}
	}
	return files, err
}

func (a *twinFile) sameBytes(b *twinFile) bool {
	switch {
	case a.id != "" && b.id != "":
		return a.id == b.id
	case a.id != "":
		return b.hasID(a)
	case b.id != "":
		return a.hasID(b)
	}
	return a.takeSum() && b.takeSum() && a.sum == b.sum
}

// hasID reports whether the file has the other's id, as it is or as git would store it.
func (a *twinFile) hasID(other *twinFile) bool {
	file, err := a.open()
	if err != nil {
		return false
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, skillfs.MaxSize))
	if err != nil {
		return false
	}
	return other.idOf(content) == other.id ||
		other.idOf(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))) == other.id
}

// twinSeed is secret and new in each process, so nobody can prepare two files with one sum.
var twinSeed = maphash.MakeSeed()

// takeSum sums the file without its carriage returns, and reports whether it could.
func (a *twinFile) takeSum() bool {
	if a.summed {
		return a.readable
	}
	a.summed = true
	file, err := a.open()
	if err != nil {
		return false
	}
	defer file.Close()
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	var sum maphash.Hash
	sum.SetSeed(twinSeed)
	for err == nil {
		var n int
		n, err = file.Read(buffer[:])
		for piece := range bytes.SplitSeq(buffer[:n], []byte("\r")) {
			_, _ = sum.Write(piece) // it never fails
		}
	}
	a.sum, a.readable = sum.Sum64(), errors.Is(err, io.EOF)
	return a.readable
}
