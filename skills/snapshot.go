package skills

import (
	"context"
	"hash/maphash"
	"io/fs"
	"path"
	"time"

	"github.com/skilldriver/skilldriver/internal/document"
)

// maxKeptTexts is the size of the largest scan on disk that keeps each SKILL.md
// in memory, so that the text agrees with the listing even while the file is
// being saved. A larger one reads the text when it is asked for.
const maxKeptTexts = 1000

// snapshot is SKILL.md as the scan read it.
type snapshot struct {
	// doc has no text if lean is true.
	doc  *Document
	lean bool
	// sum stands for the bytes, within this process.
	sum      uint64
	mainFile File
	readAt   time.Time
}

var sumSeed = maphash.MakeSeed()

// shed drops the text, and every part of it that would keep the whole alive.
func (s *snapshot) shed() {
	s.lean, s.doc = true, document.Summary(s.doc)
}

// untouched reports whether SKILL.md is sure to be as it was read. File times
// are coarse, so one that lies close to the reading proves nothing.
func (f *folder) untouched() bool {
	was, tick := f.mainFile, 50*time.Millisecond
	if was.ModTime.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	info, err := fs.Stat(f.fsys, f.main)
	return err == nil && f.onDisk() && info.Size() == was.Size && info.ModTime().Equal(was.ModTime) && f.readAt.Sub(was.ModTime) > tick
}

func (f *folder) raw() (string, error) {
	if !f.lean {
		return f.doc.Raw, nil
	}
	raw, _, err := readAll(f.openWithin(path.Dir(f.main), f.main))
	if err != nil {
		return "", Errorf(CodeInvalidSkill, "the skill's SKILL.md can no longer be read: %w", reason(err))
	}
	return raw, nil
}

func (f *folder) Document(context.Context) (*Document, error) {
	if !f.lean {
		return f.doc, nil
	}
	raw, err := f.raw()
	if err != nil {
		return nil, err
	}
	return parse(raw, f.doc.Name)
}

func (f *folder) SearchText(context.Context) string {
	if !f.lean {
		return f.doc.Body
	}
	// A file that cannot be read now is still found by its name and description.
	raw, _ := f.raw()
	return document.BodyOf(raw)
}
