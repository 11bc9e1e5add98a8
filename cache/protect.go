package cache

import (
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/internal/tempdir"
)

// noteName is the file at the top of a protected entry.
const noteName = "protected"

// Protect is for an entry from [Dir.Temp] in which someone may write what must not be lost.
// If the process dies, no prune removes the entry: [Dir.Reclaim] does, and gets the note.
func (e *Entry) Protect(note string) error {
	if err := e.Put(noteName, []byte(note)); err != nil || e.outside == nil {
		return err
	}
	return e.outside.Protect()
}

func (s slot) isProtected() bool {
	_, err := os.Lstat(filepath.Join(s.path(dataName), noteName))
	return err == nil
}

func (it item) isProtected() bool { return it.area == Runs && it.slot.isProtected() }

// Reclaim removes the protected entries of processes that have died. It first gives rescue
// each one's directory and note. If that fails, the entry stays for the next call.
func (d *Dir) Reclaim(rescue func(dir, note string) error) {
	withNote := func(dir string) error {
		note, err := os.ReadFile(filepath.Join(dir, noteName))
		if ignoreMissing(err) != nil {
			return err
		}
		return rescue(dir, string(note))
	}
	tempdir.SweepProtected(func(dir string) error { return withNote(filepath.Join(dir, dataName)) })
	if d == nil {
		return
	}
	slots, _ := d.slots(Runs) // what cannot be listed cannot be rescued either
	for _, s := range slots {
		if !s.isProtected() {
			continue
		}
		use, _ := s.seize(true)
		switch {
		case use == nil:
		case s.isProtected() && withNote(s.path(dataName)) == nil:
			_ = s.remove(use) // the next prune finishes it
		default:
			_ = use.Release()
		}
	}
}
