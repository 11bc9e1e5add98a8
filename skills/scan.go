package skills

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/internal/scan"
)

// Layout says where in a tree skills are looked for. No layout looks in test
// fixtures or in installed dependencies.
type Layout = scan.Layout

// The layouts.
const (
	// Collection looks at any depth.
	Collection = scan.Collection
	// CodeRepo looks in the root's own places: its provider directories, skills/,
	// what its plugin manifests name, and SKILL.md. It also looks in provider
	// directories and plugins at any depth, unless git ignores them or they are
	// in another work tree.
	CodeRepo = scan.CodeRepo
	// ProvidersOnly looks in the root's own provider directories.
	ProvidersOnly = scan.ProvidersOnly
)

// Git tells what a scan cannot see in the files of a work tree, whose root is
// given as a path on disk. It is asked from several goroutines.
type Git interface {
	// Excludes returns the ignore rules that are kept outside the work tree.
	Excludes(workTree string) string
	// Tracks reports whether the file, or a file in the directory, is in the
	// index, so that no rule ignores it. name is relative to the root.
	Tracks(workTree, name string) bool
}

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
	// RootName names a skill at the root that has no name of its own. It defaults to the last segment of the repo.
	RootName string
	// Only, if not nil, lists the SKILL.md paths to load in place of a search,
	// also where a search would not look.
	Only []string
	// Skip lists directories on disk that are never entered.
	Skip []string
	// FollowOutside lets a link to a skill lead out of the scanned directory,
	// as people's own links do. Leave it off for a cloned repo. Links inside a
	// skill stay confined either way.
	FollowOutside bool
	// Git, if set, completes the rules by which ignored files are kept out of
	// a skill. Without it, .gitignore and .git/info/exclude alone decide, and
	// every file counts as untracked.
	Git Git
	// WorkDir is a directory below Dir in which someone works. Its provider
	// directories are watched for, and scanned even if git ignores them.
	WorkDir string
}

// Scan loads the skills of one place. It does not fail: whatever cannot be
// loaded is among the set's problems.
func Scan(ctx context.Context, cfg ScanConfig) *Set { return NewScanner(cfg).Scan(ctx) }

// Scanner scans one place again and again, reading only what has changed. It
// is safe for concurrent use.
type Scanner struct {
	origin   Origin
	idPrefix string

	mu      sync.Mutex
	scanner *scan.Scanner
	set     *Set
	// scanned holds, for each skill of set, what it was made from.
	scanned []*scan.Skill
}

// NewScanner returns a scanner that has read nothing yet.
func NewScanner(cfg ScanConfig) *Scanner {
	origin := cfg.Origin
	origin.Source = cmp.Or(origin.Source, SourceDir)
	return &Scanner{
		origin:   origin,
		idPrefix: cmp.Or(cfg.IDPrefix, origin.Repo, string(origin.Source)),
		scanner: scan.New(scan.Config{
			Dir: cfg.Dir, FS: cfg.FS, Layout: cfg.Layout, Only: cfg.Only, Skip: cfg.Skip,
			FollowOutside: cfg.FollowOutside, Git: cfg.Git, WorkDir: cfg.WorkDir,
			Repo:      cmp.Or(cfg.RootName, origin.Repo),
			Checkout:  origin.Source == SourceEnvironment || origin.Source == SourceWorkDir,
			Committed: origin.Source == SourceGlobal || origin.Source == SourceEnvironment && cfg.FS != nil,
		}),
	}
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
	scanned, problems, err := s.scanner.Scan(ctx, changed)
	if err != nil {
		return cmp.Or(s.set, NewSet(nil, []Problem{ProblemOf(err, CodeSourceFailed, SeverityError)}))
	}
	for i := range problems {
		problems[i].Repo = s.origin.Repo
	}
	if s.set == nil || !slices.Equal(s.scanned, scanned) || !slices.Equal(s.set.problems, problems) {
		s.set, s.scanned = NewSet(s.skillsOf(scanned), problems), scanned
	}
	return s.set
}

// skillsOf keeps the pointer of each skill that the last set had too.
func (s *Scanner) skillsOf(scanned []*scan.Skill) []*Skill {
	skills := make([]*Skill, len(scanned))
	moved := map[*scan.Skill]*Skill{}
	for i, last := range s.scanned {
		if i < len(scanned) && scanned[i] == last {
			skills[i] = s.set.skills[i]
		} else {
			moved[last] = s.set.skills[i]
		}
	}
	for i, from := range scanned {
		if skills[i] == nil {
			skills[i] = moved[from]
		}
		if skills[i] == nil {
			skills[i] = s.newSkill(from)
		}
	}
	return skills
}

func (s *Scanner) newSkill(from *scan.Skill) *Skill {
	doc, folder := from.Content.Summary(), from.Content.Folder
	skill := &Skill{
		ID: s.idPrefix + ":" + FoldName(doc.Name), Name: doc.Name, Description: doc.Description, Kind: KindKnowledge,
		WhenToUse: doc.WhenToUse, Tags: doc.Tags, Version: doc.Version, Origin: s.origin, Internal: doc.Internal,
		ModelHidden: doc.ModelHidden || from.ExplicitOnly, PersonHidden: doc.PersonHidden,
		Tools: from.Tools, Content: scannedContent{from.Content},
	}
	skill.Path = from.Path
	if folder.Tree.OnDisk() {
		skill.Dir = folder.Tree.ToOS(folder.Dir)
	}
	if from.IsFlow {
		skill.Kind = KindFlowTemplate
	}
	return skill
}

// WhyNot tells why a search does not find the SKILL.md at this path from the
// scanned directory, as in "it is in tests/fixtures, which holds test data". It
// returns "" if a search does find it.
func (s *Scanner) WhyNot(ctx context.Context, path string) string { return s.scanner.WhyNot(ctx, path) }

// WatchDirs returns the directories in which, as of the last scan, a change
// could add, alter or remove a skill. They are absolute, free of links and
// sorted, and are a small part of a large repo.
func (s *Scanner) WatchDirs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scanner.WatchDirs()
}

// scannedContent is the [Content] of a scanned skill. It is also a skillfs.Lister.
type scannedContent struct{ *scan.Content }

func (c scannedContent) Files(ctx context.Context) ([]File, error) { return ownFiles(ctx, c) }
