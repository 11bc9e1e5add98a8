// Package skillfs says which files are a skill's: on disk, in a git tree and in
// an archive. It owns the rules for links, ignored files, secrets, installed
// dependencies, the files that a skill names outside its directory, and paths.
//
// A [Tree] is the file system, a [Reader] makes one pass over it, and
// [Reader.List] walks the [Folder] of one skill.
//
// Paths have slashes. A real path is a path in the tree's file system that
// passes through no link.
package skillfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/skilldriver/skilldriver/internal/document"
)

// ErrNotFetched is what a partial git tree returns for a blob that it lacks. A
// walk goes on after it, and marks its listing as pending.
var ErrNotFetched = errors.New("not fetched yet")

// gitEntry is the [fs.FileInfo] of an entry in a partial git tree.
type gitEntry interface {
	// Need notes that the blob is wanted, and returns ErrNotFetched until it is there.
	Need() error
	IsSubmodule() bool
	// UnsafeNames returns the names in a directory that the tree hides.
	UnsafeNames() []string
}

// Tree is a file system that holds skills. Set its fields before its first use.
// It is then safe for concurrent use.
type Tree struct {
	// FS is only ever given real paths. On disk it is the whole volume, so that
	// a link is resolved wherever it leads, and is judged by where it ends.
	FS fs.FS
	// Root is the real path of the repo or directory that holds the skills.
	Root string
	// Committed is true if every file came out of git, so none is ignored or secret.
	Committed bool
	// Private is true if what lies around the skills is not theirs to use, as in a home directory.
	Private bool
	// FollowOutside lets SKILL.md be a link to a Markdown file anywhere.
	FollowOutside bool
	// Skip holds the real paths of directories that are never entered.
	Skip map[string]bool
	// Owners, if not nil, gives the owners of each file by its path from the
	// root. A copy of a part of a repo needs it, as it lacks the other skills.
	Owners map[string][]Owner
	// CameWith, if set, reports whether a file came with the skill whose SKILL.md is at main. Both paths
	// count from the root. Downloads that lie side by side in one tree do not reach into each other.
	CameWith func(main, file string) bool

	volume       string // the OS path of FS, or "" if that is not on disk
	git          Git
	textLinks    sync.Map // the real paths of the regular files that may stand for links
	hasTextLinks atomic.Bool
	ruleFiles    sync.Map // *ruleFile, by real path
	userRules    memo[*ruleList]
}

// NewTree returns the tree of a file system. It has links if it is an [fs.ReadLinkFS].
func NewTree(fsys fs.FS) *Tree { return &Tree{FS: fsys, Root: "."} }

// DiskTree returns the tree of a directory on disk. git may be nil.
func DiskTree(dir string, git Git) (*Tree, error) {
	dir, err := RealPath(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir) // fails for a file, and without permission
	if err != nil {
		return nil, err
	}
	t := volumeTree(dir, git)
	t.learnTextLinks()
	return t, root.Close()
}

func volumeTree(dir string, git Git) *Tree {
	t := &Tree{volume: filepath.VolumeName(dir) + string(filepath.Separator), git: git}
	t.FS, t.Root = os.DirFS(t.volume), t.FromOS(dir)
	return t
}

// RealPath returns the absolute OS path, free of links, of something that exists.
func RealPath(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// FuturePath is [RealPath] for a directory that may not exist yet.
func FuturePath(dir string) string {
	existing, err := RealPath(dir)
	if err == nil || dir == filepath.Dir(dir) {
		return existing
	}
	return filepath.Join(FuturePath(filepath.Dir(dir)), filepath.Base(dir))
}

// Exists reports whether there is anything at an OS path, even a link that leads nowhere.
func Exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// OnDisk reports whether the tree's files have OS paths.
func (t *Tree) OnDisk() bool { return t.volume != "" }

// ToOS returns the OS path of a real path, or "" if the tree is not on disk.
func (t *Tree) ToOS(name string) string {
	if !t.OnDisk() {
		return ""
	}
	return filepath.Join(t.volume, filepath.FromSlash(name))
}

// FromOS returns the path in the tree of an absolute OS path.
func (t *Tree) FromOS(name string) string {
	return path.Clean(filepath.ToSlash(strings.TrimPrefix(name, t.volume)))
}

var errNotRegular = errors.New("it is a pipe, socket or device, not a regular file")

// open opens a regular file. It does not wait on a pipe that was put in the file's place.
func (t *Tree) open(realPath string) (fs.File, fs.FileInfo, error) {
	if t.OnDisk() {
		return onlyRegular(os.OpenFile(t.ToOS(realPath), os.O_RDONLY|syscall.O_NONBLOCK, 0))
	}
	return onlyRegular(t.FS.Open(realPath))
}

// openConfined is open for a file that was judged a while ago. A link that has
// since been put in its path cannot lead out of the directory fence.
func (t *Tree) openConfined(fence, realPath string) (fs.File, fs.FileInfo, error) {
	if !t.OnDisk() {
		return t.open(realPath)
	}
	root, err := os.OpenRoot(t.ToOS(fence))
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	return onlyRegular(root.OpenFile(filepath.FromSlash(Relative(realPath, fence)), os.O_RDONLY|syscall.O_NONBLOCK, 0))
}

func onlyRegular(file fs.File, err error) (fs.File, fs.FileInfo, error) {
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errNotRegular
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// Read returns the regular file at a real path, unless it is larger than a SKILL.md may be.
func (t *Tree) Read(realPath string) (string, fs.FileInfo, error) { return readAll(t.open(realPath)) }

func readAll(file fs.File, info fs.FileInfo, err error) (string, fs.FileInfo, error) {
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	if info.Size() > document.MaxSize {
		return "", nil, document.ErrTooLarge()
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return "", nil, fmt.Errorf("the file changed while it was read: %w", err)
	}
	// Nothing else holds data, and a copy would double the cost of a scan.
	return unsafe.String(unsafe.SliceData(data), len(data)), info, nil
}

// ReadLinked reads a file from the real directory dir. Links may lead within dir and within the root.
func (t *Tree) ReadLinked(dir, name string) (string, error) {
	realPath, err := t.resolveFile(dir, name)
	if err != nil {
		return "", err
	}
	text, _, err := t.Read(realPath)
	return text, err
}

// ReadLinkedUpTo is [Tree.ReadLinked] for a file that may be larger than a SKILL.md.
func (t *Tree) ReadLinkedUpTo(dir, name string, limit int64) (string, error) {
	realPath, err := t.resolveFile(dir, name)
	if err != nil {
		return "", err
	}
	file, info, err := t.open(realPath)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.Size() > limit {
		return "", fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	data, err := io.ReadAll(io.LimitReader(file, limit))
	return string(data), err
}

func (t *Tree) resolveFile(dir, name string) (string, error) {
	realPath, mode, err := t.Resolve(dir, name)
	switch {
	case err != nil:
		return "", err
	case !mode.IsRegular():
		return "", errNotRegular
	case !Within(realPath, t.Root) && !Within(realPath, dir):
		return "", ErrLinkLeaves
	}
	return realPath, nil
}

// Cause returns a file error without its path, which differs between machines.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
