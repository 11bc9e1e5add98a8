package catalog

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/filelock"
	"github.com/skilldriver/skilldriver/internal/rank"
	"github.com/skilldriver/skilldriver/internal/wakeup"
)

// The search index is a directory of segments beside the catalog's file. They never change, and
// the table segments says which hold which bodies. Whatever none holds is indexed in memory.
const (
	indexSuffix   = ".index"
	segmentSuffix = ".segment"
)

// storedIndex is one process's use of the index.
type storedIndex struct {
	c *Catalog
	// life ends when the catalog is closed.
	life context.Context
	end  context.CancelFunc
	// due wakes the goroutine of Run that updates the index.
	due wakeup.Signal
	// damaged has the names of the segments that this process could not read.
	damaged sync.Map

	mu   sync.Mutex
	open []openSegment
	// loadedFor is the snapshot for which all that can be opened is open.
	loadedFor *snapshot
}

func newStoredIndex(c *Catalog) *storedIndex {
	x := &storedIndex{c: c, due: wakeup.New()}
	x.life, x.end = context.WithCancel(context.Background())
	return x
}

func (x *storedIndex) dir() string { return x.c.realPath + indexSuffix }

// lockPath is the file whose lock admits one process to write or delete segments.
func (x *storedIndex) lockPath() string { return filepath.Join(x.dir(), "lock") }

var exclusive = filelock.Mode{Exclusive: true, Create: true}

// bodyRange is the bodies of a generation whose ids are above after and at most last.
type bodyRange struct{ generation, after, last int64 }

const inRange = `generation = ?1 AND id > ?2 AND id <= ?3`

func (r bodyRange) args(more ...any) []any {
	return append([]any{r.generation, r.after, r.last}, more...)
}

func (t *tx) countBodies(r bodyRange) (count int) {
	t.get([]any{&count}, `SELECT count(*) FROM bodies WHERE `+inRange, r.args()...)
	return count
}

// segment is a row of the table segments.
type segment struct {
	bodyRange
	name, format     string
	size, outdatedAt int64
	checksum         uint32
	bodies, deleted  int
}

// segments returns every row, in the order of the bodies.
func (t *tx) segments() (all []segment) {
	var s segment
	into := []any{
		&s.name, &s.generation, &s.after, &s.last, &s.format,
		&s.size, &s.checksum, &s.bodies, &s.deleted, &s.outdatedAt,
	}
	t.each(into, func() { all = append(all, s) }, `SELECT * FROM segments ORDER BY after_body`)
	return all
}

func hasSegment(all []segment, name string) bool {
	return slices.ContainsFunc(all, func(s segment) bool { return s.name == name })
}

// fileOf returns the path of a segment, or "" if it is missing, damaged or of another format.
// A temporary copy also reads the segments of its original.
func (x *storedIndex) fileOf(s segment) string {
	if _, damaged := x.damaged.Load(s.name); damaged || s.format != rank.Format() {
		return ""
	}
	for _, dir := range []string{x.dir(), x.c.original.indexDir()} {
		path := filepath.Join(dir, s.name)
		if info, err := os.Stat(path); dir != "" && err == nil && info.Size() == s.size {
			return path
		}
	}
	return ""
}

// indexDir returns "" if o is nil or has no file.
func (o *original) indexDir() string {
	if o == nil || o.path == "" {
		return ""
	}
	return indexDirOf(o.path)
}

func indexDirOf(catalogPath string) string {
	path, err := filepath.EvalSymlinks(catalogPath)
	if err != nil {
		return ""
	}
	return path + indexSuffix
}

// tidy deletes the segments of skills that are gone, unless a process that will do so holds
// the lock. What a failure leaves is never read, and the next sync tries again.
func (x *storedIndex) tidy(ctx context.Context) {
	if len(x.debris(ctx)) > 0 {
		if lock, _ := filelock.Try(x.lockPath(), exclusive); lock != nil {
			x.removeDebris(ctx)
			_ = lock.Release()
		}
	}
	_ = copyMode(x.c.realPath) // only the owner can
	x.closeUnlisted(ctx)
}

// debris returns the files that no row names. While another process holds the lock, it may be writing one.
func (x *storedIndex) debris(ctx context.Context) (names []string) {
	entries, _ := os.ReadDir(x.dir())
	var listed []segment
	if len(entries) == 0 || x.c.read(ctx, func(t *tx) { listed = t.segments() }) != nil {
		return nil
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), segmentSuffix) && !hasSegment(listed, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// removeDebris needs the lock.
func (x *storedIndex) removeDebris(ctx context.Context) {
	for _, name := range x.debris(ctx) {
		_ = os.Remove(filepath.Join(x.dir(), name))
	}
}

// Share lets every user read the catalog at path, with its search index.
func Share(path string) error {
	if err := os.Chmod(path, 0o644); err != nil {
		return err
	}
	return copyMode(path)
}

// modesOf returns the permissions that make a file and a directory as private as the catalog.
func modesOf(catalogPath string) (file, dir fs.FileMode, err error) {
	info, err := os.Stat(catalogPath)
	if err != nil {
		return 0, 0, err
	}
	file = info.Mode().Perm() & 0o666
	return file, file | file&0o444>>2 | 0o700, nil
}

// copyMode gives the index the permissions of its catalog, whatever the umask.
func copyMode(catalogPath string) error {
	fileMode, dirMode, err := modesOf(catalogPath)
	if err != nil {
		return err
	}
	dir := indexDirOf(catalogPath)
	entries, _ := os.ReadDir(dir) // there may be no index
	err = setPermissions(dir, dirMode)
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), segmentSuffix) {
			err = errors.Join(err, setPermissions(filepath.Join(dir, entry.Name()), fileMode))
		}
	}
	return err
}

// setPermissions does nothing to a file that is missing.
func setPermissions(path string, mode fs.FileMode) error {
	info, err := os.Stat(path)
	if err == nil && info.Mode().Perm() != mode {
		err = os.Chmod(path, info.Mode()&^fs.ModePerm|mode)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
