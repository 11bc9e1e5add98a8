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

	"github.com/skilldriver/skilldriver/internal/filelock"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Files in the state directory of a harness's skill directory.
const (
	lockFile   = stateDir + "/lock" // held while the directory changes
	madeFile   = stateDir + "/made" // how many directories, from this one up, we made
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
	if top := skillfs.WorkTree(base); top != "" && !isRepoFile(top, dir) {
		return "", fmt.Errorf("a link takes %s out of the repo's files, to %s, where skilldriver does not write; "+
			"make it a directory", named, dir)
	}
	return dir, nil
}

// isRepoFile reports whether name lies in the work tree at top, and not in .git.
func isRepoFile(top, name string) bool {
	rel, err := filepath.Rel(top, name)
	return err == nil && filepath.IsLocal(rel) && !skillfs.InGitDir(filepath.ToSlash(rel))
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
		switch {
		case err != nil:
			name, missing = filepath.Dir(name), filepath.Join(filepath.Base(name), missing)
		case filepath.IsAbs(target):
			name = target
		default:
			parent, _ := filepath.EvalSymlinks(filepath.Dir(name))
			name = filepath.Join(parent, target)
		}
	}
	return "", errors.New("too many links")
}

// A lockedDir is a harness's skill directory that no other run changes.
type lockedDir struct {
	targetDir
	lock *filelock.Lock
	made int // the number in madeFile, which a full disk may have no room for
}

// lockDir makes the real directory dir if it is missing, and locks it.
func lockDir(ctx context.Context, dir string) (lockedDir, error) {
	d, made, err := awaitDir(ctx, dir)
	if err != nil {
		return d, err
	}
	d.made = made
	err = d.ensure(ignoreFile, ignoreAll)
	if err == nil && made > 0 {
		err = d.ensure(madeFile, strconv.Itoa(made))
	}
	if err != nil {
		return d, errors.Join(err, d.unlock())
	}
	return d, nil
}

// awaitDir takes the lock, and tells how many directories it had to make for that.
func awaitDir(ctx context.Context, dir string) (d lockedDir, made int, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return d, 0, err
	}
	// The last run to leave removes the directories, between any two steps of ours.
	for range 100 {
		missing := 0
		for up := dir; !skillfs.Exists(up) && up != filepath.Dir(up); up = filepath.Dir(up) {
			missing++
		}
		made = max(made, missing)
		d, err = tryLockDir(ctx, dir)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return d, made, err
}

func tryLockDir(ctx context.Context, dir string) (d lockedDir, err error) {
	state, lock := filepath.Join(dir, stateDir), filepath.Join(dir, lockFile)
	for _, name := range []string{state, lock} {
		if _, err := os.Readlink(name); err == nil {
			return d, fmt.Errorf("%s is a link, but skilldriver needs that name; remove it", name)
		}
	}
	if err := os.MkdirAll(state, 0o755); err != nil {
		return d, err
	}
	if d.lock, err = filelock.Wait(ctx, lock, filelock.Mode{Exclusive: true, Create: true}); err != nil {
		return d, err
	}
	d.published = true
	if d.root, err = os.OpenRoot(dir); err != nil {
		return d, errors.Join(err, d.lock.Release())
	}
	return d, nil
}

func (d lockedDir) ensure(name, text string) error {
	if d.has(name) {
		return nil
	}
	return d.writeWhole(name, []byte(text))
}

// unlock also removes our own directories, if nothing is left in them.
func (d lockedDir) unlock() error {
	own := []string{madeFile, ignoreFile}
	stillInUse := slices.ContainsFunc(d.entries(stateDir), func(e fs.DirEntry) bool {
		name := stateDir + "/" + e.Name()
		return name != lockFile && !slices.Contains(own, name)
	})
	if stillInUse {
		return errors.Join(d.root.Close(), d.lock.Release())
	}
	text, _ := d.root.ReadFile(madeFile)
	made, _ := strconv.Atoi(string(text)) // none if there is no file
	made = max(made, d.made)
	for _, name := range own {
		_ = d.root.Remove(name)
	}
	err := errors.Join(d.root.Close(), d.lock.Remove())
	for dir := filepath.Join(d.root.Name(), stateDir); made >= 0 && os.Remove(dir) == nil; made-- {
		dir = filepath.Dir(dir)
	}
	return err
}
