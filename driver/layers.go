package driver

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/skills"
)

// layers is everything that a run has loaded so far. Run.mu guards it, but the
// lists of places are fixed before any work begins.
type layers struct {
	repos   []*place
	workDir *place
	// neighbours are directories in the working directory that only a spec
	// such as "app:deploy" brings in.
	neighbours []*place
	fetches    []*fetch
	dirs       []*place // the collections, then home
	extra      []skills.Source

	servers []environment.MCPServer
	// Each list of problems is replaced when its work is done again.
	startProblems, planProblems, diskProblems, exportProblems []skills.Problem
}

// update changes the layers, and serves the result.
func (r *Run) update(change func(*layers)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.layers)
	if !r.cfg.SkipLoading {
		r.manager.SetSources(r.layers.sources(false)...)
	}
}

func (r *Run) report(problems ...skills.Problem) {
	r.update(func(l *layers) { l.startProblems = append(l.startProblems, problems...) })
}

// arrange decides which directories are scanned, and how.
func (l *layers) arrange(cfg Config, repos []environment.Repo, cacheStore string) {
	l.extra = cfg.Sources
	skip := []string{}
	if cacheStore != "" {
		skip = append(skip, cacheStore)
	}
	clones := slices.Clone(skip)
	for _, repo := range repos {
		dir := filepath.Join(cfg.WorkDir, repo.Dir())
		clones = append(clones, dir)
		l.repos = append(l.repos, &place{repo: &repo, name: repo.Name, cfg: skills.ScanConfig{
			Dir: dir, Layout: skills.CodeRepo, Skip: skip, Origin: skills.Origin{Source: skills.SourceEnvironment, Repo: repo.Name},
		}})
	}

	home := cfg.Home
	if home == "" {
		home, _ = os.UserHomeDir() // without one, there are no home skills
	}
	work := skills.ScanConfig{Dir: cfg.WorkDir, Layout: skills.ProvidersOnly, FollowOutside: true}
	if root := repoRoot(cfg.WorkDir, home); root != "" {
		work = skills.ScanConfig{Dir: root, Layout: skills.CodeRepo, WorkDir: cfg.WorkDir}
	}
	work.Skip, work.Origin.Source = clones, skills.SourceWorkDir
	l.workDir = &place{name: filepath.Base(work.Dir), cfg: work}

	for i, dir := range cfg.Dirs {
		prefix := string(skills.SourceDir)
		if i > 0 {
			prefix += fmt.Sprint(i + 1)
		}
		abs, _ := filepath.Abs(dir) // it fails only if WorkDir's would have
		l.dirs = append(l.dirs, &place{name: filepath.Base(abs), cfg: skills.ScanConfig{
			Dir: cmp.Or(abs, dir), Layout: skills.Collection, IDPrefix: prefix, Skip: skip, FollowOutside: !isRepo(abs),
		}})
	}
	if info, err := os.Stat(home); err == nil && info.IsDir() && !cfg.NoHome {
		l.dirs = append(l.dirs, &place{cfg: skills.ScanConfig{
			Dir: home, Layout: skills.ProvidersOnly, Skip: skip, FollowOutside: true, Origin: skills.Origin{Source: skills.SourceHome},
		}})
	}
}

// repoRoot returns the root of the git work tree that holds dir, or "". A home
// directory that is kept in git is no code repo.
func repoRoot(dir, home string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; !isRepo(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	if resolved, _ := filepath.EvalSymlinks(home); resolved == dir {
		return ""
	}
	return dir
}

func isRepo(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// locals are the places that need no clone.
func (l *layers) locals() []*place { return append([]*place{l.workDir}, l.dirs...) }

func (l *layers) places() []*place {
	return slices.Concat(l.repos, []*place{l.workDir}, l.neighbours, l.dirs)
}

// sources lists the sources in order of precedence: all of them, or only what
// specs have selected.
func (l *layers) sources(selectedOnly bool) []skills.Source {
	var sources []skills.Source
	addPlaces := func(places ...*place) {
		for _, p := range places {
			if p.selection != nil {
				sources = append(sources, p.selection)
			}
			if p.own != nil && !selectedOnly && !p.selectedOnly {
				sources = append(sources, p.own.source)
			}
		}
	}
	addFetches := func(overriding bool) {
		for _, f := range l.fetches {
			if f.result != nil && f.overridesCheckout() == overriding {
				sources = append(sources, f.set)
			}
		}
	}
	if l.workDir == nil {
		return nil
	}
	addFetches(true)
	addPlaces(l.repos...)
	addPlaces(l.workDir)
	addPlaces(l.neighbours...)
	addFetches(false)
	addPlaces(l.dirs...)
	if !selectedOnly {
		sources = append(sources, l.extra...)
	}
	problems := slices.Concat(l.planProblems, l.diskProblems, l.startProblems, l.exportProblems)
	for _, p := range l.repos {
		if p.checkout != nil {
			problems = append(problems, p.checkout.Problems...)
		}
	}
	if len(problems) > 0 {
		sources = append(sources, skills.NewSet(nil, problems))
	}
	return sources
}
