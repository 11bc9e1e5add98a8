package harness

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillcopy"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// A preparedSkill is a skill as it is to be written.
type preparedSkill struct {
	skill  skills.Skill
	format format
	name   string // of its directory
	// listing is the skill in its source, and files is what a copy gets, in the format.
	listing *skills.Listing
	files   []skillfs.File
	// raw is the source's SKILL.md, and main the copy's before its paths are filled in.
	raw, main string
	// borrowed are the paths in a copy that are links to the same paths in the source.
	borrowed []string
	digest   string

	err     error // why it cannot be written
	omitted error // why it will be incomplete
	failure error // why the last sync left no copy of it
}

func prepareSkill(ctx context.Context, skill skills.Skill, f format) *preparedSkill {
	s := &preparedSkill{skill: skill, format: f, name: DirName(skill.Name)}
	s.err = s.read(ctx)
	return s
}

// maxReadings bounds how often a skill is read that changes while it is copied.
const maxReadings = 4

var (
	errChanged = errors.New("it kept changing while it was copied")
	errNoLink  = errors.New("no link to it can be made")
)

// recheck fails the skill if its source has moved on since it was read, since
// a copy made meanwhile may mix two versions. A fetched skill never changes,
// and one in a directory has no versions: its files are copied as they are found.
func (s *preparedSkill) recheck(ctx context.Context) error {
	if s.skill.Dir == "" && s.skill.Source != skills.SourceGlobal && ctx.Err() == nil {
		if now := prepareSkill(ctx, s.skill, s.format); now.err != nil || now.digest != s.digest {
			s.err = errChanged
		}
	}
	return s.err
}

// mayRetry reports whether preparing the skill again may succeed.
func (s *preparedSkill) mayRetry() bool {
	fileIsGone := s.err != nil && skills.CodeOf(s.err) == skills.CodeFileNotFound
	return fileIsGone || errors.Is(s.err, errChanged) || errors.Is(s.err, errNoLink)
}

func (s *preparedSkill) read(ctx context.Context) error {
	doc, err := s.skill.Content.Document(ctx)
	if err != nil {
		return err
	}
	if s.listing, err = skills.ListFiles(ctx, s.skill.Content); err != nil {
		return err
	}
	s.raw, s.main = doc.Raw, s.format.mainFile(s.skill, doc)
	s.files = withText(s.listing.Files, skills.MainFile, s.main)
	if s.files, err = s.format.withPolicyFile(s.skill, s.files); err != nil {
		return err
	}
	if s.canLink() {
		s.digest, s.files, s.listing, s.raw, s.main = linkDigest+s.skill.Dir, nil, nil, "", ""
		return nil
	}
	if !s.usesLiveFiles() {
		s.files = append(s.files, s.listing.Outside...)
	}
	for _, p := range s.listing.Problems {
		// A scan has reported what concerns the own files of a skill on disk.
		lacksNamed := skillfs.IsOutside(p.Path) || p.Code == skills.CodeTooLarge
		if s.skill.Dir == "" || lacksNamed && !s.usesLiveFiles() {
			s.omitted = cmp.Or(s.omitted, errors.New(p.Message))
		}
	}
	s.borrowed = s.neededToRun()
	return s.measure(ctx)
}

// withText returns a copy of files in which the named one, new or not, holds text.
func withText(files []skillfs.File, name, text string) []skillfs.File {
	files = slices.Clone(files)
	at := slices.IndexFunc(files, func(file skillfs.File) bool { return file.Path == name })
	if at < 0 {
		at, files = len(files), append(files, skillfs.File{Path: name})
	}
	files[at].Opener = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	return files
}

// measure sets the digest. One bad file, such as an LFS pointer, does not cost the whole skill.
func (s *preparedSkill) measure(ctx context.Context) error {
	whole := sha256.New()
	var readable []skillfs.File
	for _, file := range s.files {
		sum, err := sumOf(file)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			s.omitted = cmp.Or(s.omitted, fmt.Errorf("%s was left out: %w", file.Path, err))
		default:
			readable = append(readable, file)
			fmt.Fprintf(whole, "%s %t %s\x00", sum, file.Executable, file.Path)
		}
	}
	fmt.Fprintf(whole, "%q", s.borrowed)
	s.files, s.digest = readable, fmt.Sprintf("sha256:%x", whole.Sum(nil))
	return nil
}

func sumOf(file skillfs.File) (string, error) {
	content, err := file.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	return skillcopy.Sum(content)
}

// textOf returns as much of a file as a SKILL.md may hold.
func textOf(file skillfs.File) (string, error) {
	content, err := file.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, skills.MaxDocumentSize))
	return string(data), err
}

// needsTree reports whether the skill names files that will not be there if it
// is only put beside the others, which byName gives by directory name.
func (s *preparedSkill) needsTree(byName map[string]*preparedSkill) bool {
	if s.err != nil || s.isLink() || s.usesLiveFiles() {
		return false
	}
	if s.format.forAgent && s.listing.Dir != "." && skillfs.UsesPluginRoot(s.main) {
		return true
	}
	return slices.ContainsFunc(s.listing.Outside, func(file skillfs.File) bool {
		dirName, _, _ := strings.Cut(strings.TrimPrefix(file.Path, "../"), "/")
		return byName[dirName] == nil || !liesBeside(byName[dirName].skill, s.skill, dirName)
	})
}

// liesBeside reports whether other is in the directory dirName next to skill's own.
func liesBeside(other, skill skills.Skill, dirName string) bool {
	if skill.Dir != "" {
		return other.Dir == filepath.Join(filepath.Dir(skill.Dir), dirName)
	}
	sameTree := skill.Commit != "" && other.Commit == skill.Commit && other.Repo == skill.Repo
	return sameTree && path.Dir(other.Path) == path.Join(skill.Path, "../..", dirName)
}

func problemOf(skill skills.Skill, code skills.Code, severity skills.Severity, err error) skills.Problem {
	return skills.Problem{
		Code: code, Severity: severity, Message: skill.ID + ": " + err.Error(),
		Spec: skill.Spec, Repo: skill.Repo, Subscription: skill.Subscription,
	}
}
