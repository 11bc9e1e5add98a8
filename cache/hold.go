package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/filelock"
)

// Hold is for an entry whose files several versions of something share. It names
// one version, and keeps that version's files until Close. Pruning can then drop
// the versions that nobody holds, one by one, even while the entry is open.
//
// files is called only if the version is new to the entry. It lists names at the top of
// the entry, which need not exist yet, in the order in which they are to be removed.
func (e *Entry) Hold(ctx context.Context, version string, files func() []string) (err error) {
	if e.outside != nil {
		return nil
	}
	list := filepath.Join(e.slot.path(versionsName), fileName(version))
	// A pruner can drop the version between its writing and its locking.
	for range 100 {
		var held *filelock.Lock
		if held, err = shareLock(ctx, list, false); err == nil {
			e.held = append(e.held, held)
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err = e.write(ctx, func() error { return e.slot.addVersion(list, files) }); err != nil {
			break
		}
	}
	return err
}

// addVersion needs the write lock, so that no pruner is removing the files meanwhile.
func (s slot) addVersion(list string, files func() []string) error {
	if _, err := os.Lstat(list); err == nil {
		return nil // another process was faster, and may hold it
	}
	if err := os.MkdirAll(filepath.Dir(list), 0o755); err != nil {
		return err
	}
	return writeByRename(list, s.scratch(), []byte(strings.Join(files(), "\n")))
}

// versions returns the path of each version's list.
func (s slot) versions() (lists []string) {
	entries, _ := os.ReadDir(s.path(versionsName)) // most slots have none
	for _, entry := range entries {
		lists = append(lists, filepath.Join(s.path(versionsName), entry.Name()))
	}
	return lists
}

func readVersion(list string) []string {
	text, _ := os.ReadFile(list) // an unreadable one keeps and frees nothing
	isNoFile := func(name string) bool { return !filepath.IsLocal(name) || filepath.Base(name) != name }
	return slices.DeleteFunc(strings.Split(string(text), "\n"), isNoFile)
}

// fileUsers counts, for each file of a slot, the versions that list it.
type fileUsers struct {
	counted map[string]bool // by the path of the list
	count   map[string]int
}

// update reads the lists that are new, or all if another pruner has dropped one.
func (u *fileUsers) update(lists []string) {
	known := 0
	for _, list := range lists {
		if u.counted[list] {
			known++
		}
	}
	if u.counted == nil || known < len(u.counted) {
		u.counted, u.count = map[string]bool{}, map[string]int{}
	}
	for _, list := range lists {
		if u.counted[list] {
			continue
		}
		u.counted[list] = true
		for _, name := range readVersion(list) {
			u.count[name]++
		}
	}
}

// dropVersion removes a version and the files that no other has. It does
// nothing if the version is held, or if someone is changing the entry.
func (s slot) dropVersion(list string, users *fileUsers) (freed int64, err error) {
	use, err := filelock.Try(s.path(useName), filelock.Mode{})
	if use == nil {
		return 0, err
	}
	defer func() { _ = use.Release() }()
	write, err := filelock.Try(s.path(writeName), filelock.Mode{Exclusive: true, Create: true})
	if write == nil {
		return 0, err
	}
	defer func() { _ = write.Release() }()
	version, err := filelock.Try(list, filelock.Mode{Exclusive: true})
	if version == nil {
		return 0, err
	}
	users.update(s.versions())
	delete(users.counted, list)
	for _, name := range readVersion(list) {
		if users.count[name]--; users.count[name] == 0 {
			freed += removeFile(filepath.Join(s.path(dataName), name))
		}
	}
	return freed + treeSize(list), version.Remove()
}

func removeFile(name string) (freed int64) {
	if info, err := os.Lstat(name); err == nil && os.Remove(name) == nil {
		return info.Size()
	}
	return 0
}
