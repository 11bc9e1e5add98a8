package environment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/skilldriver/skilldriver/skills"
)

const stagePrefix = skills.PrivatePrefix + "clone-"

// errTaken means that something took the checkout's place during the clone.
var errTaken = errors.New("the directory is taken")

// A stage is the private directory, inside the working directory, in which a
// clone is built. Its owner holds a lock, so that others can tell it from what a
// killed process left.
type stage struct {
	dir  string
	lock *flock.Flock
}

func stageAt(dir string) *stage { return &stage{dir, flock.New(filepath.Join(dir, "lock"))} }

func newStage(workDir string) (*stage, error) {
	dir, err := os.MkdirTemp(workDir, stagePrefix)
	if err != nil {
		return nil, err
	}
	s := stageAt(dir)
	_ = s.lock.Lock() // where locks do not work, no sweep gets one either
	// This hides the stage from a repository around it, and says that it is locked.
	if err := os.WriteFile(s.marker(), []byte("*\n"), 0o644); err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

func (s *stage) marker() string   { return filepath.Join(s.dir, ".gitignore") }
func (s *stage) checkout() string { return filepath.Join(s.dir, "checkout") }
func (s *stage) seed() string     { return filepath.Join(s.dir, "seed.git") }

func (s *stage) publish(dest string) error {
	if vacant(dest) {
		_ = os.Remove(dest) // if an empty directory stays, the rename says so
	}
	err := os.Rename(s.checkout(), dest)
	switch {
	case err == nil:
		return nil
	case !vacant(dest):
		return errTaken
	}
	return fmt.Errorf("the clone cannot be moved to %s, which must not be a mount point: %w", dest, err)
}

// remove leaves what it cannot delete to the next sweep.
func (s *stage) remove() {
	_ = os.RemoveAll(s.checkout())
	_ = os.RemoveAll(s.seed())
	_ = s.lock.Unlock() // Windows deletes no open file
	_ = os.RemoveAll(s.dir)
}

// sweepStages removes the stages of processes that were killed.
func sweepStages(workDir string) {
	entries, _ := os.ReadDir(workDir) // Clone reports a directory that cannot be used
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), stagePrefix) {
			continue
		}
		s := stageAt(filepath.Join(workDir, entry.Name()))
		if _, err := os.Lstat(s.marker()); err != nil {
			if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < time.Minute {
				continue // its owner may be about to lock it
			}
		}
		if abandoned, _ := s.lock.TryLock(); abandoned {
			s.remove()
		}
	}
}
