package skills

import (
	"context"
	"io"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// gatedContent is a skill's content without the files of the skills that the
// view hides. It has the methods that withhold nothing.
type gatedContent struct {
	Content
	judge ownerJudge
}

func (c *gatedContent) gated() *gatedContent { return c }

// withhold wraps the content of an entry for this view's caller.
func (v *View) withhold(e *mergedEntry) Content {
	content := e.skill.Content
	if lister, isScanned := content.(skillfs.Lister); isScanned {
		return &gatedFolder{gatedContent{content, ownerJudge{view: v, outer: e}}, lister}
	}
	return &gatedFileList{gatedContent: gatedContent{content, ownerJudge{view: v, outer: e}}}
}

func errNoFile(name string) error { return Errorf(CodeFileNotFound, "the skill has no file %q", name) }

// A gatedFolder is scanned content, for which the walker tells whose each file is.
type gatedFolder struct {
	gatedContent
	lister skillfs.Lister
}

func (c *gatedFolder) List(ctx context.Context, options skillfs.Options) (*skillfs.Listing, error) {
	alsoWithheld := options.Withhold
	options.Withhold = func(owner skillfs.Owner) bool {
		return c.judge.hides(owner) || alsoWithheld != nil && alsoWithheld(owner)
	}
	return c.lister.List(ctx, options)
}

func (c *gatedFolder) Find(ctx context.Context, name string) (skillfs.File, error) {
	file, err := c.lister.Find(ctx, name)
	if err == nil && slices.ContainsFunc(file.Owners, c.judge.hides) {
		return skillfs.File{}, errNoFile(name)
	}
	return file, err
}

func (c *gatedFolder) Files(ctx context.Context) ([]File, error) { return ownFiles(ctx, c) }

func (c *gatedFolder) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if name != MainFile {
		if _, err := c.Find(ctx, name); err != nil {
			return nil, err
		}
	}
	return c.Content.Open(ctx, name)
}

// A gatedFileList is any other content, such as a catalog's. It has no links
// and nothing outside, so the other skills in it show by their SKILL.md files.
type gatedFileList struct {
	gatedContent

	mu sync.Mutex
	// nested has those skills by directory, once they are known.
	nested map[string]skillfs.Owner
}

func (c *gatedFileList) Files(ctx context.Context) ([]File, error) {
	files, err := c.Content.Files(ctx)
	if err != nil {
		return nil, err
	}
	nested, err := c.nestedSkills(ctx, files)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool { return c.isWithheld(f.Path, nested) }), nil
}

func (c *gatedFileList) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if path.Dir(name) == "." {
		return c.Content.Open(ctx, name)
	}
	c.mu.Lock()
	nested := c.nested
	c.mu.Unlock()
	if nested == nil {
		files, err := c.Content.Files(ctx)
		if err != nil {
			return nil, err
		}
		if nested, err = c.nestedSkills(ctx, files); err != nil {
			return nil, err
		}
	}
	if c.isWithheld(name, nested) {
		return nil, errNoFile(name)
	}
	return c.Content.Open(ctx, name)
}

func (c *gatedFileList) isWithheld(name string, nested map[string]skillfs.Owner) bool {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if owner, isSkill := nested[dir]; isSkill && c.judge.hides(owner) {
			return true
		}
	}
	return false
}

// nestedSkills returns the skills among the files, and remembers them for Open.
func (c *gatedFileList) nestedSkills(ctx context.Context, files []File) (map[string]skillfs.Owner, error) {
	nested := map[string]skillfs.Owner{}
	for _, file := range files {
		dir := path.Dir(file.Path)
		if dir == "." || !strings.EqualFold(path.Base(file.Path), MainFile) {
			continue
		}
		raw, err := c.readMain(ctx, file.Path)
		if err != nil {
			return nil, err
		}
		if owner, isSkill := skillfs.OwnerOf(file.Path, string(raw)); isSkill {
			owner.Path = ""
			if outer := c.judge.outer.skill.Path; outer != "" {
				owner.Path = path.Join(path.Dir(outer), file.Path)
			}
			nested[dir] = owner
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nested = nested
	return nested, nil
}

func (c *gatedFileList) readMain(ctx context.Context, name string) ([]byte, error) {
	file, err := c.Content.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxDocumentSize+1))
}

// SameContent reports whether a copy of read, the content of a skill from an
// earlier view, is still right for now, that of a later view. It reads nothing:
// a source keeps a skill's Content until the skill changes. Do not compare with
// ==, since each view of a manager with rules hands out its own Content.
func SameContent(read, now Content) bool {
	type wrapper interface{ gated() *gatedContent }
	wrappedRead, wasGated := read.(wrapper)
	wrappedNow, isGated := now.(wrapper)
	if !wasGated || !isGated {
		return identical(read, now)
	}
	earlier, later := wrappedRead.gated(), wrappedNow.gated()
	return SameContent(earlier.Content, later.Content) && later.judge.agreesWith(&earlier.judge)
}

// identical is ==, but false where that would panic.
func identical[T comparable](a, b T) bool { return reflect.ValueOf(a).Comparable() && a == b }
