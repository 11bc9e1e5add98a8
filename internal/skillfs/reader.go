package skillfs

import (
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/document"
)

// Reader makes one pass over a tree. It remembers what it has read, so skills
// that lie inside each other share the work, and it does not see later changes.
// It is safe for concurrent use.
type Reader struct {
	*Tree

	dirs      *memo[*Dir]
	infos     memo[fs.FileInfo]
	links     memo[resolved]
	workTrees memo[string]
	ignorers  memo[*ignorer]
	owners    memo[ownerOfDir]
	censuses  memo[census]
}

// NewReader returns a reader that has read nothing yet.
func NewReader(t *Tree) *Reader { return &Reader{Tree: t, dirs: &memo[*Dir]{}} }

// Next returns a reader for another pass. It keeps only the directories that were read.
func (r *Reader) Next() *Reader { return &Reader{Tree: r.Tree, dirs: r.dirs} }

// Forget drops the directories that have changed.
func (r *Reader) Forget(changed func(dir string) bool) {
	r.dirs.mu.Lock()
	defer r.dirs.mu.Unlock()
	maps.DeleteFunc(r.dirs.values, func(dir string, _ *Dir) bool { return changed(dir) })
}

// KnownDirs returns the real paths of the directories that were read. The reader must be idle.
func (r *Reader) KnownDirs() iter.Seq[string] { return maps.Keys(r.dirs.values) }

// Dir is the content of a directory.
type Dir struct {
	// Entries is sorted by name.
	Entries []Entry
	// Main is SKILL.md as it is spelled here. It has no name if there is none.
	Main Entry
	// Err tells why some or all entries are missing.
	Err error
}

// Entry is a name in a directory.
type Entry struct {
	Name string
	Type fs.FileMode
}

// Lookup returns the entry of this name.
func (d *Dir) Lookup(name string) (Entry, bool) {
	at, found := slices.BinarySearchFunc(d.Entries, name, func(e Entry, name string) int {
		return strings.Compare(e.Name, name)
	})
	if !found {
		return Entry{}, false
	}
	return d.Entries[at], true
}

// Has reports whether there is an entry of this name.
func (d *Dir) Has(name string) bool {
	_, found := d.Lookup(name)
	return found
}

// Dir returns the directory at a real path. The caller must not change it.
func (r *Reader) Dir(realPath string) *Dir {
	return r.dirs.get(realPath, func() *Dir {
		entries, err := fs.ReadDir(r.FS, realPath)
		dir := &Dir{Entries: make([]Entry, len(entries)), Err: err}
		for i, entry := range entries {
			e := Entry{Name: entry.Name(), Type: entry.Type()}
			if r.hasTextLinks.Load() {
				e.Type = r.typeOf(Join(realPath, e.Name), e.Type)
			}
			if IsMain(e.Name) && !e.Type.IsDir() && dir.Main.Name != document.FileName {
				dir.Main = e
			}
			dir.Entries[i] = e
		}
		return dir
	})
}

// lookup returns one entry of a real directory, without reading all of it.
func (r *Reader) lookup(dir, name string) (Entry, bool) {
	if known, ok := r.dirs.peek(dir); ok {
		return known.Lookup(name)
	}
	realPath := Join(dir, name)
	info := r.lstat(realPath)
	if info == nil {
		return Entry{}, false
	}
	return Entry{Name: name, Type: r.typeOf(realPath, info.Mode())}, true
}

func (r *Reader) has(dir, name string) bool {
	_, found := r.lookup(dir, name)
	return found
}

// lstat returns nil for a file that is not there.
func (r *Reader) lstat(realPath string) fs.FileInfo {
	return r.infos.get(realPath, func() fs.FileInfo {
		info, err := fs.Lstat(r.FS, realPath)
		if err != nil {
			return nil
		}
		return info
	})
}

// resolved is the result of [Tree.Resolve].
type resolved struct {
	realPath string
	mode     fs.FileMode
	err      error
}

func (r *Reader) resolve(dir, name string) resolved {
	return r.links.get(Join(dir, name), func() (to resolved) {
		dir, name := r.skipPlain(dir, name)
		if entry, ok := r.plainEntry(dir, name); ok {
			return resolved{realPath: Join(dir, name), mode: entry.Type}
		}
		to.realPath, to.mode, to.err = r.Resolve(dir, name)
		return to
	})
}

// skipPlain follows name through the directories that are no links. The reader
// mostly knows those, while [Tree.Resolve] asks the system about each.
func (r *Reader) skipPlain(dir, name string) (reached, rest string) {
	for {
		first, rest, hasMore := strings.Cut(name, "/")
		if !hasMore {
			return dir, name
		}
		if entry, ok := r.plainEntry(dir, first); !ok || !entry.Type.IsDir() {
			return dir, name
		}
		dir, name = Join(dir, first), rest
	}
}

// plainEntry returns an entry on disk that takes no resolving.
func (r *Reader) plainEntry(dir, name string) (Entry, bool) {
	if !r.OnDisk() || !SafeName(name) {
		return Entry{}, false
	}
	entry, ok := r.lookup(dir, name)
	return entry, ok && entry.Type != fs.ModeSymlink
}

// memo remembers values by key. Two goroutines may both compute a value that neither finds.
type memo[V any] struct {
	mu     sync.Mutex
	values map[string]V
}

func (m *memo[V]) peek(key string) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.values[key]
	return value, ok
}

func (m *memo[V]) get(key string, compute func() V) V {
	value, ok := m.peek(key)
	if ok {
		return value
	}
	value = compute()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[string]V{}
	}
	m.values[key] = value
	return value
}
