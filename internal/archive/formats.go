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
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Limits on the whole archive, which may be a repository around its skills.
const (
	MaxEntries       = 50_000
	MaxUnpackedBytes = 256 << 20
	maxNameBytes     = 4096
	maxDepth         = 2 * skillfs.MaxDepth
	// maxNodes also counts the directories that the entries' names imply.
	maxNodes = 4 * MaxEntries
	// maxDirectoryBytes bounds a zip's directory, which the zip package loads whole.
	maxDirectoryBytes = 16 << 20
	// maxStreamBytes bounds a tar with its headers and padding.
	maxStreamBytes = MaxUnpackedBytes + MaxEntries*2048
)

func errTooBig() error {
	return problem.Errorf(problem.TooLarge,
		"the archive unpacks to more than %d entries, %d levels or %d MiB; pack only the skill's folder",
		MaxEntries, maxDepth, MaxUnpackedBytes>>20)
}

func (a *FS) addZip(file *io.SectionReader) error {
	metered := &meteredFile{file: file}
	metered.left.Store(maxDirectoryBytes)
	archive, err := zip.NewReader(metered, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // add has the better message
		return err
	}
	metered.left.Store(math.MaxInt64)
	for _, f := range archive.File {
		m, err := zipMember(f)
		if err != nil {
			return err
		}
		n, err := a.add(m)
		if err != nil {
			return err
		}
		n.open = f.Open
		a.hasCodePageNames = a.hasCodePageNames || !utf8.ValidString(f.Name)
	}
	return nil
}

func zipMember(f *zip.File) (member, error) {
	const encrypted = 0x1
	m := member{name: f.Name, mode: f.Mode(), size: int64(min(f.UncompressedSize64, MaxUnpackedBytes+1))}
	if f.Flags&encrypted != 0 {
		return m, invalid("the zip has a password; pack it without one")
	}
	if !utf8.ValidString(m.name) {
		// The zip specification's other encoding. Every byte has a meaning in it.
		m.name, _ = charmap.CodePage437.NewDecoder().String(m.name)
	}
	if m.mode.Type() != fs.ModeSymlink {
		return m, nil
	}
	if m.size > maxNameBytes {
		return m, invalid("the link %.200q has an impossibly long target", m.name)
	}
	content, err := f.Open()
	if err != nil {
		return m, err
	}
	defer content.Close()
	target, err := io.ReadAll(content)
	m.target = string(target)
	return m, err
}

// CheckNames refuses names that were garbled by reading them as code page 437. A zip does not say
// which code page it has, but in that one a name that is not made of Latin letters is most unlikely.
func (a *FS) CheckNames(files []skillfs.File) error {
	isGarbled := func(r rune) bool { return r > unicode.MaxASCII && !unicode.Is(unicode.Latin, r) }
	for _, f := range files {
		if a.hasCodePageNames && strings.ContainsFunc(f.Path, isGarbled) {
			return invalid("the zip's file names are not UTF-8 but in a local encoding, such as GBK or Shift JIS, "+
				"so that one reads %.200q; pack it with UTF-8 names (7-Zip: -mcu=on), or as a tar.gz", f.Path)
		}
	}
	return nil
}

// addTar copies the files to unpacked, because a tar can only be read in order.
func (a *FS) addTar(file io.Reader, isGzipped bool, unpacked Spool) (err error) {
	var stream io.Reader = bufio.NewReaderSize(file, 64<<10)
	if isGzipped {
		if stream, err = gzip.NewReader(stream); err != nil {
			return err
		}
	}
	limited := &io.LimitedReader{R: stream, N: maxStreamBytes}
	err = a.addTarMembers(tar.NewReader(limited), unpacked)
	if err == nil {
		err = readToEnd(limited)
	}
	if limited.N == 0 {
		return errTooBig()
	}
	return err
}

// readToEnd makes gzip verify its checksum, which comes last.
func readToEnd(stream io.Reader) error {
	_, err := io.Copy(io.Discard, stream)
	if errors.Is(err, gzip.ErrHeader) {
		return nil // bsdtar pads the file with zeros, which read as a bad header
	}
	return err
}

func (a *FS) addTarMembers(archive *tar.Reader, unpacked Spool) error {
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return err
		case header.Typeflag == tar.TypeXGlobalHeader: // git archive keeps the commit there
			continue
		}
		n, err := a.add(tarMember(header))
		if err != nil {
			return err
		}
		content, err := unpacked.Append(archive)
		if err != nil {
			return err
		}
		if n.open == nil { // a hard link in a layer has its content already
			n.open = opener(content)
		}
	}
}

func opener(content *io.SectionReader) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(content, 0, content.Size())), nil
	}
}

func tarMember(h *tar.Header) member {
	m := member{name: h.Name, mode: h.FileInfo().Mode(), size: min(max(h.Size, 0), MaxUnpackedBytes+1)}
	if h.Typeflag == tar.TypeSymlink || h.Typeflag == tar.TypeLink {
		m.mode, m.target, m.isHardLink = fs.ModeSymlink, h.Linkname, h.Typeflag == tar.TypeLink
	}
	return m
}

// meteredFile fails once too much of it has been read.
type meteredFile struct {
	file io.ReaderAt
	left atomic.Int64
}

func (m *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if m.left.Add(-int64(len(p))) < 0 {
		return 0, errTooBig()
	}
	return m.file.ReadAt(p, offset)
}
