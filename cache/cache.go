// Package cache keeps fetched content in a directory that any number of
// processes share.
//
// The cache holds entries, which are directories that appear whole or not at
// all and that nobody removes while they are open, and records, which are small
// values that pruning keeps. It survives the death of any process at any
// moment. It does not sync to disk, so after a power failure an entry can be
// damaged: check what you read, and call [Entry.Refill].
//
// A cache that cannot be written is no reason to fail: [Dir.Fill] and
// [Dir.Temp] then use the system's temporary directory.
package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
)

// An Area groups the entries of one kind.
type Area string

// The areas of a cache.
const (
	Skills  Area = "skills"  // the files of fetched skills
	Objects Area = "objects" // git objects of global skills' repos
	Mirrors Area = "mirrors" // git objects of environment repos
	Runs    Area = "runs"    // private directories, made by [Dir.Temp]
)

const (
	// storeName carries the version of the layout. Other versions live beside
	// it, and are neither read nor pruned.
	storeName   = "store-v1"
	catalogName = "catalog"
	recordsName = "records"

	// tagName tells backup tools to skip the store (https://bford.info/cachedir/).
	// Its modification time is that of the last automatic trim.
	tagName = "CACHEDIR.TAG"
	tagText = "Signature: 8a477f597d28d172789f06886806bc55\n# This is skilldriver's cache.\n"
)

// ErrMiss means that the cache does not have the entry or record.
var ErrMiss = errors.New("not in the cache")

var errNoDir = errors.New("there is no cache directory")

// A Dir is a cache directory. It is safe for concurrent use. A nil *Dir is a
// cache that keeps nothing.
type Dir struct {
	path string
	// grew says that something was stored, or became prunable, since the last trim.
	grew atomic.Bool
	// tooLarge says that the last trim left the cache over its size, because of what was open.
	tooLarge atomic.Bool
}

// Open returns the cache in dir, or, if dir is empty, in "skilldriver" under
// the user's cache directory; it returns nil if the user has none. It touches
// no file: the directory is made when something is first stored.
func Open(dir string) *Dir {
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil
		}
		dir = filepath.Join(base, "skilldriver")
	}
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &Dir{path: dir}
}

// Path returns the directory that was opened, or "" for a nil Dir.
func (d *Dir) Path() string {
	if d == nil {
		return ""
	}
	return d.path
}

// StorePath returns the subdirectory that holds all entries and records, or ""
// for a nil Dir. Unlike [Dir.Path] it never holds a user's own files, so it is
// what a scan for skills should skip.
func (d *Dir) StorePath() string {
	if d == nil {
		return ""
	}
	return filepath.Join(d.path, storeName)
}

// CatalogPath returns the directory for catalog files, which is never pruned, or
// "" for a nil Dir. It makes nothing.
func (d *Dir) CatalogPath() string {
	if d == nil {
		return ""
	}
	return filepath.Join(d.path, catalogName)
}

// CatalogDir makes and returns [Dir.CatalogPath].
func (d *Dir) CatalogDir() (string, error) {
	if d == nil {
		return "", errNoDir
	}
	dir := d.CatalogPath()
	if _, err := makePrivate(dir); err != nil {
		return "", fmt.Errorf("make the catalog directory: %w", err)
	}
	return dir, nil
}

// makeArea makes the store and one directory in it.
func (d *Dir) makeArea(name string) error {
	made, err := makePrivate(d.StorePath())
	if err == nil && made {
		err = d.writeTag()
	}
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o755)
	if name == string(Runs) {
		mode = 0o700 // also in a shared cache
	}
	return os.MkdirAll(filepath.Join(d.StorePath(), name), mode)
}

func (d *Dir) writeTag() error {
	return os.WriteFile(filepath.Join(d.StorePath(), tagName), []byte(tagText), 0o644)
}

// makePrivate makes dir, if it is missing, such that other users cannot enter
// it and a surrounding git work tree ignores it.
func makePrivate(dir string) (made bool, err error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return false, err
	}
	switch err := os.Mkdir(dir, 0o700); {
	case errors.Is(err, fs.ErrExist):
		return false, nil
	case err != nil:
		return false, err
	}
	return true, os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644)
}
