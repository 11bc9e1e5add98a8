package collection

import (
	"context"
	"io/fs"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
)

// hold keeps the revision's files in the cache for as long as the collection is
// open. Those that only other revisions have can be pruned meanwhile.
func (c *Collection) hold(ctx context.Context) {
	// A cache that cannot be written is not pruned by this user either.
	_ = c.store.entry.Hold(ctx, c.cfg.Query.Revision.ID, func() []string {
		// The record goes first, as it says that the others are there.
		return append([]string{c.recordName()}, blobsOf(c.cfg.Tree)...)
	})
}

// blobsOf returns the id of each distinct file and link.
func blobsOf(tree *source.Tree) (ids []string) {
	seen := map[string]bool{}
	_ = fs.WalkDir(tree.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return nil // what cannot be listed is never fetched
		}
		info, err := entry.Info()
		if err != nil {
			return nil
		}
		id := info.(source.Entry).ContentID()
		switch {
		case seen[id] && entry.IsDir():
			return fs.SkipDir
		case !seen[id] && !entry.IsDir():
			ids = append(ids, id)
		}
		seen[id] = true
		return nil
	})
	return ids
}
