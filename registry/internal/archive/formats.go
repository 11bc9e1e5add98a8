package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"math"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/skilldriver/skilldriver/skills"
)

const (
	// maxDirectoryBytes bounds a zip's directory, which the zip package loads whole.
	maxDirectoryBytes = 16 << 20
	// maxStreamBytes bounds a tar with its headers and padding.
	maxStreamBytes = maxUnpackedBytes + maxEntries*2048
	maxLinkBytes   = 4096
	zipEncrypted   = 0x1
)

type entry struct {
	name string
	mode fs.FileMode
	size int64
	// target is where a link points: from its own folder or, if hard, from the archive's root.
	target   string
	hard     bool
	position int
}

type opener func() (io.ReadCloser, error)

// walker visits every entry, in the same order each time.
type walker func(visit func(entry, opener) error) error

func errTooBig() error {
	return skills.Errorf(skills.CodeTooLarge, "the archive unpacks to more than %d entries or %d MiB; pack only the skill's folder", maxEntries, maxUnpackedBytes>>20)
}

func zipWalker(file *io.SectionReader) (walker, error) {
	metered := &meteredFile{file: file, left: maxDirectoryBytes}
	archive, err := zip.NewReader(metered, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // list has the better message
		return nil, err
	}
	metered.left = math.MaxInt64
	return func(visit func(entry, opener) error) error {
		for _, f := range archive.File {
			e, err := zipEntry(f)
			if err != nil {
				return err
			}
			if err := visit(e, f.Open); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func zipEntry(f *zip.File) (entry, error) {
	e := entry{name: f.Name, mode: f.Mode(), size: int64(min(f.UncompressedSize64, maxUnpackedBytes+1))}
	if f.Flags&zipEncrypted != 0 {
		return e, invalid("the zip has a password; pack it without one")
	}
	if !utf8.ValidString(e.name) {
		// The zip specification's other encoding. Every byte has a meaning in it.
		e.name, _ = charmap.CodePage437.NewDecoder().String(e.name)
	}
	if e.mode&fs.ModeSymlink == 0 {
		return e, nil
	}
	if e.size > maxLinkBytes {
		return e, invalid("the link %.200q has an impossibly long target", e.name)
	}
	target, err := readAll(f.Open, e.size)
	e.target = string(target)
	return e, err
}

func tarWalker(file *io.SectionReader, zipped bool) walker {
	return func(visit func(entry, opener) error) (err error) {
		var stream io.Reader = bufio.NewReaderSize(io.NewSectionReader(file, 0, file.Size()), 64<<10)
		if zipped {
			if stream, err = gzip.NewReader(stream); err != nil {
				return err
			}
		}
		limited := &io.LimitedReader{R: stream, N: maxStreamBytes}
		if err = walkTar(limited, visit); limited.N == 0 {
			return errTooBig()
		}
		return err
	}
}

func walkTar(stream io.Reader, visit func(entry, opener) error) error {
	archive := tar.NewReader(stream)
	open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
	for {
		h, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			// gzip's checksum comes last. The zeros that bsdtar puts after it read as a bad header.
			if _, err = io.Copy(io.Discard, stream); errors.Is(err, gzip.ErrHeader) {
				return nil
			}
			return err
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return err
		case h.Typeflag == tar.TypeXGlobalHeader: // git archive keeps the commit there
			continue
		}
		e := entry{name: h.Name, mode: h.FileInfo().Mode(), size: min(max(h.Size, 0), maxUnpackedBytes+1)}
		if h.Typeflag == tar.TypeSymlink || h.Typeflag == tar.TypeLink {
			e.mode, e.target, e.hard = fs.ModeSymlink, h.Linkname, h.Typeflag == tar.TypeLink
		}
		if err := visit(e, open); err != nil {
			return err
		}
	}
}

// meteredFile fails once too much of it has been read.
type meteredFile struct {
	file io.ReaderAt
	left int64
}

func (m *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if m.left -= int64(len(p)); m.left < 0 {
		return 0, errTooBig()
	}
	return m.file.ReadAt(p, offset)
}
