package skills

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// tree is the file system that a scan reads. On disk, fsys is the whole
// volume, so that a link is resolved wherever it leads and is then judged by
// where it ends. A "real" path is a path in fsys that passes through no link.
type tree struct {
	fsys fs.FS
	// root is the real path of the directory that is scanned.
	root string
	// volume is the OS path of fsys, or "" if that is not on disk.
	volume string
}

func diskTree(dir string) (tree, error) {
	dir, err := realPath(dir)
	if err != nil {
		return tree{}, err
	}
	t := tree{volume: filepath.VolumeName(dir) + string(filepath.Separator)}
	t.fsys, t.root = os.DirFS(t.volume), t.fromOS(dir)
	return t, nil
}

func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// futurePath is the real path of a directory that may not exist yet.
func futurePath(dir string) string {
	if existing, err := realPath(dir); err == nil || dir == filepath.Dir(dir) {
		return existing
	}
	return filepath.Join(futurePath(filepath.Dir(dir)), filepath.Base(dir))
}

func (t tree) onDisk() bool { return t.volume != "" }

func (t tree) toOS(name string) string { return filepath.Join(t.volume, filepath.FromSlash(name)) }

func (t tree) fromOS(name string) string {
	return path.Clean(filepath.ToSlash(strings.TrimPrefix(name, t.volume)))
}

// join is path.Join for a clean directory and one plain name.
func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// relative returns name, which is within dir, as seen from dir.
func relative(name, dir string) string {
	switch dir {
	case name:
		return "."
	case ".":
		return name
	}
	return name[len(dir)+1:]
}

// open opens a regular file by its real path. It does not wait on a pipe that
// was put in the file's place.
func (t tree) open(name string) (fs.File, fs.FileInfo, error) {
	if t.onDisk() {
		return regular(os.OpenFile(t.toOS(name), os.O_RDONLY|syscall.O_NONBLOCK, 0))
	}
	return regular(t.fsys.Open(name))
}

// openWithin is open for a file that must lie within dir, even if a link has
// been swapped into its path since it was resolved.
func (t tree) openWithin(dir, name string) (fs.File, fs.FileInfo, error) {
	if !t.onDisk() {
		return t.open(name)
	}
	root, err := os.OpenRoot(t.toOS(dir))
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	return regular(root.OpenFile(filepath.FromSlash(relative(name, dir)), os.O_RDONLY|syscall.O_NONBLOCK, 0))
}

var errNotRegular = errors.New("it is a pipe, socket or device, not a regular file")

func regular(file fs.File, err error) (fs.File, fs.FileInfo, error) {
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

// read returns a file of at most MaxDocumentSize bytes.
func (t tree) read(name string) (string, fs.FileInfo, error) { return readAll(t.open(name)) }

func readAll(file fs.File, info fs.FileInfo, err error) (string, fs.FileInfo, error) {
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	if info.Size() > MaxDocumentSize {
		return "", nil, errDocumentSize()
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return "", nil, fmt.Errorf("the file changed while it was read: %w", err)
	}
	// Nothing else holds data, and a copy would double the cost of a scan.
	return unsafe.String(unsafe.SliceData(data), len(data)), info, nil
}

// readLinked reads a file that may be a link, if it lies within the root.
func (t tree) readLinked(dir, name string) (string, error) {
	target, mode, err := t.resolve(dir, name)
	switch {
	case err != nil:
		return "", err
	case !mode.IsRegular():
		return "", errNotRegular
	case !gitsyntax.Within(target, t.root) && !gitsyntax.Within(target, dir):
		return "", errLinkLeaves
	}
	text, _, err := t.read(target)
	return text, err
}

// reason words a file error without its path, which differs between machines.
func reason(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
