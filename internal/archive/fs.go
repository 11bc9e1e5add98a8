package archive

import (
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// FS presents an archive as a file system. It does not follow links: skillfs does that.
// It may be read from several goroutines.
type FS struct {
	nodes map[string]*node
	// root is the directory that is presented, or "" for the whole archive.
	root string
	// hasCodePageNames is set for a zip with a name that is not UTF-8.
	hasCodePageNames bool
	// isLayer is set for a layer of an image, whose names and links may start at its root.
	isLayer bool
	claimed
}

// claimed is what an archive has used so far of the limits.
type claimed struct {
	members, nameBytes int
	size               int64
}

// node is a file, link or directory, and its own [fs.FileInfo].
type node struct {
	path string
	mode fs.FileMode
	size int64
	// target is where a link points, from the link's directory.
	target   string
	open     func() (io.ReadCloser, error)
	children []*node
}

func (n *node) Name() string       { return path.Base(n.path) }
func (n *node) Size() int64        { return n.size }
func (n *node) Mode() fs.FileMode  { return n.mode }
func (n *node) ModTime() time.Time { return time.Time{} }
func (n *node) IsDir() bool        { return n.mode.IsDir() }
func (n *node) Sys() any           { return nil }

func newFS() *FS {
	return &FS{nodes: map[string]*node{".": {path: ".", mode: fs.ModeDir}}}
}

// member is an entry as the archive declares it.
type member struct {
	name string
	mode fs.FileMode
	size int64
	// target is where a link points: from its own directory or, for a hard link, from the archive's root.
	target     string
	isHardLink bool
}

// add returns the member's node. For a regular file, the caller sets its open.
func (a *FS) add(m member) (*node, error) {
	if err := a.count(m); err != nil {
		return nil, err
	}
	name := slashed(m.name)
	if a.isLayer {
		name = strings.TrimLeft(name, "/")
	}
	if skillfs.IsRooted(name) || slices.Contains(strings.Split(name, "/"), "..") {
		return nil, invalid("the entry %.200q leads outside the archive; pack the skill's folder from its parent",
			m.name)
	}
	if m.mode.IsDir() || strings.HasSuffix(name, "/") {
		return a.directory(path.Clean(name))
	}
	n := &node{path: path.Clean(name), mode: m.mode, size: m.size}
	if m.mode.Type() == fs.ModeSymlink && a.isLayer {
		a.linkInLayer(n, m)
	} else if m.mode.Type() == fs.ModeSymlink {
		var err error
		if n.target, err = linkTarget(m, path.Dir(n.path)); err != nil {
			return nil, err
		}
	}
	return n, a.insert(n)
}

func (a *FS) count(m member) error {
	if len(m.name) > maxNameBytes || len(m.target) > maxNameBytes {
		return invalid("the entry %.200q has an impossibly long name or target", m.name)
	}
	a.members++
	a.size += m.size
	a.nameBytes += len(m.name) + len(m.target)
	if a.members > MaxEntries || a.size > MaxUnpackedBytes || a.nameBytes > maxDirectoryBytes {
		return errTooBig()
	}
	return nil
}

// directory returns the directory at a path, and makes it if no entry has.
func (a *FS) directory(name string) (*node, error) {
	if dir := a.nodes[name]; dir != nil && dir.IsDir() {
		return dir, nil
	}
	dir := &node{path: name, mode: fs.ModeDir}
	return dir, a.insert(dir)
}

func (a *FS) insert(n *node) error {
	switch {
	case a.nodes[n.path] != nil:
		return problem.Errorf(problem.InvalidSkill, "the archive holds %.200q twice; pack it again", n.path)
	case len(a.nodes) > maxNodes || strings.Count(n.path, "/") > maxDepth:
		return errTooBig()
	}
	parent, err := a.directory(path.Dir(n.path))
	if err != nil {
		return err
	}
	a.nodes[n.path] = n
	parent.children = append(parent.children, n)
	return nil
}

// linkTarget returns a link's target as seen from dir, in which the link lies.
func linkTarget(m member, dir string) (string, error) {
	target := slashed(m.target)
	fromRoot := path.Join(dir, target)
	if m.isHardLink {
		fromRoot = path.Clean(target)
	}
	if skillfs.IsRooted(target) || !filepath.IsLocal(fromRoot) {
		return "", invalid("the link %.200q points outside the archive; replace it with the file, or remove it", m.name)
	}
	return skillfs.Relative(fromRoot, dir), nil
}

// slashed undoes the backslashes of Windows and the decomposed accents of macOS.
func slashed(name string) string { return norm.NFC.String(strings.ReplaceAll(name, `\`, "/")) }

func (a *FS) find(op, name string) (*node, error) {
	if n := a.nodes[path.Join(a.root, name)]; n != nil && fs.ValidPath(name) {
		return n, nil
	}
	return nil, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
}

// Lstat implements [fs.ReadLinkFS].
func (a *FS) Lstat(name string) (fs.FileInfo, error) {
	n, err := a.find("lstat", name)
	if err != nil {
		return nil, err
	}
	return n, nil
}

// Stat is Lstat. [fs.WalkDir] needs it for the directory that it starts at.
func (a *FS) Stat(name string) (fs.FileInfo, error) { return a.Lstat(name) }

// ReadLink implements [fs.ReadLinkFS].
func (a *FS) ReadLink(name string) (string, error) {
	n, err := a.find("readlink", name)
	if err != nil {
		return "", err
	}
	return n.target, nil
}

// ReadDir implements [fs.ReadDirFS].
func (a *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := a.find("readdir", name)
	if err != nil {
		return nil, err
	}
	entries := make([]fs.DirEntry, len(dir.children))
	for i, child := range dir.children {
		entries[i] = fs.FileInfoToDirEntry(child)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// Open opens only regular files.
func (a *FS) Open(name string) (fs.File, error) {
	n, err := a.find("open", name)
	if err != nil {
		return nil, err
	}
	if !n.mode.IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	content, err := n.open()
	if err != nil {
		return nil, err
	}
	return openFile{content, n}, nil
}

type openFile struct {
	io.ReadCloser
	info *node
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
