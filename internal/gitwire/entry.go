package gitwire

import (
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// An Entry is a file, link, directory or submodule of a Tree. It is both an fs.DirEntry and an fs.FileInfo.
type Entry struct {
	tree      *Tree
	dir       *directory
	name      string
	id        Hash
	mode      fs.FileMode
	submodule bool
}

func (t *Tree) newEntry(row TreeRow) Entry {
	entry := Entry{tree: t, name: row.Name, id: row.ID, mode: 0o644}
	switch row.Mode {
	case filemode.Dir:
		entry.mode = fs.ModeDir | 0o755
	case filemode.Submodule:
		entry.mode, entry.dir, entry.submodule = fs.ModeDir|0o755, &directory{}, true
		t.submodules = true
	case filemode.Symlink:
		entry.mode = fs.ModeSymlink | 0o777
	case filemode.Executable:
		entry.mode = 0o755
	}
	return entry
}

// Name returns the last element of the entry's path.
func (e *Entry) Name() string { return e.name }

// IsDir reports whether the entry is a directory or a submodule.
func (e *Entry) IsDir() bool { return e.mode.IsDir() }

// IsSubmodule reports whether the entry stands for another repository.
func (e *Entry) IsSubmodule() bool { return e.submodule }

// Mode returns the entry's type and permissions.
func (e *Entry) Mode() fs.FileMode { return e.mode }

// Type returns the type bits of Mode.
func (e *Entry) Type() fs.FileMode { return e.mode.Type() }

// Info returns the entry itself.
func (e *Entry) Info() (fs.FileInfo, error) { return e, nil }

// ModTime returns the zero time, as git records none.
func (e *Entry) ModTime() time.Time { return time.Time{} }

// Sys returns nil.
func (e *Entry) Sys() any { return nil }

// Size returns the size of a file, which is 0 until it is fetched.
func (e *Entry) Size() int64 {
	if e.IsDir() {
		return 0
	}
	return e.tree.store.objects[e.id].size
}

// Need notes that a file is wanted, without reading it, and reports whether it has been fetched.
func (e *Entry) Need() error { return e.tree.need(e.id) }

// content returns the bytes of a file or the target of a link. The caller must not change it.
func (e *Entry) content() ([]byte, error) {
	if err := e.Need(); err != nil {
		return nil, err
	}
	return e.tree.store.read(e.id)
}

// UnsafeNames returns the names in a directory, such as ".." and ".git", that the tree hides.
func (e *Entry) UnsafeNames() []string { return e.dir.unsafe }

func (e *Entry) child(name string) *Entry {
	if !e.IsDir() {
		return nil
	}
	i, found := slices.BinarySearchFunc(e.dir.entries, name, func(e Entry, name string) int {
		return strings.Compare(e.name, name)
	})
	if !found {
		return nil
	}
	return &e.dir.entries[i]
}
