package cache

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestVersionsArePrunedWhileTheEntryIsOpen(t *testing.T) {
	d := Open(t.TempDir())
	hold := func(version string, files ...string) *Entry {
		entry, err := d.Fill(t.Context(), Skills, "shared", func(string) error { return nil })
		must(t, err)
		t.Cleanup(func() { _ = entry.Close() })
		must(t, entry.Hold(t.Context(), version, func() []string { return append(files, "../use", "absent") }))
		for _, name := range files {
			must(t, entry.Put(name, make([]byte, 1000)))
		}
		return entry
	}
	pinned, served := hold("1", "all", "one"), hold("4", "all", "four")
	must(t, hold("2", "all", "two", "two-three").Close())
	must(t, hold("3", "all", "three", "two-three").Close())
	backdate(t, filepath.Join(served.slot.path(versionsName), fileName("1")), 2*time.Hour)
	backdate(t, filepath.Join(served.slot.path(versionsName), fileName("2")), time.Hour)
	leaves := func(maxBytes int64, want ...string) {
		t.Helper()
		_, err := d.Prune(t.Context(), Policy{MaxBytes: maxBytes})
		must(t, err)
		files, _ := os.ReadDir(served.Path())
		if !slices.EqualFunc(files, want, func(file os.DirEntry, name string) bool { return file.Name() == name }) {
			t.Fatalf("within %d bytes, %v are left, want %v", maxBytes, files, want)
		}
	}
	leaves(6500, "all", "four", "one", "three", "two", "two-three")
	leaves(5500, "all", "four", "one", "three", "two-three")
	leaves(1, "all", "four", "one")
	must(t, pinned.Close())
	leaves(1, "all", "four")
	must(t, served.Close())
	_, err := d.Prune(t.Context(), Policy{All: true})
	must(t, err)
	if _, err := os.Stat(string(served.slot)); err == nil {
		t.Error("the slot stayed")
	}
}
