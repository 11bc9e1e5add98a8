package scan

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// maxSpareWatches bounds the directories that are watched only because a skill might appear in them.
const maxSpareWatches = 1024

// WatchDirs returns the OS paths, sorted, of the directories in which a change
// could add, alter or remove a skill of the last scan.
func (s *Scanner) WatchDirs() []string {
	if s.reader == nil || !s.reader.OnDisk() {
		return nil
	}
	tree := s.reader.Tree
	dirs := slices.Concat(s.watch.needed, s.likeliestSpares())
	gitDir := skillfs.Join(tree.Root, ".git")
	if info, err := fs.Lstat(tree.FS, gitDir); err == nil && info.IsDir() && s.cfg.Layout != ProvidersOnly {
		dirs = append(dirs, gitDir)
	}
	if link, err := filepath.Abs(s.cfg.Dir); err == nil {
		if _, err := os.Readlink(link); err == nil {
			dirs = append(dirs, tree.FromOS(skillfs.FuturePath(filepath.Dir(link))))
		}
	}
	if dir := s.cfg.realWorkDir(tree); dir != "" {
		dirs = append(dirs, dir)
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	for i, dir := range dirs {
		dirs[i] = tree.ToOS(dir)
	}
	return dirs
}

// realWorkDir returns "" if there is no working directory.
func (cfg Config) realWorkDir(tree *skillfs.Tree) string {
	if cfg.WorkDir == "" || !tree.OnDisk() {
		return ""
	}
	dir, err := skillfs.RealPath(cfg.WorkDir)
	if err != nil {
		return ""
	}
	return tree.FromOS(dir)
}

// likeliestSpares prefers new directories, then those outside skills, then the shallowest.
func (s *Scanner) likeliestSpares() []string {
	rank := func(dir visitedDir) int {
		switch {
		case s.firstDirs != nil && !s.firstDirs[dir.realPath]:
			return 0
		case dir.inSkill:
			return 2
		}
		return 1
	}
	spares := s.watch.spare
	slices.SortStableFunc(spares, func(a, b visitedDir) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.depth, b.depth))
	})
	var dirs []string
	for _, dir := range spares[:min(len(spares), maxSpareWatches)] {
		dirs = append(dirs, dir.realPath)
	}
	return dirs
}

// watchList gathers the real directories in which a change can matter.
type watchList struct {
	needed []string
	spare  []visitedDir
}

func (l *watchList) need(dir string) { l.needed = append(l.needed, dir) }

// consider notes a directory. leadsToSkill tells whether a skill was found in or below it.
func (l *watchList) consider(dir visitedDir, leadsToSkill bool) {
	name := path.Base(dir.path)
	switch {
	case leadsToSkill || dir.depth == 0 || dir.searched && name == skillsDir:
		l.need(dir.realPath)
	case dir.searched:
		l.spare = append(l.spare, dir)
	case isProvider(dir.path) && (dir.depth <= 2 || slices.Contains(providers, name)):
		l.need(dir.realPath)
	}
}
