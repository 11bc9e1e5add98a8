package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// A bundle is a skill as it is to be written. As a [skills.Content] it also has
// the files that the skill refers to, under paths that start with "../".
type bundle struct {
	skills.Content
	skill  skills.Skill
	name   string // of its directory
	main   string // SKILL.md
	mend   bool
	files  []skills.File
	source sourceTree
	digest string
	err    error // why it cannot be written
	lacks  error // why it will be incomplete
}

// newBundle reads a skill. With mend, SKILL.md is made fit for strict parsers.
func newBundle(ctx context.Context, skill skills.Skill, mend bool) *bundle {
	b := &bundle{Content: skill.Content, skill: skill, name: DirName(skill.Name), source: sourceOf(skill), mend: mend}
	b.err = b.read(ctx)
	return b
}

// maxReadings bounds how often a skill is read that changes while it is copied.
const maxReadings = 4

var errChanged = errors.New("it kept changing while it was copied")

// recheck fails the bundle if its source has moved on since it was read, since
// a copy made meanwhile may mix two versions. A skill in a directory has no
// versions: its files are copied as they are found.
func (b *bundle) recheck(ctx context.Context) error {
	if b.skill.Dir == "" && ctx.Err() == nil {
		if now := newBundle(ctx, b.skill, b.mend); now.err != nil || now.digest != b.digest {
			b.err = errChanged
		}
	}
	return b.err
}

// overtaken reports whether reading the skill again may succeed.
func (b *bundle) overtaken() bool {
	return errors.Is(b.err, errChanged) || b.err != nil && skills.CodeOf(b.err) == skills.CodeFileNotFound
}

func (b *bundle) read(ctx context.Context) error {
	doc, err := b.Document(ctx)
	if err != nil {
		return err
	}
	if b.main = doc.Raw; b.mend {
		b.main = mended(doc)
	}
	files, err := b.Content.Files(ctx)
	if err != nil {
		return err
	}
	b.files = slices.DeleteFunc(slices.Clone(files), func(f skills.File) bool { return !writable(f.Path) })
	outside, err := b.source.list(b.named(ctx, doc.Body))
	b.files, b.lacks = append(b.files, outside...), err
	if b.digest, err = skills.Digest(ctx, b); err != nil && ctx.Err() == nil {
		b.dropUnreadable(ctx)
		b.digest, err = skills.Digest(ctx, b)
	}
	return err
}

// dropUnreadable keeps one bad file, such as an LFS pointer, from costing the
// whole skill.
func (b *bundle) dropUnreadable(ctx context.Context) {
	b.files = slices.DeleteFunc(b.files, func(f skills.File) bool {
		file, err := b.Open(ctx, f.Path)
		if err != nil {
			b.lacks = cmp.Or(b.lacks, fmt.Errorf("%s was left out: %w", f.Path, err))
			return true
		}
		_ = file.Close()
		return false
	})
}

// writable refuses paths that would leave the copy, make it a git repo, or pass
// for our own bookkeeping.
func writable(name string) bool {
	return fs.ValidPath(name) && !slices.ContainsFunc(strings.Split(strings.ToLower(name), "/"), func(part string) bool {
		return part == ".git" || strings.HasPrefix(part, skills.PrivatePrefix)
	})
}

// mended returns SKILL.md as plain UTF-8 with valid frontmatter, since agents
// drop without a word the files that [skills.Parse] repairs.
func mended(doc *skills.Document) string {
	if len(doc.Faults) == 0 && strings.HasPrefix(doc.Raw, "---") {
		return doc.Raw
	}
	text, err := skills.DecodeText([]byte(doc.Raw))
	if err != nil {
		return doc.Raw
	}
	if len(doc.Faults) > 0 {
		// Compose rewrites only frontmatter that it has to change.
		text = skills.Compose(doc.Name, "", nil, strings.ToValidUTF8(text, "\uFFFD"))
	}
	return skills.Compose(doc.Name, doc.Description, nil, text)
}

// Files implements [skills.Content].
func (b *bundle) Files(context.Context) ([]skills.File, error) { return b.files, nil }

// Open implements [skills.Content].
func (b *bundle) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	switch {
	case name == skills.MainFile:
		return io.NopCloser(strings.NewReader(b.main)), nil
	case name == skills.PublishedMarker:
		return io.NopCloser(strings.NewReader("")), nil
	case isOutside(name):
		return os.OpenInRoot(b.source.root, path.Join(b.source.dir, name))
	}
	return b.Content.Open(ctx, name)
}

func (b *bundle) problem(severity skills.Severity, err error) skills.Problem {
	return skills.Problem{
		Code: skills.CodePublishFailed, Severity: severity, Message: b.skill.ID + ": " + err.Error(),
		Spec: b.skill.Spec, Repo: b.skill.Repo, Subscription: b.skill.Subscription,
	}
}
