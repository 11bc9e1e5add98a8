package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/skills"
)

// clear withdraws the copies that are broken or that keep does not want, and
// what a crash left. It returns the digests of the others by name.
func (d targetDir) clear(ctx context.Context, found []manifest, keep func(manifest) bool) (map[string]string, error) {
	kept := map[string]string{}
	var stale []manifest
	for _, m := range found {
		if keep(m) && d.has(path.Join(m.Name, skills.MainFile)) {
			kept[m.Name] = m.Digest
		} else {
			stale = append(stale, m)
		}
	}
	tracked := sync.OnceValue(func() map[string]bool { return d.tracked(ctx) })
	errs := make([]error, len(stale))
	for _, name := range d.links() {
		if _, ok := kept[name]; !ok && !tracked()[name] {
			errs = append(errs, d.root.Remove(name))
		}
	}
	parallel.Each(len(stale), func(i int) {
		if err := d.withdraw(stale[i], tracked()); err != nil {
			errs[i] = fmt.Errorf("withdraw %s from %s: %w", stale[i].Name, d.root.Name(), err)
		}
	})
	for _, entry := range d.entries(stateDir) {
		if name := path.Join(stateDir, entry.Name()); strings.HasPrefix(name, scratchPrefix) {
			errs = append(errs, d.root.RemoveAll(name))
		}
	}
	return kept, errors.Join(errs...)
}

func (d targetDir) links() (names []string) {
	for _, entry := range d.entries(".") {
		if entry.Type() == fs.ModeSymlink && d.isOurLink(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// withdraw removes the files that we wrote, edited or not, except those that
// git tracks by now, as after a checkout of a branch with a skill of that name.
func (d targetDir) withdraw(m manifest, tracked map[string]bool) error {
	root, err := d.root.OpenRoot(m.dir)
	if err != nil {
		return err
	}
	untracked := func(names ...string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return tracked[path.Join(m.dir, name)] })
	}
	err = removeFiles(root, untracked(m.Files...))
	bookkeeping := []string{d.manifestName()}
	if d.published && d.ownsIgnore(m.dir) {
		bookkeeping = []string{ignoreName, d.manifestName()}
	}
	var others []string
	for _, entry := range d.entries(m.dir) {
		if !slices.Contains(bookkeeping, entry.Name()) {
			others = append(others, entry.Name())
		}
	}
	if err := errors.Join(err, root.Close()); err != nil {
		return err // the manifest stays, so that the next run tries again
	}
	switch {
	case tracked[m.dir]:
	case len(others) == 0:
		scratch := scratchName()
		return errors.Join(d.root.Rename(m.dir, scratch), d.root.RemoveAll(scratch))
	case len(bookkeeping) > 1:
		// What a skill's scripts left, such as __pycache__, stays out of git status.
		err, bookkeeping = d.writeIgnore(m.dir, others), bookkeeping[1:]
	}
	for _, name := range untracked(bookkeeping...) {
		err = errors.Join(err, d.root.Remove(path.Join(m.dir, name)))
	}
	return err
}

// removeFiles removes the named files, and the directories that this empties.
func removeFiles(root *os.Root, names []string) (err error) {
	if slices.Contains(names, skills.MainFile) {
		_ = root.Remove(skills.MainFile) // first, so that no agent loads half a skill
	}
	for _, name := range names {
		// What is missing, a directory by now or behind a link is not our file.
		if info, _ := root.Lstat(name); info != nil && info.Mode().IsRegular() {
			err = errors.Join(err, root.Remove(name))
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if info, _ := root.Lstat(dir); info != nil && (!info.IsDir() || root.Remove(dir) != nil) {
				break
			}
		}
	}
	return err
}
