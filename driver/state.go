package driver

import (
	"slices"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// state is what one configuration has loaded. The start fills the first state
// while it is being served, under Run.mu. Every later one is completed on the
// side, and then replaces its predecessor in one step.
type state struct {
	*settings

	// The sources. See layers for their order.
	repos   []*environmentRepo
	workDir *directory
	// neighbours are directories in the working directory that only a spec
	// such as "app:deploy" brings in.
	neighbours  []*directory
	fetches     []*fetch
	collections []*directory // Config.Dirs, then home
	externals   []*externalSource

	// listedSpecs is what Config.GlobalSkillsFunc last returned.
	listedSpecs []string
	// steeredSpecs is what each [Steerer] named, and holding is true while the start waits to hear from them.
	steeredSpecs []string
	holding      bool
	// hasLockSpecs is true if the specs are the lock file's own.
	hasLockSpecs bool
	// localSpecs are the specs that cause no request, and matches is what they select.
	localSpecs []localSpec
	matches    []match
	// checkedOut are the requests that a checkout answers.
	checkedOut []globalskills.Request

	configProblems, listProblems, specProblems []skills.Problem
}

// newState lays out the sources of a configuration, and reads none of them. It
// takes over those that previous already has.
func (r *Run) newState(cfg *settings, previous *state) *state {
	s := &state{settings: cfg, listedSpecs: previous.listedSpecs, steeredSpecs: previous.steeredSpecs}
	for _, repo := range cfg.wantedRepos {
		s.repos = append(s.repos, previous.repoFor(repo))
	}
	s.workDir = previous.directoryFor(workDirScan(cfg, cacheStore(r.cache)))
	for _, scan := range collectionScans(cfg, cacheStore(r.cache)) {
		s.collections = append(s.collections, previous.directoryFor(scan))
	}
	for _, source := range cfg.Sources {
		s.externals = append(s.externals, previous.externalFor(source))
	}
	return s
}

// directories lists the directories that are on disk, in order of precedence.
func (s *state) directories() []*directory { return append(s.nearDirectories(), s.collections...) }

// nearDirectories are those that come before the global skills.
func (s *state) nearDirectories() []*directory {
	var dirs []*directory
	for _, repo := range s.repos {
		if repo.dir != nil {
			dirs = append(dirs, repo.dir)
		}
	}
	return append(dirs, s.workDirectories()...)
}

func (s *state) workDirectories() []*directory {
	if s.workDir == nil {
		return s.neighbours
	}
	return append([]*directory{s.workDir}, s.neighbours...)
}

// layers lists the sources in their documented order. A fetch of an environment
// repo is made for another revision than the checkout's, so it comes first.
func (s *state) layers() []layer {
	if s.holding {
		return nil
	}
	var layers []layer
	addFetches := func(ofEnvironment bool) {
		for _, f := range s.fetches {
			if f.result != nil && f.ofEnvironment == ofEnvironment {
				layers = append(layers, layer{source: f.served().Set})
			}
		}
	}
	addFetches(true)
	for _, repo := range s.repos {
		layers = append(layers, repo.layers(s.matches)...)
	}
	for _, dir := range s.workDirectories() {
		layers = append(layers, dir.layers(s.matches)...)
	}
	addFetches(false)
	for _, dir := range s.collections {
		layers = append(layers, dir.layers(s.matches)...)
	}
	if !s.usesExternals() {
		return layers
	}
	for _, external := range s.externals {
		layers = append(layers, layer{source: external})
	}
	return layers
}

// usesExternals is false if loading is skipped, and Config.Sources neither steer nor could have a spec's skill.
func (s *state) usesExternals() bool { return !s.SkipLoading || s.isSteered() || len(s.localSpecs) > 0 }

// problems returns those that no source reports by itself.
func (s *state) problems() []skills.Problem {
	problems := slices.Concat(s.configProblems, s.listProblems, s.specProblems)
	for _, m := range s.allMatches() {
		problems = append(problems, m.problems...)
	}
	for _, external := range s.externals {
		problems = append(problems, external.problems...)
	}
	for _, repo := range s.repos {
		problems = slices.Concat(problems, repo.problems, repo.serverProblems)
	}
	return problems
}

// isEmpty is true of the state that a run has until its start has begun to load.
func (s *state) isEmpty() bool { return s.workDir == nil }
