package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A backend sets the operating system's watches.
type backend interface {
	Add(dir string) error
	Remove(dir string) error
	WatchList() []string
}

// unavailable is the backend of a process that could get none.
type unavailable struct{ err error }

func (u unavailable) Add(string) error    { return u.err }
func (u unavailable) Remove(string) error { return nil }
func (u unavailable) WatchList() []string { return nil }

// watches knows which directories are watched.
type watches struct {
	backend backend
	active  map[string]bool
}

// add watches the dirs that are not watched yet, and returns those. It stops when the system
// has no more to give.
func (w *watches) add(dirs []string) (added []string, err error) {
	for _, dir := range dirs {
		if w.active[dir] {
			continue
		}
		switch err := w.backend.Add(dir); {
		case err == nil:
			added = append(added, dir)
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOTDIR):
			// It cannot be scanned either, and the watch on its parent tells when that changes.
		default:
			return w.confirm(added), explain(err)
		}
	}
	return w.confirm(added), nil
}

// confirm records and returns the added directories that really got a watch. One that has just
// been moved gets none while it is still watched under its old name; the next add tries again.
func (w *watches) confirm(added []string) []string {
	if len(added) == 0 {
		return nil
	}
	clear(w.active)
	for _, dir := range w.backend.WatchList() {
		w.active[dir] = true
	}
	return slices.DeleteFunc(added, func(dir string) bool { return !w.active[dir] })
}

func explain(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return errors.New("the system has no watches left; raise fs.inotify.max_user_watches")
	case errors.Is(err, syscall.EMFILE):
		return fmt.Errorf("%w; raise the limit on open files, or on Linux fs.inotify.max_user_instances", syscall.EMFILE)
	}
	return err
}

// drop ends the watches that unwanted picks, and returns their directories.
func (w *watches) drop(unwanted func(dir string) bool) (dropped []string) {
	for dir := range w.active {
		if unwanted(dir) {
			_ = w.backend.Remove(dir) // It fails if the watch ended with its directory.
			delete(w.active, dir)
			dropped = append(dropped, dir)
		}
	}
	return dropped
}

// dropMoved ends the watches at or below a path that was created, removed or renamed.
// A watch follows its directory, and would go on reporting under the old name.
func (w *watches) dropMoved(b batch) (dropped []string) {
	return w.drop(func(dir string) bool {
		// The paths are clean, and filepath.Dir would clean each again.
		for !b.lost && !b.paths[dir] && dir != "" {
			dir = dir[:max(0, strings.LastIndexByte(dir, filepath.Separator))]
		}
		return b.lost || b.paths[dir]
	})
}
