// Package archive reads a zip, a tar or a tar.gz, as macOS, Windows or a git host
// makes them, as a file system. It refuses an archive that passes its limits, or
// that has a name or link which leads outside it. Nothing is unpacked under its own name.
package archive

import (
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// ErrFormat is in the error for a file that does not begin as an archive does.
var ErrFormat = errors.New("not a zip, a tar or a tar.gz")

// A Spool stores the files of a tar, which can only be read in order. Package tempfile has two.
type Spool interface {
	Append(data io.Reader) (*io.SectionReader, error)
}

const headBytes = 512

// Open tells the format from the first bytes. The result can be read while file
// and unpacked are open. Its errors have a code.
func Open(file *io.SectionReader, unpacked Spool) (*FS, error) {
	files := newFS()
	if err := files.read(file, unpacked); err != nil {
		return nil, err
	}
	return files, nil
}

func (a *FS) read(file *io.SectionReader, unpacked Spool) error {
	head := make([]byte, headBytes)
	n, _ := file.ReadAt(head, 0) // what cannot be read is no archive
	head = head[:n]
	isZip := bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
	isGzip := bytes.HasPrefix(head, []byte("\x1f\x8b"))
	// Safari unzips a tar.gz as it downloads it.
	isTar := len(head) > 263 && string(head[257:262]) == "ustar" && bytes.Contains(head, []byte{0})

	var err error
	switch {
	case isZip:
		err = a.addZip(file)
	case isGzip || isTar:
		err = a.addTar(io.NewSectionReader(file, 0, file.Size()), isGzip, unpacked)
	case a.isLayer && len(bytes.Trim(head, "\x00")) == 0 && file.Size() == emptyTarBytes:
	case a.isLayer && bytes.HasPrefix(head, []byte(zstdMagic)):
		err = a.addZstd(io.NewSectionReader(file, 0, file.Size()), unpacked)
	case IsWebPage(head):
		err = invalid("this is a web page, %w; use the address of the raw file", ErrFormat)
	default:
		err = invalid("this is %w", ErrFormat)
	}
	if err != nil {
		return damaged(err)
	}
	return nil
}

// IsWebPage reports whether data begins as HTML does. Hosts send such pages in place of a file.
func IsWebPage(data []byte) bool {
	opening := strings.ToLower(strings.TrimSpace(string(data[:min(len(data), headBytes)])))
	return strings.HasPrefix(opening, "<!doctype html") || strings.HasPrefix(opening, "<html")
}

// Wrapper returns the name of the directory that holds all else, as in a git
// host's download, or "" if there is none. Debris beside it does not count.
func (a *FS) Wrapper() string {
	top := slices.DeleteFunc(slices.Clone(a.nodes["."].children), func(n *node) bool {
		return skillfs.IsDebris(n.Name())
	})
	if len(top) != 1 || !top[0].IsDir() {
		return ""
	}
	return top[0].path
}

// Below returns the part below a directory, which must exist.
func (a *FS) Below(dir string) *FS {
	sub := *a
	sub.root = path.Join(a.root, dir)
	return &sub
}

// damaged explains an error of the zip, tar or gzip package.
func damaged(err error) error {
	if _, explained := errors.AsType[*problem.Error](err); explained {
		return err
	}
	return invalid("the archive is damaged, or is not a plain zip or tar.gz (%v); pack the skill's folder again", err)
}

func invalid(format string, args ...any) error {
	return problem.Errorf(problem.InvalidArchive, format, args...)
}
