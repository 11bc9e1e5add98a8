package globalskills

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/internal/parallel"
)

const (
	filesDir     = "files"
	manifestFile = "manifest"
)

// A snapshot is a cache entry with the files that a list of wants selects at one commit.
type snapshot struct {
	key    string
	commit gitwire.Hash
	entry  *cache.Entry
	manifest
}

type manifest struct {
	Picks map[string]*pick `json:"picks"`
	Files []fileRecord     `json:"files"`
}

type fileRecord struct {
	Path       string `json:"path"`
	Size       int64  `json:"size"`
	SHA256     []byte `json:"sha256"`
	Executable bool   `json:"executable,omitempty"`
}

// newSnapshot names a snapshot; wants must be sorted.
func newSnapshot(repo string, commit gitwire.Hash, wants []string) *snapshot {
	return &snapshot{commit: commit, key: fmt.Sprintf("%s %s v%s\n%s", repo, commit, cacheFormat, strings.Join(wants, "\n"))}
}

func (s *snapshot) dir() string { return filepath.Join(s.entry.Path(), filesDir) }

func (s *snapshot) close() {
	if s != nil {
		_ = s.entry.Close() // what cannot be removed now, a prune removes
	}
}

// open reports whether the cache has the snapshot, intact. A damaged entry stays open for store.
func (s *snapshot) open(ctx context.Context, dir *cache.Dir) bool {
	var err error
	if s.entry, err = dir.Use(ctx, cache.Skills, s.key); err != nil {
		return false
	}
	return s.verify() == nil
}

// store writes a plan as the snapshot, unless another process has done so meanwhile.
func (s *snapshot) store(ctx context.Context, dir *cache.Dir, p *plan) (err error) {
	written := false
	fill := func(dir string) error {
		written = true
		return s.write(dir, p)
	}
	if s.entry == nil {
		if s.entry, err = dir.Fill(ctx, cache.Skills, s.key, fill); err != nil || written || s.verify() == nil {
			return err
		}
	}
	// The second round is for an entry that was replaced, and damaged again, since it was opened.
	for range 2 {
		if err = s.entry.Refill(ctx, fill); err != nil || written {
			return err
		}
		if err = s.verify(); err == nil {
			break
		}
	}
	return err
}

func (s *snapshot) write(dir string, p *plan) error {
	root := filepath.Join(dir, filesDir)
	if err := makeDirs(root, p.files); err != nil {
		return err
	}
	s.manifest = manifest{Picks: p.picks, Files: make([]fileRecord, len(p.files))}
	err := parallel.Try(len(p.files), func(i int) (err error) {
		s.Files[i], err = writeFile(root, p.files[i])
		return err
	})
	if err != nil {
		return err
	}
	data, err := seal(s.key, s.manifest)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, manifestFile), data, 0o444)
}

func makeDirs(root string, files []placed) error {
	made := map[string]bool{}
	for _, file := range files {
		if dir := filepath.Dir(filepath.Join(root, file.path)); !made[dir] {
			made[dir] = true
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
		}
	}
	return os.MkdirAll(root, 0o755)
}

func writeFile(root string, file placed) (fileRecord, error) {
	data, err := file.entry.Bytes()
	if err != nil {
		return fileRecord{}, err
	}
	sum, mode := sha256.Sum256(data), file.entry.Mode()&0o555
	record := fileRecord{Path: file.path, Size: int64(len(data)), SHA256: sum[:], Executable: mode&0o100 != 0}
	return record, os.WriteFile(filepath.Join(root, file.path), data, mode)
}

// verify reads the manifest, and checks that the entry holds those files and no
// others. Read-only modes stop accidents, but not an agent that runs as root.
func (s *snapshot) verify() error {
	data, err := readRegular(filepath.Join(s.entry.Path(), manifestFile))
	if err != nil {
		return err
	}
	if s.manifest, err = unseal[manifest](s.key, data); err != nil {
		return err
	}
	count := 0
	err = filepath.WalkDir(s.dir(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if count++; !entry.Type().IsRegular() || count > len(s.Files) {
				return errDamaged
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return parallel.Try(len(s.Files), func(i int) error { return s.Files[i].verify(s.dir()) })
}

func (r fileRecord) verify(root string) error {
	file, err := os.Open(filepath.Join(root, r.Path))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if executable := info.Mode()&0o100 != 0; info.Size() != r.Size || executable != r.Executable && runtime.GOOS != "windows" {
		return errDamaged
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.LimitReader(file, r.Size)); err != nil {
		return err
	}
	if string(sum.Sum(nil)) != string(r.SHA256) {
		return errDamaged
	}
	return nil
}

// openRegular does not wait on a pipe that was put in a file's place.
func openRegular(name string) (*os.File, error) {
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(errDamaged, err)
	}
	return os.Open(name)
}

func readRegular(name string) ([]byte, error) {
	file, err := openRegular(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxBytes))
}
