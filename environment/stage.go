package environment

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/filelock"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

const stagePrefix = skills.PrivatePrefix + "clone-"

// errTaken means that something took the checkout's place during the clone.
var errTaken = errors.New("the directory is taken")

var exclusive = filelock.Mode{Exclusive: true, Create: true}

// A stage is the private directory in which a clone is built. Its owner holds a
// lock, so that others can tell it from what a killed process left.
type stage struct {
	dir  string
	lock *filelock.Lock
}

func newStage(workDir string) (*stage, error) {
	dir, err := os.MkdirTemp(workDir, stagePrefix)
	if err != nil {
		return nil, err
	}
	s := &stage{dir: dir}
	_ = s.tryLock() // where locks do not work, no sweep gets one either
	return s, s.mark()
}

// waitForStage takes the stage of that name, as its last owner left it.
func waitForStage(ctx context.Context, dir string) (s *stage, err error) {
	s = &stage{dir: dir}
	// An owner that is done removes the directory, between any two steps of ours.
	for range 100 {
		if err = os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			break
		}
		s.lock, err = filelock.Wait(ctx, s.lockFile(), exclusive)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return s, s.mark()
}

func (s *stage) lockFile() string { return filepath.Join(s.dir, "lock") }
func (s *stage) marker() string   { return filepath.Join(s.dir, ".gitignore") }
func (s *stage) checkout() string { return filepath.Join(s.dir, "checkout") }
func (s *stage) seed() string     { return filepath.Join(s.dir, "seed.git") }
func (s *stage) incoming() string { return filepath.Join(s.dir, "incoming") }

// newObjectDir makes a place for git to write one pack, or for a seed.
func (s *stage) newObjectDir() (string, error) {
	dir := filepath.Join(s.incoming(), rand.Text())
	return dir, os.MkdirAll(filepath.Join(dir, "pack"), 0o777)
}

func (s *stage) tryLock() bool {
	s.lock, _ = filelock.Try(s.lockFile(), exclusive)
	return s.lock != nil
}

// mark hides the stage from a repository around it, and says that it is locked.
func (s *stage) mark() error {
	err := os.WriteFile(s.marker(), []byte("*\n"), 0o644)
	if err != nil {
		s.remove()
	}
	return err
}

func (s *stage) publish(dest string) error {
	err := os.Rename(s.checkout(), dest)
	if err != nil && skillfs.Exists(dest) {
		return errTaken
	}
	return err
}

func (s *stage) clear() {
	_ = os.RemoveAll(s.checkout())
	_ = os.RemoveAll(s.seed())
	_ = os.RemoveAll(s.incoming())
}

// remove leaves what it cannot delete to the next start.
func (s *stage) remove() {
	s.clear()
	_ = os.Remove(s.marker())
	if s.lock != nil {
		_ = s.lock.Remove()
	} else {
		_ = os.Remove(s.lockFile())
	}
	_ = os.Remove(s.dir) // it stays if another process has moved in
}

// sweepStages removes the stages of processes that were killed.
func sweepStages(workDir string) {
	entries, _ := os.ReadDir(workDir) // Clone reports a directory that cannot be used
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), stagePrefix) || entry.Name() == innerStageName {
			continue
		}
		s := &stage{dir: filepath.Join(workDir, entry.Name())}
		if !skillfs.Exists(s.marker()) {
			if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < time.Minute {
				continue // its owner may be about to lock it
			}
		}
		if s.tryLock() {
			s.remove()
		}
	}
}
