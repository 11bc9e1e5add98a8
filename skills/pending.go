package skills

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Pending returns the skills of early, which is a scan of files that are still on
// their way to dir. They can be listed and searched at once. Reading one waits
// for arrived, which returns the scan of dir itself.
func Pending(early *Set, dir string, arrived func(context.Context) (*Set, error)) *Set {
	var list []*Skill
	for _, skill := range early.All() {
		if scanned, ok := skill.Content.(scannedContent); ok {
			pending := *skill
			pending.Dir = filepath.Join(dir, filepath.FromSlash(scanned.Folder.Dir))
			pending.Content = &pendingContent{early: scanned, path: skill.Path, arrived: arrived}
			list = append(list, &pending)
		}
	}
	return NewSet(list, nil)
}

// pendingContent is the [Content] of a skill from [Pending]. It is also a skillfs.Lister.
type pendingContent struct {
	early   scannedContent
	path    string
	arrived func(context.Context) (*Set, error)
}

// asListed returns content in a form that can be compared without a wait.
func asListed(content Content) Content {
	if pending, ok := content.(*pendingContent); ok {
		return pending.early
	}
	return content
}

func (c *pendingContent) await(ctx context.Context) (scannedContent, error) {
	set, err := c.arrived(ctx)
	if err != nil {
		return scannedContent{}, err
	}
	if at := slices.IndexFunc(set.All(), func(skill *Skill) bool { return skill.Path == c.path }); at >= 0 {
		if scanned, ok := set.All()[at].Content.(scannedContent); ok {
			return scanned, nil
		}
	}
	return scannedContent{}, Errorf(CodeSkillNotFound, "the finished checkout has no skill at %s", c.path)
}

func (c *pendingContent) SearchText(ctx context.Context) string { return c.early.SearchText(ctx) }

func (c *pendingContent) Document(ctx context.Context) (*Document, error) {
	content, err := c.await(ctx)
	if err != nil {
		return nil, err
	}
	return content.Document(ctx)
}

func (c *pendingContent) Files(ctx context.Context) ([]File, error) { return ownFiles(ctx, c) }

func (c *pendingContent) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	content, err := c.await(ctx)
	if err != nil {
		return nil, err
	}
	return content.Open(ctx, name)
}

func (c *pendingContent) List(ctx context.Context, options skillfs.Options) (*skillfs.Listing, error) {
	content, err := c.await(ctx)
	if err != nil {
		return nil, err
	}
	return content.List(ctx, options)
}

func (c *pendingContent) Find(ctx context.Context, name string) (skillfs.File, error) {
	content, err := c.await(ctx)
	if err != nil {
		return skillfs.File{}, err
	}
	return content.Find(ctx, name)
}
