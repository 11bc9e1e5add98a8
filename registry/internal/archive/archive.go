// Package archive finds the one skill in an imported file: a SKILL.md, a zip or a tar.gz, as
// macOS, Windows or a git host makes them. It writes nothing to disk.
package archive

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/skills"
)

// Limits on the whole archive, which may be a repository around the skill.
const (
	maxEntries       = 50_000
	maxUnpackedBytes = 256 << 20
	maxWarnings      = 20
)

// Skill is what an import holds.
type Skill struct {
	// Files has paths relative to the skill's directory.
	Files []feed.File
	// Warnings names what was left out.
	Warnings []string
}

// Read tells the format from the first bytes. name is the file's name, if known. If the archive
// holds several skills, the one in a folder named like one of prefer is taken.
func Read(file *io.SectionReader, name string, prefer ...string) (*Skill, error) {
	head := make([]byte, 512)
	n, _ := file.ReadAt(head, 0) // a failure shows again below
	head = head[:n]
	var walk walker
	var err error
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06")):
		walk, err = zipWalker(file)
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		walk = tarWalker(file, true)
	case len(head) > 263 && string(head[257:262]) == "ustar" && bytes.Contains(head, []byte{0}):
		walk = tarWalker(file, false) // Safari unzips a tar.gz as it downloads it
	default:
		return readDocument(file, name, head)
	}
	if err != nil {
		return nil, damaged(err)
	}
	skill, err := unpack(walk, prefer)
	return skill, damaged(err)
}

func damaged(err error) error {
	if _, explained := errors.AsType[*skills.Error](err); err == nil || explained {
		return err
	}
	return invalid("the archive is damaged, or is not a plain zip or tar.gz (%v); pack the skill's folder again", err)
}

func invalid(format string, args ...any) error {
	return skills.Errorf(skills.CodeInvalidArchive, format, args...)
}

// readDocument takes care not to replace a skill with an error page or a broken download.
func readDocument(file *io.SectionReader, name string, head []byte) (*Skill, error) {
	opening := strings.ToLower(strings.TrimSpace(string(head)))
	if strings.HasPrefix(opening, "<!doctype html") || strings.HasPrefix(opening, "<html") {
		return nil, invalid("this is a web page, not a skill; use the address of the raw file, or of a zip")
	}
	data, err := io.ReadAll(io.NewSectionReader(file, 0, skills.MaxDocumentSize+1))
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(path.Ext(name), ".md") {
		if doc, err := skills.Parse(data, ""); err != nil || doc.HasFault(document.FaultNoHeader) {
			return nil, invalid("this is not a zip, a tar.gz or a SKILL.md; Markdown without valid frontmatter must be named *.md")
		}
	}
	return &Skill{Files: []feed.File{{Path: skills.MainFile, Data: data}}}, nil
}

// unpack goes through the archive twice, so that only the skill's own files are held in memory.
func unpack(walk walker, prefer []string) (*Skill, error) {
	entries, err := list(walk)
	if err != nil {
		return nil, err
	}
	main, err := entries.mainFile(prefer)
	if err != nil {
		return nil, err
	}
	skill := &Skill{}
	wanted, err := skill.choose(entries, main)
	if err != nil {
		return nil, err
	}
	position := -1
	err = walk(func(e entry, open opener) error {
		position++
		if len(wanted[position]) == 0 {
			return nil
		}
		data, err := readAll(open, e.size)
		for _, name := range wanted[position] {
			skill.add(feed.File{Path: name, Executable: e.mode&0o111 != 0, Data: data})
		}
		return err
	})
	return skill, err
}

// choose maps the position of each entry to read to the names that it gets in the skill.
func (s *Skill) choose(entries *listing, main *entry) (map[int][]string, error) {
	prefix := strings.TrimSuffix(main.name, path.Base(main.name))
	wanted := map[int][]string{}
	var count int
	var size int64
	for _, e := range entries.all {
		name, inside := strings.CutPrefix(e.name, prefix)
		if !inside {
			continue
		}
		if e == main {
			name = skills.MainFile
		}
		source := entries.resolve(e)
		if source == nil {
			s.warn("%q was left out: it is not a file, nor a link to a file in the archive", name)
			continue
		}
		count, size = count+1, size+source.size
		wanted[source.position] = append(wanted[source.position], name)
	}
	return wanted, library.CheckSize(count, size)
}

func (s *Skill) add(f feed.File) {
	if f.Path != skills.MainFile && gitsyntax.IsLFSPointer(f.Data) {
		s.warn("%q was left out: it is a Git LFS pointer, not the file", f.Path)
		return
	}
	s.Files = append(s.Files, f)
}

func (s *Skill) warn(format string, args ...any) {
	switch cmp.Compare(len(s.Warnings), maxWarnings) {
	case -1:
		s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
	case 0:
		s.Warnings = append(s.Warnings, "more files were left out")
	}
}

// readAll reads to the end, which is where a zip's checksum is verified.
// Both formats fail if an entry is longer than it declared.
func readAll(open opener, size int64) ([]byte, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = data.ReadFrom(file)
	return data.Bytes(), err
}
