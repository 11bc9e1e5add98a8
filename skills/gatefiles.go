package skills

import (
	"context"
	"io"
	"path"
	"reflect"
	"slices"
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

// A gatedFileList is any other content, such as a catalog's. The other skills
// in it show by their SKILL.md files, and by the owners that it has on record.
type gatedFileList struct {
	gatedContent

	mu sync.Mutex
	// allowed has the paths of the last listing.
	allowed map[string]bool
}

// Kept implements [skillfs.Keeper].
func (c *gatedFileList) Kept(ctx context.Context) (*Listing, error) {
	whole, err := ListFiles(ctx, c.Content)
	if err != nil {
		return nil, err
	}
	nested, err := c.nestedSkills(ctx, whole.Files)
	if err != nil {
		return nil, err
	}
	listing := *whole
	listing.Files, listing.Outside = c.withoutHidden(whole.Files, nested), c.withoutHidden(whole.Outside, nil)
	allowed := make(map[string]bool, len(listing.Files))
	for _, file := range listing.Files {
		allowed[file.Path] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.allowed = allowed
	return &listing, nil
}

func (c *gatedFileList) Files(ctx context.Context) ([]File, error) {
	listing, err := c.Kept(ctx)
	if err != nil {
		return nil, err
	}
	return plainFiles(listing.Files), nil
}

func (c *gatedFileList) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if name == MainFile || c.allows(name) {
		return c.Content.Open(ctx, name)
	}
	if _, err := c.Kept(ctx); err != nil {
		return nil, err
	}
	if !c.allows(name) {
		return nil, errNoFile(name)
	}
	return c.Content.Open(ctx, name)
}

func (c *gatedFileList) allows(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.allowed[name]
}

// withoutHidden adds the nested skills to the files' owners, and drops the files of which an owner is hidden.
func (c *gatedFileList) withoutHidden(files []skillfs.File, nested map[string]skillfs.Owner) (kept []skillfs.File) {
	for _, file := range files {
		for dir := path.Dir(file.Path); len(nested) > 0 && dir != "." && dir != "/"; dir = path.Dir(dir) {
			if owner, isSkill := nested[dir]; isSkill && !slices.Contains(file.Owners, owner) {
				file.Owners = append(slices.Clip(file.Owners), owner)
			}
		}
		if !slices.ContainsFunc(file.Owners, c.judge.hides) {
			kept = append(kept, file)
		}
	}
	return kept
}

// nestedSkills returns the skills among the files, by directory.
func (c *gatedFileList) nestedSkills(ctx context.Context, files []skillfs.File) (map[string]skillfs.Owner, error) {
	nested := map[string]skillfs.Owner{}
	for _, file := range files {
		dir := path.Dir(file.Path)
		if dir == "." || !skillfs.IsMain(file.Path) {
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
