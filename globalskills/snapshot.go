package globalskills

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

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
	digests sync.Map // by the path of SKILL.md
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

// store makes the snapshot hold a plan's files, unless it does so already.
func (s *snapshot) store(ctx context.Context, dir *cache.Dir, p *plan) error {
	want, err := p.manifest()
	if err != nil {
		return err
	}
	defer func() {
		s.manifest = want
		s.digests.Clear()
	}()
	written := false
	fill := func(dir string) error {
		written = true
		return s.write(dir, p.files, want)
	}
	if s.entry == nil {
		if s.entry, err = dir.Fill(ctx, cache.Skills, s.key, fill); err != nil {
			return err
		}
	}
	// The second refill is for an entry that was replaced, and damaged again, since it was opened.
	for refills := 0; !written && (s.verify() != nil || !s.sameFiles(want)); refills++ {
		if refills == 2 {
			return errDamaged
		}
		if err := s.entry.Refill(ctx, fill); err != nil {
			return err
		}
	}
	return nil
}

func (s *snapshot) write(dir string, files []placed, m manifest) error {
	root := filepath.Join(dir, filesDir)
	if err := makeDirs(root, files); err != nil {
		return err
	}
	if err := parallel.Try(len(files), func(i int) error { return writeFile(root, files[i]) }); err != nil {
		return err
	}
	data, err := seal(s.key, m)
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

func writeFile(root string, file placed) error {
	data, err := file.entry.Bytes()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(root, file.path), data, file.entry.Mode()&0o555)
}

// verify reads the manifest, and checks the files against it.
func (s *snapshot) verify() error {
	data, err := readRegular(filepath.Join(s.entry.Path(), manifestFile))
	if err != nil {
		return err
	}
	if s.manifest, err = unseal[manifest](s.key, data); err != nil {
		return err
	}
	return s.manifest.verify(s.dir())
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
