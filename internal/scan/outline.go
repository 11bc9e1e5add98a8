package scan

import (
	"context"
	"io"
	"io/fs"
	"sync"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// An Outliner lists skills in order to compare them, and downloads nothing. It
// remembers what it has read, so use one for each pass. It is safe for concurrent use.
type Outliner struct {
	pass     pass
	hasLinks sync.Map // bool, by the id of a directory
}

type identified interface{ ContentID() string }

// Files returns the skill's own files, sorted by path.
func (o *Outliner) Files(ctx context.Context, c *Content) ([]skillfs.File, error) {
	listing, err := o.pass.readerOf(c.Folder.Tree).List(ctx, c.Folder, skillfs.Options{})
	if err != nil {
		return nil, err
	}
	return listing.Files, nil
}

// Open opens one of the files that Files gave. The bytes must reach no agent.
func (o *Outliner) Open(c *Content, file *skillfs.File) (io.ReadCloser, error) {
	return c.Folder.Tree.OpenUnconfined(file.Real)
}

// FolderID returns an id that only skills with the same own files share, or "" if the tree tells none.
func (o *Outliner) FolderID(c *Content) string {
	id := c.IDAt(c.Folder.Dir)
	if id == "" {
		return ""
	}
	hasLinks, known := o.hasLinks.Load(id)
	if !known {
		hasLinks = holdsLink(c.Folder.Tree.FS, c.Folder.Dir)
		o.hasLinks.Store(id, hasLinks)
	}
	if hasLinks.(bool) {
		return "" // where a link leads depends on where the directory is
	}
	return id
}

func holdsLink(fsys fs.FS, dir string) (found bool) {
	_ = fs.WalkDir(fsys, dir, func(_ string, entry fs.DirEntry, err error) error {
		found = err != nil || entry.Type() == fs.ModeSymlink
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// IDAt returns the id of the content at a real path of a [Partial] tree, and "" in any other tree.
func (c *Content) IDAt(realPath string) string {
	if c.files.partial == nil {
		return ""
	}
	info, _ := fs.Lstat(c.Folder.Tree.FS, realPath)
	if entry, ok := info.(identified); ok {
		return entry.ContentID()
	}
	return ""
}

// IDOf returns the id that these bytes would have in the skill's [Partial] tree.
func (c *Content) IDOf(content []byte) string { return c.files.partial.ContentID(content) }
