// Package archive finds the one skill in an imported file: a SKILL.md, a zip or a tar.gz, as
// macOS, Windows or a git host makes them. Package skillfs says which files are that skill's.
// No name from an archive is ever used on disk.
package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/registry/internal/tempfile"
	"github.com/skilldriver/skilldriver/skills"
)

// Skill is what an import holds.
type Skill struct {
	// Files has paths relative to the skill's directory.
	Files []store.File
	// OnlyText is set for a lone SKILL.md, which says nothing of a skill's other files.
	OnlyText bool
	// Warnings names what was left out.
	Warnings []string
}

// Text returns the import of a lone SKILL.md.
func Text(text string) *Skill {
	return &Skill{Files: []store.File{store.TextFile(skills.MainFile, text)}, OnlyText: true}
}

// Read tells the format from the first bytes. name is the file's name, if known. If the archive
// holds several skills, the one in a folder named like one of prefer is taken. A tar is unpacked
// to unpacked. The skill's files can be read while both files are open.
func Read(
	ctx context.Context, file *io.SectionReader, unpacked *tempfile.File, name string, prefer ...string,
) (*Skill, error) {
	head := make([]byte, 512)
	n, _ := file.ReadAt(head, 0) // a failure shows again below
	head = head[:n]
	isZip := bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
	isGzip := bytes.HasPrefix(head, []byte("\x1f\x8b"))
	// Safari unzips a tar.gz as it downloads it.
	isTar := len(head) > 263 && string(head[257:262]) == "ustar" && bytes.Contains(head, []byte{0})

	archive := newArchiveFS()
	switch {
	case isZip:
		if err := archive.addZip(file); err != nil {
			return nil, damaged(err)
		}
	case isGzip || isTar:
		if err := archive.addTar(file, isGzip, unpacked); err != nil {
			return nil, damaged(err)
		}
	default:
		return readDocument(file, name, head)
	}
	return readSkill(ctx, archive, prefer)
}

// damaged explains an error of the zip, tar or gzip package.
func damaged(err error) error {
	if _, explained := errors.AsType[*skills.Error](err); explained {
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
			return nil, invalid("this is not a zip, a tar.gz or a SKILL.md; " +
				"Markdown without valid frontmatter must be named *.md")
		}
	}
	return Text(string(data)), nil
}
