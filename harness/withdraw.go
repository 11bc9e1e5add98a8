package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// remains is what a clearing has left of ours.
type remains struct {
	digests map[string]string // by name
	links   []string
}

// clear withdraws the copies that are broken or that keep does not want, and what a crash left.
func (d targetDir) clear(ctx context.Context, found []manifest, keep func(manifest) bool) (remains, error) {
	kept := remains{digests: map[string]string{}}
	var stale []manifest
	for _, m := range found {
		switch {
		case keep(m) && d.has(path.Join(m.Name, skills.MainFile)):
			kept.digests[m.Name] = m.Digest
		case d.keeper.dir == "" && d.isEdited(m):
			kept.digests[m.Name] = m.Digest
			d.keeper.note(filepath.Join(d.root.Name(), m.Name),
				"the copy was edited, so it is neither updated nor removed; delete it to have that done")
		default:
			stale = append(stale, m)
		}
	}
	tracked := sync.OnceValue(func() map[string]bool { return d.tracked(ctx) })
	var staleLinks []string
	for name, source := range d.links() {
		if source != "" && keep(manifest{Name: name, Digest: linkDigest + source}) {
			kept.digests[name] = linkDigest + source
		}
		if _, ok := kept.digests[name]; ok || tracked()[name] {
			kept.links = append(kept.links, name)
		} else {
			staleLinks = append(staleLinks, name)
		}
	}
	errs := make([]error, len(stale)+len(staleLinks))
	parallel.Each(len(staleLinks), func(i int) { errs[len(stale)+i] = d.root.Remove(staleLinks[i]) })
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

// links returns our links, each with the local skill that it leads to, or with "" if it leads into a tree.
func (d targetDir) links() map[string]string {
	entries := slices.DeleteFunc(d.entries("."), func(entry fs.DirEntry) bool { return entry.Type() != fs.ModeSymlink })
	targets := make([]string, len(entries))
	parallel.Each(len(entries), func(i int) {
		targets[i], _ = d.root.Readlink(entries[i].Name()) // what is gone is not ours
	})
	links := make(map[string]string, len(entries))
	for i, entry := range entries {
		name, target := entry.Name(), filepath.ToSlash(targets[i])
		if strings.HasPrefix(target, sourceLinkPrefix) {
			links[name] = filepath.Join(d.root.Name(), target)
		} else if skillfs.Within(target, treePrefix+name) {
			links[name] = ""
		}
	}
	return links
}

// withdraw saves the edits to a copy. It then removes the files that we wrote, except
// those that git tracks by now, as after a checkout of a branch with a skill of that name.
func (d targetDir) withdraw(m manifest, tracked map[string]bool) error {
	root, err := d.root.OpenRoot(m.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	bookkeeping := []string{d.manifestName()}
	if d.published && d.ownsIgnore(m.dir) {
		bookkeeping = []string{ignoreName, d.manifestName()}
	}
	if !tracked[m.dir] && m.Sums.Untouched(root, bookkeeping...) {
		return errors.Join(root.Close(), d.discard(m.dir))
	}
	isTracked := func(name string) bool { return tracked[path.Join(m.dir, name)] }
	untracked := func(names ...string) []string { return slices.DeleteFunc(names, isTracked) }
	saved, err := d.saveEdits(root, m, isTracked)
	if err != nil {
		return err
	}
	err = errors.Join(
		removeFiles(root, untracked(slices.Concat(m.Files, saved)...), 0),
		removeFiles(root, untracked(m.Links...), fs.ModeSymlink))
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
		return d.discard(m.dir)
	case len(bookkeeping) > 1:
		// What a skill's scripts left, such as __pycache__, stays out of git status.
		err, bookkeeping = d.writeIgnore(m.dir, others), bookkeeping[1:]
	}
	for _, name := range untracked(bookkeeping...) {
		err = errors.Join(err, d.root.Remove(path.Join(m.dir, name)))
	}
	return err
}

// discard takes a directory out of the agent's sight in one step, and then removes it.
func (d targetDir) discard(dir string) error {
	scratch := scratchName()
	return errors.Join(d.root.Rename(dir, scratch), d.root.RemoveAll(scratch))
}

// removeFiles removes those of the named files that have this type, and the directories that this empties.
func removeFiles(root *os.Root, names []string, kind fs.FileMode) (err error) {
	if slices.Contains(names, skills.MainFile) {
		_ = root.Remove(skills.MainFile) // first, so that no agent loads half a skill
	}
	for _, name := range names {
		// What is missing, a directory by now or behind a link is not our file.
		if info, _ := root.Lstat(name); info != nil && info.Mode().Type() == kind {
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
