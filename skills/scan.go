package skills

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
)

// ScanConfig describes one place to scan.
type ScanConfig struct {
	// Dir is a directory on disk. It is used when FS is nil.
	Dir string
	// FS is any other tree. Links are followed if it is an [fs.ReadLinkFS].
	FS     fs.FS
	Layout Layout
	// Origin is copied to every skill, with Path and Dir filled in. Its Source
	// defaults to [SourceDir].
	Origin Origin
	// IDPrefix starts every id. It defaults to the repo, or else the source.
	IDPrefix string
	// Only, if not nil, lists the SKILL.md paths to load in place of a search.
	Only []string
	// Skip lists directories on disk that are never entered.
	Skip []string
	// FollowOutside lets a link to a skill lead out of the scanned directory,
	// as people's own links do. Leave it off for a cloned repo. Links inside a
	// skill stay confined either way.
	FollowOutside bool
	// Git, if set, completes the rules by which ignored files are kept out of
	// a skill. Without it, .gitignore and .git/info/exclude alone decide.
	Git Git
	// WorkDir is a directory below Dir in which a provider directory is likely
	// to appear. It only affects [Scanner.WatchDirs].
	WorkDir string
}

// Scan loads the skills of one place. It does not fail: whatever cannot be
// loaded is among the set's problems.
func Scan(ctx context.Context, cfg ScanConfig) *Set { return NewScanner(cfg).Scan(ctx) }

// Scanner scans one place again and again, reading only what has changed. It
// is safe for concurrent use.
type Scanner struct {
	cfg ScanConfig

	mu       sync.Mutex
	listings *listings
	loaded   map[string]*loaded // by real directory
	set      *Set
	watch    watchList
	// first holds the directories that the first scan saw.
	first map[string]*listing
}

// NewScanner returns a scanner that has read nothing yet.
func NewScanner(cfg ScanConfig) *Scanner {
	cfg.Origin.Source = cmp.Or(cfg.Origin.Source, SourceDir)
	cfg.IDPrefix = cmp.Or(cfg.IDPrefix, cfg.Origin.Repo, string(cfg.Origin.Source))
	return &Scanner{cfg: cfg}
}

// Scan looks at everything. Like [Scanner.Rescan], it keeps what is unchanged.
func (s *Scanner) Scan(ctx context.Context) *Set { return s.scan(ctx, nil) }

// Rescan reads again what lies at or below the changed paths, which are
// absolute and start with one of the [Scanner.WatchDirs]. A change to git's HEAD
// or index, as in a checkout, stands for a change to every directory.
//
// A SKILL.md that no longer parses may be half written, so its last good copy
// stays, with a problem. If nothing changed, the result is the previous set.
func (s *Scanner) Rescan(ctx context.Context, changed []string) *Set {
	return s.scan(ctx, append([]string{}, changed...))
}

// scan takes a nil changed for "everything".
func (s *Scanner) scan(ctx context.Context, changed []string) *Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.openTree()
	if err != nil {
		s.listings, s.loaded = nil, nil
		return s.publish(nil, []Problem{{
			Code: CodeSourceFailed, Severity: SeverityError, Path: s.cfg.Dir,
			Message: fmt.Sprintf("the directory %s cannot be scanned: %v", s.cfg.Dir, reason(err)),
		}})
	}
	dirty := s.forget(ctx, t, changed)
	w := newWalk(ctx, s.listings, s.cfg.Layout)
	w.followOutside = s.cfg.FollowOutside
	if s.cfg.Only != nil {
		w.pick(s.cfg.Only)
	} else {
		w.run()
	}
	skills, problems := s.load(w, dirty)
	if err := ctx.Err(); err != nil {
		s.listings = nil // incomplete, so the next scan starts afresh
		return cmp.Or(s.set, NewSet(nil, []Problem{ProblemOf(err, CodeSourceFailed, SeverityError)}))
	}
	s.watch = w.watch
	return s.publish(skills, problems)
}

func (s *Scanner) openTree() (tree, error) {
	if s.cfg.FS != nil {
		return tree{fsys: s.cfg.FS, root: "."}, nil
	}
	t, err := diskTree(s.cfg.Dir)
	if err != nil {
		return t, err
	}
	dir, err := os.OpenRoot(t.toOS(t.root)) // fails for a file, and without permission
	if err != nil {
		return t, err
	}
	return t, dir.Close()
}

// forget drops the listings that the changes have outdated.
func (s *Scanner) forget(ctx context.Context, t tree, changed []string) changes {
	dirty := changes{all: changed == nil || s.listings == nil || s.listings.root != t.root}
	relist := dirty.all
	for _, name := range changed {
		name = t.fromOS(name)
		if !inGitDir(name) {
			dirty.add(name)
		} else if base := path.Base(name); base == "HEAD" || base == "ORIG_HEAD" || base == "index" {
			relist = true
		}
	}
	if s.listings != nil && s.first == nil {
		s.first = maps.Clone(s.listings.known)
	}
	if !relist {
		maps.DeleteFunc(s.listings.known, func(dir string, _ *listing) bool { return dirty.parents[dir] || dirty.covers(dir) })
		return dirty
	}
	s.listings = newListings(t)
	s.listings.skip = map[string]bool{}
	for _, dir := range s.cfg.Skip {
		if dir := futurePath(dir); t.onDisk() && t.fromOS(dir) != t.root {
			s.listings.skip[t.fromOS(dir)] = true
		}
	}
	if t.onDisk() && s.cfg.Only == nil && s.cfg.Layout != ProvidersOnly {
		s.listings.prefetch(ctx)
	}
	return dirty
}

func (s *Scanner) publish(skills []*Skill, problems []Problem) *Set {
	for i := range problems {
		problems[i].Repo = s.cfg.Origin.Repo
	}
	if s.set == nil || !slices.Equal(s.set.skills, skills) || !slices.Equal(s.set.problems, problems) {
		s.set = NewSet(skills, problems)
	}
	return s.set
}

// WatchDirs returns the directories in which, as of the last scan, a change
// could add, alter or remove a skill. They are absolute, free of links and
// sorted, and are a small part of a large repo.
func (s *Scanner) WatchDirs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listings == nil || !s.listings.onDisk() {
		return nil
	}
	t := s.listings.tree
	watch := s.watch
	watch.needed = slices.Clip(watch.needed)
	if info, err := fs.Lstat(t.fsys, join(t.root, ".git")); err == nil && info.IsDir() && s.cfg.Layout != ProvidersOnly {
		watch.need(join(t.root, ".git"))
	}
	if link, err := filepath.Abs(s.cfg.Dir); err == nil {
		if _, err := os.Readlink(link); err == nil {
			watch.need(t.fromOS(futurePath(filepath.Dir(link))))
		}
	}
	if dir, err := realPath(s.cfg.WorkDir); err == nil && s.cfg.WorkDir != "" {
		watch.need(t.fromOS(dir))
	}
	dirs := watch.dirs(func(dir string) bool { return s.first != nil && s.first[dir] == nil })
	for i, dir := range dirs {
		dirs[i] = t.toOS(dir)
	}
	return dirs
}
