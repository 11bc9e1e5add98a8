package cache

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
)

// Put adds or replaces one file at the top of the entry, in one step. It takes
// no lock: it is for files that every writer would give equally good content.
func (e *Entry) Put(name string, content []byte) error {
	target := filepath.Join(e.Path(), name)
	scratch := target + "." + scratchPrefix + rand.Text()
	if e.outside == nil {
		scratch = e.slot.scratch() // where a prune finds it after a crash
	}
	if err := writeByRename(target, scratch, content); err != nil {
		return fmt.Errorf("the cache cannot be written: %w", err)
	}
	if e.outside == nil && !e.private {
		e.dir.grew.Store(true)
	}
	return nil
}

func writeByRename(target, scratch string, content []byte) error {
	err := os.WriteFile(scratch, content, 0o644)
	if err == nil {
		err = os.Rename(scratch, target)
	}
	if err != nil {
		_ = os.Remove(scratch)
	}
	return err
}
