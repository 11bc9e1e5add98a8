package scan

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Why a directory is not scanned. Each completes "it is in DIR, which ...".
const (
	holdsTestData     = "holds test data"
	holdsDependencies = "holds installed dependencies"
	holdsBuiltIns     = "holds an agent's own built-in skills"
	wasPublished      = "skilldriver wrote for a harness"
	isSkipped         = "is the cache or another source's checkout"
	isOtherRepo       = "is a submodule or another git repo"
	isLinkedWorkTree  = "is another work tree of a git repo"
	isIgnored         = "git ignores"
)

// WhyNot tells why a scan does not find the SKILL.md at this path from the root,
// in words that start with "it". It returns "" if the scan does find it.
// Unlike the other methods, it may be called at any time.
func (s *Scanner) WhyNot(ctx context.Context, main string) string {
	cfg := s.cfg
	tree, err := cfg.openTree()
	if err != nil {
		return fmt.Sprintf("it is in a directory that cannot be scanned: %v", skillfs.Cause(err))
	}
	w := newWalk(ctx, skillfs.NewReader(tree), cfg)
	w.toward = path.Dir(main)
	w.run()
	switch {
	case slices.ContainsFunc(w.found, func(c candidate) bool { return path.Dir(c.path) == w.toward }):
		return ""
	case w.lastReason != "":
		return w.lastReason
	case cfg.Layout == CodeRepo:
		return "it is outside the provider directories, the top-level skills/ and what plugin manifests name"
	case cfg.Layout == ProvidersOnly:
		return "it is outside the provider directories"
	}
	return "it is behind a link that is not followed, or nested too deeply"
}

// exclusions is the part of a walk that decides what is not scanned.
type exclusions struct {
	layout Layout
	// isCodeRepo is true if, outside the root's own places, only the checkout's own files count.
	isCodeRepo     bool
	rootIsCheckout bool
	// workDir is the path from the root of the working directory, or "".
	workDir string
	// toward, if set, is the one directory that the walk makes for.
	toward     string
	lastReason string
}

func newExclusions(r *skillfs.Reader, cfg Config) exclusions {
	e := exclusions{layout: cfg.Layout, rootIsCheckout: cfg.Layout != Everywhere && r.IsCheckout(r.Root)}
	e.isCodeRepo = cfg.Layout == CodeRepo || cfg.Checkout && e.rootIsCheckout
	if dir := cfg.realWorkDir(r.Tree); dir != "" && skillfs.Within(dir, r.Root) {
		e.workDir = skillfs.Relative(dir, r.Root)
	}
	return e
}

// admit returns the entries of a directory, or nil if the walk is not to enter it.
// It enters an excluded one only on the way to one of the repo's own places.
func (w *walk) admit(dir *visitedDir) *skillfs.Dir {
	if dir.depth == 0 {
		return w.Dir(dir.realPath)
	}
	if dir.excluded != "" && w.isOwnPlace(dir.path) {
		dir.excluded = ""
	}
	var listed *skillfs.Dir
	reason := w.placeExclusion(*dir)
	if reason == "" {
		listed = w.Dir(dir.realPath)
		reason = cmp.Or(w.contentExclusion(dir.realPath, listed), w.gitExclusion(*dir, listed))
	}
	if reason != "" && dir.excluded == "" {
		dir.excluded = fmt.Sprintf("it is in %s, which %s", dir.path, reason)
	}
	if dir.excluded == "" {
		return listed
	}
	w.lastReason = dir.excluded
	if reason == isSkipped || reason == isLinkedWorkTree || !w.leadsToOwnPlace(dir.path) {
		return nil
	}
	return w.Dir(dir.realPath)
}

// placeExclusion judges a directory by where it is.
func (w *walk) placeExclusion(dir visitedDir) string {
	if w.Skip[dir.realPath] {
		return isSkipped
	}
	reason := w.nameExclusion(dir.path)
	// A skill about fixtures may well be called that.
	if reason == holdsTestData && path.Base(path.Dir(dir.path)) == skillsDir && w.Dir(dir.realPath).Main.Name != "" {
		return ""
	}
	return reason
}

func (w *walk) nameExclusion(dir string) string {
	switch name := path.Base(dir); {
	case w.layout == Everywhere:
		return ""
	case name == "fixtures" || name == "__fixtures__" || name == "testdata":
		return holdsTestData
	case skillfs.NamesDependencies(dir):
		return holdsDependencies
	case name == ".system" && path.Base(path.Dir(dir)) == skillsDir && isProvider(path.Dir(path.Dir(dir))):
		return holdsBuiltIns
	case w.layout == OneProvider && dir == skillsDir+"/.system":
		return holdsBuiltIns
	}
	return ""
}

// contentExclusion judges a directory by what it holds.
func (w *walk) contentExclusion(realPath string, listed *skillfs.Dir) string {
	switch {
	case listed.Has(skillfs.PublishedMarker):
		return wasPublished
	case w.layout != Everywhere && listed.Main.Name == "" && w.HoldsDependencies(realPath):
		return holdsDependencies
	}
	return ""
}

// gitExclusion judges a directory by whether it is a part of this checkout. It
// asks about ignore rules only where skills may be, since most of a repo has none.
func (w *walk) gitExclusion(dir visitedDir, listed *skillfs.Dir) string {
	if !w.isCodeRepo && !w.rootIsCheckout {
		return ""
	}
	switch {
	case !w.IsCheckout(dir.realPath) || w.isOwnPlace(dir.path):
	case w.IsLinkedWorkTree(dir.realPath):
		return isLinkedWorkTree
	case w.isCodeRepo:
		return isOtherRepo
	}
	mayHoldSkills := dir.searched || w.mayBePlugin(dir, listed)
	if mayHoldSkills && w.ignoresNested(dir.path, dir.realPath, true) {
		return isIgnored
	}
	return ""
}

func (w *walk) ignoresNested(dir, realPath string, isDir bool) bool {
	return w.isCodeRepo && !w.isOwnPlace(dir) && w.Ignores(realPath, isDir)
}

func (w *walk) admitMain(dir visitedDir, name string) bool {
	if dir.excluded != "" {
		return false
	}
	if dir.depth > 0 && w.ignoresNested(dir.path, skillfs.Join(dir.realPath, name), false) {
		w.lastReason = "it is a file that git ignores"
		return false
	}
	return true
}

func (w *walk) admitLink(link visitedDir) bool {
	if w.ignoresNested(link.path, link.realPath, false) && !w.leadsToOwnPlace(link.path) {
		w.lastReason = fmt.Sprintf("it is in %s, which %s", link.path, isIgnored)
		return false
	}
	return w.nameExclusion(link.path) != holdsDependencies
}

// isOwnPlace reports whether a directory lies in one of the root's places or in a
// provider directory of the working directory. People put personal skills and clones there.
func (w *walk) isOwnPlace(dir string) bool {
	if w.workDir != "" && skillfs.Within(dir, w.workDir) {
		if tier, ok := providerTier(skillfs.Relative(dir, w.workDir) + "/"); ok && tier < tierNestedProvider {
			return true
		}
	}
	return w.order.isRootPlace(dir)
}

func (w *walk) leadsToOwnPlace(dir string) bool {
	switch {
	case w.workDir != "" && skillfs.Within(w.workDir, dir):
		return true
	case w.nameExclusion(dir) != "":
		return false
	case w.workDir != "" && skillfs.Within(dir, w.workDir) && isTopProvider(skillfs.Relative(dir, w.workDir)):
		return true
	}
	return w.isCodeRepo && (isTopProvider(dir) || w.order.leadsToDeclared(dir))
}
