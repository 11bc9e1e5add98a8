// Package scan finds the skills in a tree, puts them in order of precedence and
// loads them. It owns the rules for where skills are looked for, and where not.
// Which files are a skill's is for package skillfs to say.
package scan

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Layout says where in a tree skills are looked for. Package skills describes the first three.
type Layout int

// The layouts.
const (
	Collection Layout = iota
	CodeRepo
	ProvidersOnly
	// Everywhere also looks where no other layout does, to explain why a skill is missing.
	Everywhere
	// OneProvider is ProvidersOnly for a root that is itself a provider directory.
	OneProvider
)

// Config describes one place to scan. Most fields are those of skills.ScanConfig.
type Config struct {
	Dir           string
	FS            fs.FS
	Layout        Layout
	Only          []string
	Skip          []string
	FollowOutside bool
	Git           skillfs.Git
	WorkDir       string
	// Repo names a skill at the root that has no name of its own.
	Repo string
	// Checkout is true for an environment repo or the working directory. In any
	// layout, what its git ignores and other work trees are then left out.
	Checkout bool
	// Committed is true if every file came out of git.
	Committed bool
}

// Snapshot is some skills of a commit, written to a directory. As [Config.FS] it
// also tells what only the rest of the commit could.
type Snapshot struct {
	Dir string
	// Owners holds [skillfs.File.Owners], by the file's path from Dir.
	Owners map[string][]skillfs.Owner
	// CameWith is [skillfs.Tree.CameWith].
	CameWith func(main, file string) bool
	// Ranks holds [Order.Rank], by the path of SKILL.md.
	Ranks map[string]int
	// Confirm, if set, gives the owners in place of Owners when a file may be withheld because of them.
	Confirm func(context.Context) (map[string][]skillfs.Owner, error)
}

// Open implements [fs.FS].
func (s Snapshot) Open(name string) (fs.File, error) { return os.DirFS(s.Dir).Open(name) }

// Scanner scans one place again and again, reading only what has changed. It is not safe for concurrent use.
type Scanner struct {
	cfg   Config
	files filesSource

	reader *skillfs.Reader
	loaded map[string]*loadedDir // by real directory
	watch  watchList
	// firstDirs holds the directories that the first scan saw.
	firstDirs map[string]bool
}

// New returns a scanner that has read nothing yet.
func New(cfg Config) *Scanner { return &Scanner{cfg: cfg, files: filesSourceOf(cfg.FS)} }

// Scan returns the skills in order of precedence. It reads again what lies at or
// below the changed OS paths, or everything if changed is nil. A skill that has
// not changed keeps its pointer. The error is ctx's.
func (s *Scanner) Scan(ctx context.Context, changed []string) ([]*Skill, []problem.Problem, error) {
	tree, err := s.cfg.openTree()
	if err != nil {
		s.reader, s.loaded = nil, nil
		return nil, []problem.Problem{{
			Code: problem.SourceFailed, Severity: problem.SeverityError, Path: s.cfg.Dir,
			Message: fmt.Sprintf("the directory %s cannot be scanned: %v", s.cfg.Dir, skillfs.Cause(err)),
		}}, nil
	}
	dirty := s.forget(ctx, tree, changed)
	w := newWalk(ctx, s.reader, s.cfg)
	if s.cfg.Only != nil {
		w.takePaths(s.cfg.Only)
	} else {
		w.run()
	}
	skills, problems := s.load(w, dirty)
	if err := ctx.Err(); err != nil {
		s.reader = nil // it is incomplete, so the next scan starts afresh
		return nil, nil, err
	}
	passOf(ctx).adopt(s.reader)
	s.reader, s.watch = s.reader.Next(), w.watch
	return skills, problems, nil
}

func (cfg Config) openTree() (tree *skillfs.Tree, err error) {
	snapshot, isSnapshot := cfg.FS.(Snapshot)
	partial, isPartial := cfg.FS.(Partial)
	switch {
	case isPartial:
		tree = skillfs.NewTree(partial.FS)
	case isSnapshot:
		tree, err = skillfs.DiskTree(snapshot.Dir, nil)
	case cfg.FS != nil:
		tree = skillfs.NewTree(cfg.FS)
	default:
		tree, err = skillfs.DiskTree(cfg.Dir, cfg.Git)
	}
	if err != nil {
		return nil, err
	}
	tree.Committed = isSnapshot || cfg.Committed && !skillfs.NewReader(tree).IsCheckout(tree.Root)
	tree.Owners, tree.CameWith = snapshot.Owners, snapshot.CameWith
	tree.Private = cfg.Layout == ProvidersOnly || cfg.Layout == OneProvider
	tree.FollowOutside = cfg.FollowOutside
	tree.Skip = map[string]bool{}
	for _, dir := range cfg.Skip {
		if realPath := tree.FromOS(skillfs.FuturePath(dir)); tree.OnDisk() && realPath != tree.Root {
			tree.Skip[realPath] = true
		}
	}
	return tree, nil
}

// forget makes the reader drop the directories that the changes have outdated.
func (s *Scanner) forget(ctx context.Context, tree *skillfs.Tree, changed []string) changes {
	dirty := changes{all: changed == nil || s.reader == nil || s.reader.Root != tree.Root}
	checkedOut := false
	for _, name := range changed {
		name = tree.FromOS(name)
		base := path.Base(name)
		if !skillfs.InGitDir(name) {
			dirty.add(name)
		} else if base == "HEAD" || base == "ORIG_HEAD" || base == "index" {
			checkedOut = true
		}
		dirty.gitRules = dirty.gitRules || checkedOut || base == ".gitignore"
	}
	if s.reader != nil && s.firstDirs == nil {
		s.firstDirs = map[string]bool{}
		for dir := range s.reader.KnownDirs() {
			s.firstDirs[dir] = true
		}
	}
	if !dirty.all && !checkedOut {
		s.reader.Forget(func(dir string) bool { return dirty.parents[dir] || dirty.covers(dir) })
		return dirty
	}
	s.reader = skillfs.NewReader(tree)
	if tree.OnDisk() && s.cfg.Only == nil && s.cfg.Layout != ProvidersOnly {
		newWalk(ctx, s.reader, s.cfg).prefetch()
	}
	return dirty
}
