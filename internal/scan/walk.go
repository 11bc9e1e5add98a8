package scan

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

const (
	// MaxDirectories bounds how many directories one scan visits.
	MaxDirectories = 500_000
	// maxEntriesByLink bounds how often links may lead a walk into one directory,
	// which keeps a lattice of links from multiplying the work.
	maxEntriesByLink = 32
)

// candidate is a SKILL.md that a walk found.
type candidate struct {
	path    string // from the root, through any links
	realDir string
	rank    int
}

// visitedDir is a directory on the way down.
type visitedDir struct {
	path, realPath string
	depth          int
	// searched is true where a SKILL.md counts, and inSkill below one that did.
	searched, inSkill bool
	// excluded tells why the walk only passes through here, or is "".
	excluded string
}

// walk visits a tree in a fixed order, following links.
type walk struct {
	*skillfs.Reader
	exclusions
	ctx   context.Context
	order *Order
	// under is the directory that the walk keeps to.
	under string

	visits        int
	trail         []string // the real directories from the root to here
	entriesByLink map[string]int
	declared      map[string]bool // by plugin manifests

	found    []candidate
	problems []problem.Problem
	watch    watchList
}

func newWalk(ctx context.Context, reader *skillfs.Reader, cfg Config) *walk {
	w := &walk{
		Reader: reader, exclusions: newExclusions(reader, cfg), ctx: ctx, order: newOrder(reader.Tree),
		under: ".", entriesByLink: map[string]int{}, declared: map[string]bool{},
	}
	if snapshot, ok := cfg.FS.(Snapshot); ok {
		w.order.recorded = snapshot.Ranks
	}
	return w
}

func (w *walk) run() {
	w.visit(visitedDir{path: ".", realPath: w.Root, searched: w.layout == Collection || w.layout == Everywhere})
	slices.SortFunc(w.found, func(a, b candidate) int { return cmp.Or(a.rank-b.rank, strings.Compare(a.path, b.path)) })
}

func (w *walk) warn(code problem.Code, name, format string, args ...any) {
	w.problems = append(w.problems, skillfs.Warning(code, name, format, args...))
}

func (w *walk) visit(dir visitedDir) {
	dir.searched = dir.searched || w.declared[dir.path]
	if !w.withinLimits(dir) {
		return
	}
	listed := w.admit(&dir)
	if listed == nil {
		return
	}
	if w.layout == CodeRepo && dir.excluded == "" && w.mayBePlugin(dir, listed) {
		w.declarePlugins(dir, listed)
		dir.searched = dir.searched || w.declared[dir.path]
	}
	if listed.Err != nil && (dir.searched || dir.depth == 0) {
		w.warn(problem.SourceFailed, dir.path, "the directory cannot be read: %v", skillfs.Cause(listed.Err))
	}
	foundBefore := len(w.found)
	mainCounts := dir.searched || dir.depth == 0 && w.layout == CodeRepo
	if listed.Main.Name != "" && mainCounts && w.admitMain(dir, listed.Main.Name) {
		main := skillfs.Join(dir.path, listed.Main.Name)
		w.found = append(w.found, candidate{path: main, realDir: dir.realPath, rank: w.order.Rank(main)})
		dir.inSkill = dir.depth > 0
	}
	w.visitEntries(dir, listed)
	w.watch.consider(dir, len(w.found) > foundBefore)
}

func (w *walk) visitEntries(dir visitedDir, listed *skillfs.Dir) {
	w.trail = append(w.trail, dir.realPath)
	for _, entry := range listed.Entries {
		isLink := entry.Type == fs.ModeSymlink && entry != listed.Main
		if !entry.Type.IsDir() && !isLink {
			continue
		}
		switch below, wanted := w.step(dir, entry.Name); {
		case wanted && isLink:
			w.followLink(dir, below)
		case wanted:
			w.visit(below)
		}
	}
	w.trail = w.trail[:len(w.trail)-1]
}

func (w *walk) withinLimits(dir visitedDir) bool {
	w.visits++
	switch {
	case w.visits == MaxDirectories+1:
		w.warn(problem.TooLarge, dir.path,
			"the scan stops here, after %d directories; name a smaller directory", MaxDirectories)
	case dir.depth > skillfs.MaxDepth && dir.searched:
		w.warn(problem.TooLarge, dir.path, "directories nested deeper than %d are not scanned", skillfs.MaxDepth)
	}
	return w.visits <= MaxDirectories && dir.depth <= skillfs.MaxDepth && w.ctx.Err() == nil
}

// step returns an entry of dir, and whether the layout has any use for it.
func (w *walk) step(dir visitedDir, name string) (below visitedDir, wanted bool) {
	below = dir
	below.path, below.realPath = skillfs.Join(dir.path, name), skillfs.Join(dir.realPath, name)
	below.depth++
	isAside := !skillfs.Within(below.path, w.under) && !skillfs.Within(w.under, below.path)
	if isAside || skillfs.IsDebris(name) || w.toward != "" && !skillfs.Within(w.toward, below.path) {
		return below, false
	}
	if !below.searched && name == skillsDir {
		below.searched = isProvider(dir.path) || dir.depth == 0 && (w.layout == CodeRepo || w.layout == OneProvider)
	}
	mayBeProvider := below.depth <= 2 && w.layout != OneProvider
	return below, below.searched || w.layout == CodeRepo || mayBeProvider && isProvider(below.path)
}

func (w *walk) followLink(dir, link visitedDir) {
	mayLeadToSkills := link.searched || w.declared[link.path] || isProvider(link.path)
	if !mayLeadToSkills || !w.admitLink(link) || w.isPublishedLink(link) {
		return
	}
	name := path.Base(link.path)
	realPath, mode, err := w.TraceToSkills(dir.realPath, name, w.watchLinked)
	if err != nil {
		if w.standsForSkills(dir, name) {
			w.problems = append(w.problems, skillfs.LinkProblem(link.path, err))
		}
		return
	}
	leavesSkill := dir.inSkill && !skillfs.Within(realPath, w.Root) && !skillfs.Within(realPath, dir.realPath)
	loops := slices.ContainsFunc(w.trail, func(above string) bool { return skillfs.Within(above, realPath) })
	if !mode.IsDir() || loops || leavesSkill || w.isInSkipped(realPath) {
		return
	}
	w.entriesByLink[realPath]++
	if w.entriesByLink[realPath] <= maxEntriesByLink {
		link.realPath = realPath
		w.visit(link)
	}
}

// PublishedLinkPrefix starts the target of a link by which skilldriver hands a local skill to a harness.
// It leads nowhere, and no person or tool would write it. It is short because ext4 needs
// a disk block for a target of 60 bytes or more, which doubles the time to make and remove the link.
const PublishedLinkPrefix = ".//./"

func (w *walk) isPublishedLink(link visitedDir) bool {
	target, _ := os.Readlink(w.ToOS(link.realPath)) // only a link on disk can be one
	return strings.HasPrefix(target, PublishedLinkPrefix)
}

// standsForSkills reports whether a link is where a skill or a directory of skills
// belongs. A skill's own links are not: they are reported when it is loaded.
func (w *walk) standsForSkills(dir visitedDir, link string) bool {
	atTopOfCollection := dir.depth == 0 && dir.searched && w.Dir(dir.realPath).Main.Name == ""
	holdsSkills := link == skillsDir || slices.Contains(providers, link)
	return !dir.inSkill && (atTopOfCollection || holdsSkills || path.Base(dir.path) == skillsDir)
}

// watchLinked watches a directory that a link leads through, if links may go there.
func (w *walk) watchLinked(dir string) {
	if w.FollowOutside || skillfs.Within(dir, w.Root) {
		w.watch.need(dir)
	}
}

func (w *walk) isInSkipped(realPath string) bool {
	for dir := range w.Skip {
		if skillfs.Within(realPath, dir) && !skillfs.Within(w.Root, dir) {
			return true
		}
	}
	return false
}

// takePaths stands in for a walk when the paths are known. It takes them wherever they are.
func (w *walk) takePaths(mains []string) {
	for _, main := range mains {
		dir, _, err := w.TraceToSkills(w.Root, path.Dir(main), w.watchLinked)
		if err == nil {
			w.watch.need(dir)
		}
		if err == nil && w.Dir(dir).Main.Name == "" {
			err = errors.New("there is no such file")
		}
		if err != nil {
			w.warn(problem.InvalidSkill, main, "the skill cannot be read: %v", skillfs.Cause(err))
			continue
		}
		w.found = append(w.found, candidate{path: main, realDir: dir, rank: w.order.Rank(main)})
	}
}
