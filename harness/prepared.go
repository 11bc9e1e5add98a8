package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// A preparedSkill is a skill as it is to be written. As a [skills.Content] it
// also has the files that the skill names outside its directory, under paths
// that start with "../".
type preparedSkill struct {
	skills.Content
	skill  skills.Skill
	name   string // of its directory
	main   string // the text of SKILL.md
	strict bool   // main is made fit for strict parsers
	files  []skills.File
	// outside has the "../" files. sourceDir is the skill's place among them.
	outside   map[string]skillfs.File
	sourceDir string
	digest    string

	err     error // why it cannot be written
	omitted error // why it will be incomplete
	failure error // why the last sync left no copy of it
}

func prepareSkill(ctx context.Context, skill skills.Skill, strict bool) *preparedSkill {
	s := &preparedSkill{Content: skill.Content, skill: skill, name: DirName(skill.Name), strict: strict}
	s.err = s.read(ctx)
	return s
}

// maxReadings bounds how often a skill is read that changes while it is copied.
const maxReadings = 4

var errChanged = errors.New("it kept changing while it was copied")

// recheck fails the skill if its source has moved on since it was read, since
// a copy made meanwhile may mix two versions. A skill in a directory has no
// versions: its files are copied as they are found.
func (s *preparedSkill) recheck(ctx context.Context) error {
	if s.skill.Dir == "" && ctx.Err() == nil {
		if now := prepareSkill(ctx, s.skill, s.strict); now.err != nil || now.digest != s.digest {
			s.err = errChanged
		}
	}
	return s.err
}

// sourceChanged reports whether reading the skill again may succeed.
func (s *preparedSkill) sourceChanged() bool {
	return errors.Is(s.err, errChanged) || s.err != nil && skills.CodeOf(s.err) == skills.CodeFileNotFound
}

func (s *preparedSkill) read(ctx context.Context) error {
	doc, err := s.Document(ctx)
	if err != nil {
		return err
	}
	s.main = doc.Raw
	if s.strict {
		s.main = strictMainFile(doc)
	}
	if lister, isScanned := s.Content.(skillfs.Lister); isScanned {
		err = s.listScanned(ctx, lister)
	} else {
		err = s.listChecked(ctx)
	}
	if err != nil {
		return err
	}
	s.digest, err = skills.Digest(ctx, s)
	if err != nil && ctx.Err() == nil {
		s.dropUnreadable(ctx)
		s.digest, err = skills.Digest(ctx, s)
	}
	return err
}

// listScanned takes the files from the walker. It asks for those outside only
// for a skill from a spec or a collection: what a project's own skill names is
// the project's live code, of which a copy would mislead.
func (s *preparedSkill) listScanned(ctx context.Context, lister skillfs.Lister) error {
	fromCollection := s.skill.Spec != "" || s.skill.Source == skills.SourceGlobal || s.skill.Source == skills.SourceDir
	listing, err := lister.List(ctx, skillfs.Options{Outside: fromCollection})
	if err != nil {
		return err
	}
	s.sourceDir, s.outside = listing.Dir, map[string]skillfs.File{}
	for _, file := range slices.Concat(listing.Files, listing.Outside) {
		s.files = append(s.files, skills.File{Path: file.Path, Size: file.Size, Executable: file.Executable})
	}
	for _, file := range listing.Outside {
		s.outside[file.Path] = file
	}
	for _, p := range listing.Problems {
		// The skill's source has reported what concerns the skill's own files.
		if isOutside(p.Path) || p.Code == skills.CodeTooLarge {
			s.omitted = cmp.Or(s.omitted, errors.New(p.Message))
		}
	}
	return nil
}

// listChecked takes the files of a source whose paths no walker has checked.
func (s *preparedSkill) listChecked(ctx context.Context) error {
	files, err := s.Content.Files(ctx)
	for _, file := range files {
		if pathErr := skillfs.CheckPath(file.Path); pathErr != nil {
			s.omitted = cmp.Or(s.omitted, fmt.Errorf("a file was left out: %w", pathErr))
		} else {
			s.files = append(s.files, file)
		}
	}
	return err
}

func isOutside(name string) bool { return strings.HasPrefix(name, "../") }

// needsTree reports whether the skill names files that will not be there if it
// is only put beside the others, which byName gives by directory name.
func (s *preparedSkill) needsTree(byName map[string]*preparedSkill) bool {
	for name := range s.outside {
		siblingName, _, _ := strings.Cut(strings.TrimPrefix(name, "../"), "/")
		sibling := byName[siblingName]
		if sibling == nil || sibling.skill.Dir != filepath.Join(filepath.Dir(s.skill.Dir), siblingName) {
			return true
		}
	}
	return false
}

// dropUnreadable keeps one bad file, such as an LFS pointer, from costing the
// whole skill.
func (s *preparedSkill) dropUnreadable(ctx context.Context) {
	s.files = slices.DeleteFunc(s.files, func(f skills.File) bool {
		file, err := s.Open(ctx, f.Path)
		if err != nil {
			s.omitted = cmp.Or(s.omitted, fmt.Errorf("%s was left out: %w", f.Path, err))
			return true
		}
		_ = file.Close()
		return false
	})
}

// strictMainFile returns SKILL.md as plain UTF-8 with valid frontmatter, since agents
// drop without a word the files that [skills.Parse] repairs.
func strictMainFile(doc *skills.Document) string {
	if len(doc.Faults) == 0 && strings.HasPrefix(doc.Raw, "---") {
		return doc.Raw
	}
	decoded, err := text.Decode(doc.Raw)
	if err != nil {
		return doc.Raw
	}
	if len(doc.Faults) > 0 {
		// Compose rewrites only frontmatter that it has to change.
		decoded = skills.Compose(doc.Name, "", nil, strings.ToValidUTF8(decoded, "\uFFFD"))
	}
	return skills.Compose(doc.Name, doc.Description, nil, decoded)
}

// Files implements [skills.Content].
func (s *preparedSkill) Files(context.Context) ([]skills.File, error) { return s.files, nil }

// Open implements [skills.Content].
func (s *preparedSkill) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	switch {
	case name == skills.MainFile:
		return io.NopCloser(strings.NewReader(s.main)), nil
	case name == skills.PublishedMarker:
		return io.NopCloser(strings.NewReader("")), nil
	case isOutside(name):
		return s.outside[name].Open()
	}
	return s.Content.Open(ctx, name)
}

func problemOf(skill skills.Skill, code skills.Code, severity skills.Severity, err error) skills.Problem {
	return skills.Problem{
		Code: code, Severity: severity, Message: skill.ID + ": " + err.Error(),
		Spec: skill.Spec, Repo: skill.Repo, Subscription: skill.Subscription,
	}
}
