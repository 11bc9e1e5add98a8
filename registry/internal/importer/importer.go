// Package importer finds the one skill in an imported file: a SKILL.md, a zip or a tar.gz, as
// macOS, Windows or a git host makes them. Package skillfs says which files are that skill's.
// No name from an archive is ever used on disk.
package importer

import (
	"context"
	"errors"
	"io"

	"github.com/skilldriver/skilldriver/internal/archive"
	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/tempfile"
	"github.com/skilldriver/skilldriver/registry/internal/store"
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
	files, err := archive.Open(file, unpacked)
	switch {
	case errors.Is(err, archive.ErrFormat):
		return readDocument(file, name)
	case err != nil:
		return nil, err
	}
	return readSkill(ctx, files, prefer)
}

func invalid(format string, args ...any) error {
	return skills.Errorf(skills.CodeInvalidArchive, format, args...)
}

// readDocument takes care not to replace a skill with an error page or a broken download.
func readDocument(file *io.SectionReader, name string) (*Skill, error) {
	data, err := io.ReadAll(io.NewSectionReader(file, 0, skills.MaxDocumentSize+1))
	if err != nil {
		return nil, err
	}
	if archive.IsWebPage(data) {
		return nil, invalid("this is a web page, not a skill; use the address of the raw file, or of a zip")
	}
	if !skillfs.IsMarkdown(name) {
		if doc, err := skills.Parse(data, ""); err != nil || doc.HasFault(document.FaultNoHeader) {
			return nil, invalid("this is not a zip, a tar.gz or a SKILL.md; " +
				"Markdown without valid frontmatter must be named *.md")
		}
	}
	return Text(string(data)), nil
}
