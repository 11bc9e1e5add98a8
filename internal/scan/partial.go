package scan

import (
	"context"
	"io/fs"
	"sync"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Partial is a commit's tree whose files arrive when they are needed. It can be a [Config.FS].
type Partial struct {
	// FS has what a scan reads. It tells no sizes. Each [fs.FileInfo] has a method ContentID.
	fs.FS
	// ContentID returns the id of a file with these bytes.
	ContentID func(content []byte) string
	// Load returns the tree once it has all the files of the skill whose SKILL.md is at this path.
	Load func(ctx context.Context, main string) (fs.FS, error)
}

// filesSource is what a [Content] must ask before it lists files. The zero value asks nobody.
type filesSource struct {
	partial  *Partial
	snapshot *confirmedSnapshot
}

func filesSourceOf(fsys fs.FS) filesSource {
	switch fsys := fsys.(type) {
	case Partial:
		return filesSource{partial: &fsys}
	case Snapshot:
		if fsys.Confirm != nil {
			return filesSource{snapshot: &confirmedSnapshot{Snapshot: fsys}}
		}
	}
	return filesSource{}
}

// reader returns a reader of the skill's files as they are now. withholds says
// that the caller will keep files from an agent because of their owners.
func (c *Content) reader(ctx context.Context, withholds bool) (*skillfs.Reader, error) {
	tree := c.Folder.Tree
	switch {
	case c.files.partial != nil:
		loaded, err := c.files.partial.Load(ctx, c.Folder.Path)
		if err != nil {
			return nil, err
		}
		tree = skillfs.NewTree(loaded)
		tree.Committed = true
		return skillfs.NewReader(tree), nil
	case c.files.snapshot != nil && withholds:
		var err error
		if tree, err = c.files.snapshot.tree(ctx); err != nil {
			return nil, err
		}
	}
	return passOf(ctx).readerOf(tree), nil
}

// A confirmedSnapshot calls [Snapshot.Confirm] until that succeeds once.
type confirmedSnapshot struct {
	Snapshot

	mu        sync.Mutex
	confirmed *skillfs.Tree
}

func (s *confirmedSnapshot) tree(ctx context.Context) (tree *skillfs.Tree, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.confirmed != nil {
		return s.confirmed, nil
	}
	if s.Owners, err = s.Confirm(ctx); err != nil {
		return nil, err
	}
	s.confirmed, err = Config{FS: s.Snapshot}.openTree()
	return s.confirmed, err
}
