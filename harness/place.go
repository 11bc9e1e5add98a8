package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/skilldriver/skilldriver/internal/filelock"
)

// Files in the state directory of a harness's shelf.
const (
	lockFile   = stateDir + "/lock" // held while the shelf changes
	madeFile   = stateDir + "/made" // how many directories, from the shelf up, we made
	ignoreFile = stateDir + "/" + ignoreName
)

// locate returns the real path of a skill directory, which need not exist. A
// repo's links must not take us out of that repo, as anyone may have written it.
func locate(workDir, skillDir string) (string, error) {
	base, err := filepath.EvalSymlinks(workDir)
	if err != nil {
		return "", err
	}
	named := filepath.Join(base, skillDir)
	dir, err := resolve(named)
	if err != nil {
		return "", fmt.Errorf("%s cannot hold skills: %w", named, err)
	}
	if top := workTree(base); top != "" {
		if rel, ok := below(top, dir); !ok || slices.Contains(strings.Split(strings.ToLower(rel), "/"), ".git") {
			return "", fmt.Errorf("a link takes %s out of the repo's files, to %s, where skilldriver does not write; make it a directory", named, dir)
		}
	}
	return dir, nil
}

// resolve follows the links in a path whose end may be missing, dangling ones too.
func resolve(name string) (string, error) {
	var missing string
	for range 255 {
		found, err := filepath.EvalSymlinks(name)
		if !errors.Is(err, fs.ErrNotExist) {
			return filepath.Join(found, missing), err
		}
		target, err := os.Readlink(name)
		switch parent, _ := filepath.EvalSymlinks(filepath.Dir(name)); {
		case err != nil:
			name, missing = filepath.Dir(name), filepath.Join(filepath.Base(name), missing)
		case filepath.IsAbs(target):
			name = target
		default:
			name = filepath.Join(parent, target)
		}
	}
	return "", errors.New("too many links")
}

// A lockedShelf is a harness's shelf that no other run changes.
type lockedShelf struct {
	shelf
	lock *filelock.Lock
	made int // as madeFile, which a full disk may have no room for
}

// lockShelf makes the real directory dir if it is missing, and locks it.
func lockShelf(ctx context.Context, dir string) (s lockedShelf, err error) {
	made := 0
	// The last run to leave removes the directories, between any two steps of ours.
	for range 100 {
		missing := 0
		for d := dir; !exists(d) && d != filepath.Dir(d); d = filepath.Dir(d) {
			missing++
		}
		made = max(made, missing)
		if s, err = tryLockShelf(ctx, dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return s, err
	}
	s.made = made
	err = s.ensure(ignoreFile, ignoreAll)
	if err == nil && made > 0 {
		err = s.ensure(madeFile, strconv.Itoa(made))
	}
	if err != nil {
		return s, errors.Join(err, s.unlock())
	}
	return s, nil
}

func tryLockShelf(ctx context.Context, dir string) (s lockedShelf, err error) {
	state, lock := filepath.Join(dir, stateDir), filepath.Join(dir, lockFile)
	for _, name := range []string{state, lock} {
		if _, err := os.Readlink(name); err == nil {
			return s, fmt.Errorf("%s is a link, but skilldriver needs that name; remove it", name)
		}
	}
	if err := os.MkdirAll(state, 0o755); err != nil {
		return s, err
	}
	if s.lock, err = filelock.Wait(ctx, lock, filelock.Mode{Exclusive: true, Create: true}); err != nil {
		return s, err
	}
	s.published = true
	if s.root, err = os.OpenRoot(dir); err != nil {
		return s, errors.Join(err, s.lock.Release())
	}
	return s, nil
}

func (s lockedShelf) ensure(name, text string) error {
	if s.has(name) {
		return nil
	}
	return s.writeWhole(name, []byte(text))
}

// unlock also removes our own directories, if nothing is left in them.
func (s lockedShelf) unlock() error {
	own := []string{madeFile, ignoreFile}
	if slices.ContainsFunc(s.entries(stateDir), func(e fs.DirEntry) bool {
		name := stateDir + "/" + e.Name()
		return name != lockFile && !slices.Contains(own, name)
	}) {
		return errors.Join(s.root.Close(), s.lock.Release())
	}
	text, _ := s.root.ReadFile(madeFile)
	made, _ := strconv.Atoi(string(text)) // none if there is no file
	made = max(made, s.made)
	for _, name := range own {
		_ = s.root.Remove(name)
	}
	err := errors.Join(s.root.Close(), s.lock.Remove())
	for dir := filepath.Join(s.root.Name(), stateDir); made >= 0 && os.Remove(dir) == nil; made-- {
		dir = filepath.Dir(dir)
	}
	return err
}
