// Package gitfiles tells which files of a work tree git tracks, and which the
// user ignores everywhere. It reads git's own files, and so runs no program in a
// repo that it does not trust.
package gitfiles

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
)

// Reader is a skills.Git. It reads each file when that is first needed, and is safe for concurrent use.
type Reader struct {
	env gitconfig.Env

	mu        sync.Mutex
	workTrees map[string]*workTree // by root
}

// workTree is what is known of one checkout.
type workTree struct {
	gitDir, commonDir string
	// excludesFile is core.excludesFile or its default, and hasLinks is core.symlinks.
	excludesFile string
	hasLinks     bool

	index    cachedFile[indexedPaths]
	excludes cachedFile[string]
}

// New returns a reader for the user with this home directory.
func New(home string) *Reader {
	return &Reader{env: append(os.Environ(), "HOME="+home), workTrees: map[string]*workTree{}}
}

func (r *Reader) workTree(root string) *workTree {
	r.mu.Lock()
	defer r.mu.Unlock()
	tree := r.workTrees[root]
	if tree == nil {
		settings, _ := gitconfig.LoadFor(r.env, root) // what could be read applies
		tree = &workTree{
			excludesFile: settings.ExcludesFile(r.env, root),
			hasLinks:     settings.Bool("core.symlinks", true),
		}
		tree.gitDir, tree.commonDir = gitconfig.GitDirs(root)
		r.workTrees[root] = tree
	}
	return tree
}

// Excludes implements skills.Git.
func (r *Reader) Excludes(root string) string {
	tree := r.workTree(root)
	rules := tree.excludes.get(tree.excludesFile, gitconfig.ReadFile)
	if tree.commonDir == filepath.Join(root, ".git") {
		return rules // the scan reads this repo's info/exclude
	}
	return rules + "\n" + gitconfig.ReadFile(filepath.Join(tree.commonDir, "info", "exclude"))
}

// Tracks implements skills.Git.
func (r *Reader) Tracks(root, name string) bool {
	paths := r.workTree(root).indexed().all
	if _, found := slices.BinarySearch(paths, name); found {
		return true
	}
	at, _ := slices.BinarySearch(paths, name+"/")
	return at < len(paths) && strings.HasPrefix(paths[at], name+"/")
}

// TextLinks returns the links that git has checked out as regular files, because of core.symlinks=false.
func (r *Reader) TextLinks(root string) []string {
	tree := r.workTree(root)
	if tree.hasLinks {
		return nil
	}
	return tree.indexed().links
}

// indexedPaths is the paths in an index.
type indexedPaths struct {
	all   []string // sorted
	links []string
}

func (t *workTree) indexed() indexedPaths {
	return t.index.get(filepath.Join(t.gitDir, "index"), readIndex)
}

// readIndex returns the paths that it can read. One that it misses counts as untracked.
func readIndex(name string) (paths indexedPaths) {
	file, err := os.Open(name)
	if err != nil {
		return paths
	}
	defer file.Close()
	var decoded index.Index
	// The entries come first. What go-git refuses after them, such as the
	// extension of a sparse index or a skipped checksum, does not spoil them.
	_ = index.NewDecoder(file).Decode(&decoded)
	for _, entry := range decoded.Entries {
		paths.all = append(paths.all, entry.Name)
		if entry.Mode == filemode.Symlink {
			paths.links = append(paths.links, entry.Name)
		}
	}
	slices.Sort(paths.all)
	return paths
}

// cachedFile is what was made of a file. It is made again only after the file has changed.
type cachedFile[T any] struct {
	mu    sync.Mutex
	info  os.FileInfo
	value T
}

// get returns the zero value unless name is a regular file.
func (c *cachedFile[T]) get(name string, read func(name string) T) (value T) {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return value
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	sameFile := c.info != nil && os.SameFile(c.info, info)
	if !sameFile || !c.info.ModTime().Equal(info.ModTime()) || c.info.Size() != info.Size() {
		c.info, c.value = info, read(name)
	}
	return c.value
}
