package skills

import (
	"cmp"
	"path"
	"slices"
)

// maxSpareWatches bounds the directories that are watched only because a
// skill might appear in them.
const maxSpareWatches = 1024

// watchList gathers the real directories in which a change can matter.
type watchList struct {
	needed []string
	spare  []spot
}

func (wl *watchList) need(dir string) { wl.needed = append(wl.needed, dir) }

// consider sorts a visited directory. fruitful tells whether a skill was found
// in or below it.
func (wl *watchList) consider(at spot, fruitful bool) {
	switch {
	case fruitful || at.depth == 0 || at.open && path.Base(at.path) == skillsDir:
		wl.need(at.real)
	case at.open:
		wl.spare = append(wl.spare, at)
	case providerRank(at.path) >= 0 && (at.depth <= 2 || slices.Contains(providers, path.Base(at.path))):
		wl.need(at.real)
	}
}

// dirs returns the needed directories, then the spare ones that are most
// likely to get a skill: those outside skills, and the shallowest.
func (wl *watchList) dirs(unseen func(dir string) bool) []string {
	rank := func(at spot) int {
		switch {
		case unseen(at.real):
			return 0
		case at.inSkill:
			return 2
		}
		return 1
	}
	slices.SortStableFunc(wl.spare, func(a, b spot) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.depth, b.depth)) })
	dirs := slices.Clone(wl.needed)
	for _, at := range wl.spare[:min(len(wl.spare), maxSpareWatches)] {
		dirs = append(dirs, at.real)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
