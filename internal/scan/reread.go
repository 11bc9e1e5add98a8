package scan

import (
	"context"
	"hash/maphash"
	"io/fs"
	"path"
	"time"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

const (
	// WritePause is how long a file must have been left alone to count as written.
	WritePause = 25 * time.Millisecond
	// maxSaveTime is how long a file that is missing or does not parse may be one that is being saved.
	maxSaveTime = time.Second
)

// rereadMain reads a SKILL.md whose text the scan dropped. It waits for one that is being saved.
func (c *Content) rereadMain(ctx context.Context) (*document.Document, error) {
	for start := time.Now(); ; time.Sleep(WritePause) {
		doc, isAsScanned, err := c.currentMain()
		if isAsScanned || ctx.Err() != nil || time.Since(start) >= maxSaveTime {
			return doc, err
		}
		pause := WritePause
		if err != nil {
			pause = maxSaveTime
		}
		if !c.changedWithin(pause) {
			return doc, err
		}
	}
}

func (c *Content) currentMain() (doc *document.Document, isAsScanned bool, err error) {
	raw, err := c.Folder.ReadMain()
	if err != nil {
		return nil, false, problem.Errorf(problem.InvalidSkill,
			"the skill's SKILL.md can no longer be read: %w", skillfs.Cause(err))
	}
	if maphash.String(sumSeed, raw) == c.main.sum {
		doc, err = document.Restore(c.main.doc, raw)
		return doc, true, err
	}
	doc, err = document.Parse(raw, c.main.doc.Name)
	return doc, false, err
}

// changedWithin reports whether SKILL.md was written or removed this recently.
func (c *Content) changedWithin(period time.Duration) bool {
	info, err := fs.Stat(c.Folder.Tree.FS, c.Folder.Main)
	if err != nil {
		info, err = fs.Stat(c.Folder.Tree.FS, path.Dir(c.Folder.Main))
	}
	return err == nil && time.Since(info.ModTime()).Abs() < period
}
