package driver

import (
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

	servers []environment.MCPServer
	// Each list of problems is replaced when its work is done again.
	startProblems, planProblems, diskProblems, exportProblems []skills.Problem
	// problems is all of those as a source.
	problems *skills.Set
	// served is what the manager has, besides Config.Sources.
	served []skills.Source
}

// update changes the layers, and serves the result. Subscribers hear of it only
// if it differs, since an MCP client answers by listing everything again.
func (r *Run) update(change func(*layers)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.layers)
	r.layers.gatherProblems()
	if sources := r.layers.sources(false); !r.cfg.SkipLoading && !slices.Equal(sources, r.layers.served) {
		r.layers.served = sources
		r.manager.SetSources(slices.Concat(sources, r.cfg.Sources)...)
	}
}

func (r *Run) report(problems ...skills.Problem) {
	r.update(func(l *layers) { l.startProblems = append(l.startProblems, problems...) })
}

// locals are the places that need no clone.
func (l *layers) locals() []*place { return append([]*place{l.workDir}, l.dirs...) }

func (l *layers) places() []*place {
	return slices.Concat(l.repos, []*place{l.workDir}, l.neighbours, l.dirs)
}

func (l *layers) gatherProblems() {
	problems := slices.Concat(l.planProblems, l.diskProblems, l.startProblems, l.exportProblems)
	for _, p := range l.repos {
		if p.checkout != nil {
			problems = append(problems, p.checkout.Problems...)
		}
	}
	if !slices.Equal(problems, l.problems.Problems()) {
		l.problems = skills.NewSet(nil, problems)
	}
}

// sources lists the run's own sources in order of precedence: all of them, or
// only what specs have selected.
func (l *layers) sources(selectedOnly bool) []skills.Source {
	if l.workDir == nil {
		return nil // the configuration was refused
	}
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
	addFetches(true)
	addPlaces(l.repos...)
	addPlaces(l.workDir)
	addPlaces(l.neighbours...)
	addFetches(false)
	addPlaces(l.dirs...)
	return append(sources, l.problems)
}
