package gitwire

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Limits on the shape of a commit's tree.
const (
	// MaxEntries bounds the files and directories, counting a subtree each time that it appears.
	MaxEntries = 2_000_000
	// MaxDepth bounds the nesting of directories.
	MaxDepth = 256
)

// ErrNotFetched is the error for an object that the store does not hold yet.
var ErrNotFetched = skillfs.ErrNotFetched

// A Tree is the files of a commit, as an fs.FS. An operation that needs a blob
// which the store lacks fails with ErrNotFetched and notes the blob for Take.
// It follows no link, which is the job of package skillfs, and a submodule is an empty directory.
// A Tree is safe for concurrent use while nothing is added to its store.
type Tree struct {
	store      *Store
	root       Entry
	structure  []Hash
	submodules bool

	mu      sync.Mutex
	missing map[Hash]bool
	used    map[Hash]bool
}

// A directory is a parsed tree object. One that appears at several paths is parsed once.
type directory struct {
	entries []Entry  // sorted by name
	unsafe  []string // names that are left out of entries
	count   int      // entries at all depths
	height  int
}

// Tree opens the tree of a commit, or of the commit that a tag object names.
// The store must hold all its tree objects.
func (s *Store) Tree(commit Hash) (*Tree, error) {
	t := &Tree{store: s, missing: map[Hash]bool{}, used: map[Hash]bool{}}
	id, err := t.rootOf(commit)
	if err != nil {
		return nil, err
	}
	root, err := t.parse(id, 0, make(map[Hash]*directory, min(len(s.objects), 1<<14)))
	t.root = Entry{tree: t, name: ".", mode: fs.ModeDir | 0o755, dir: root}
	return t, err
}

func (t *Tree) rootOf(id Hash) (Hash, error) {
	for range MaxDepth {
		obj, ok := t.store.objects[id]
		if !ok {
			return id, fmt.Errorf("commit %s: %w", id, ErrNotFetched)
		}
		t.structure = append(t.structure, id)
		next, ok := Referent(obj.data)
		if ok && obj.kind == plumbing.CommitObject {
			return next, nil
		}
		if !ok || obj.kind != plumbing.TagObject {
			break
		}
		id = next
	}
	return id, fmt.Errorf("%s is not a commit", id)
}

func (t *Tree) parse(id Hash, depth int, parsed map[Hash]*directory) (*directory, error) {
	dir, seen := parsed[id]
	if !seen && depth <= MaxDepth {
		var err error
		if dir, err = t.parseNew(id, depth, parsed); err != nil {
			return nil, err
		}
		parsed[id] = dir
	}
	if dir == nil || depth+dir.height > MaxDepth {
		return nil, fmt.Errorf("the repository is %w: the limit is %d nested directories", ErrTooLarge, MaxDepth)
	}
	return dir, nil
}

func (t *Tree) parseNew(id Hash, depth int, parsed map[Hash]*directory) (*directory, error) {
	dir, err := t.decode(id)
	if err != nil {
		return nil, fmt.Errorf("tree %s: %w", id, err)
	}
	t.structure = append(t.structure, id)
	for i := range dir.entries {
		entry := &dir.entries[i]
		if entry.IsDir() && !entry.submodule {
			if entry.dir, err = t.parse(entry.id, depth+1, parsed); err != nil {
				return nil, err
			}
			dir.count += entry.dir.count
			dir.height = max(dir.height, entry.dir.height+1)
		}
		dir.count++
		if dir.count > MaxEntries {
			return nil, fmt.Errorf("the repository is %w: the limit is %d files and directories",
				ErrTooLarge, MaxEntries)
		}
	}
	return dir, nil
}

func (t *Tree) decode(id Hash) (*directory, error) {
	obj, ok := t.store.objects[id]
	if !ok {
		return nil, ErrNotFetched
	}
	if obj.kind != plumbing.TreeObject || obj.oversize {
		return nil, errors.New("not a readable tree")
	}
	const usualEntryBytes = 36
	dir := &directory{entries: make([]Entry, 0, min(len(obj.data)/usualEntryBytes+1, 1<<14))}
	for data := string(obj.data); data != ""; {
		row, rest, err := CutTreeRow(data)
		if err != nil {
			return nil, err
		}
		data = rest
		if len(dir.entries) == MaxEntries {
			return nil, fmt.Errorf("a directory is %w: the limit is %d files", ErrTooLarge, MaxEntries)
		}
		if skillfs.SafeName(row.Name) {
			dir.entries = append(dir.entries, t.newEntry(row))
		} else {
			dir.unsafe = append(dir.unsafe, row.Name)
		}
	}
	// Git sorts a directory as if its name ended in a slash.
	byName := func(a, b Entry) int { return strings.Compare(a.name, b.name) }
	if !slices.IsSortedFunc(dir.entries, byName) {
		slices.SortStableFunc(dir.entries, byName)
	}
	dir.entries = slices.CompactFunc(dir.entries, func(a, b Entry) bool { return a.name == b.name })
	return dir, nil
}

// Structure returns the ids of the commit and its trees. The caller must not change the slice.
func (t *Tree) Structure() []Hash { return t.structure }

// Take returns the blobs that were needed since the last call: those that the store had, and those that it lacked.
func (t *Tree) Take() (used, missing []Hash) {
	t.mu.Lock()
	defer t.mu.Unlock()
	used, missing = slices.Collect(maps.Keys(t.used)), slices.Collect(maps.Keys(t.missing))
	t.used, t.missing = map[Hash]bool{}, map[Hash]bool{}
	return used, missing
}

// Unique sorts ids in place and drops the repeated ones.
func Unique(ids []Hash) []Hash {
	plumbing.HashesSort(ids)
	return slices.Compact(ids)
}

// need notes a blob as used or missing.
func (t *Tree) need(id Hash) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	obj, ok := t.store.objects[id]
	if !ok {
		t.missing[id] = true
		return ErrNotFetched
	}
	if obj.kind != plumbing.BlobObject {
		return errors.New("the git object is not a file")
	}
	t.used[id] = true
	return nil
}

// Submodules returns the path of each submodule.
func (t *Tree) Submodules() []string {
	if !t.submodules {
		return nil
	}
	var paths []string
	_ = fs.WalkDir(t, ".", func(name string, entry fs.DirEntry, _ error) error {
		if e, ok := entry.(*Entry); ok && e.submodule {
			paths = append(paths, name)
		}
		return nil
	})
	return paths
}
