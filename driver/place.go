package driver

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
	"github.com/skilldriver/skilldriver/skills/watch"
)

// place is a directory on disk that holds skills.
type place struct {
	// name is what a spec such as "app:deploy" calls it.
	name string
	cfg  skills.ScanConfig
	// repo is set for an environment repo, and checkout once it is cloned.
	repo     *environment.Repo
	checkout *environment.Checkout
	// selectedOnly is true if the place gives only what specs name.
	selectedOnly bool

	// own is the scan by the place's layout. whole is the scan of its whole
	// tree, made only when a spec names something outside that layout.
	own, whole *scan
	selection  *selection
}

// scan is a scanner and the source that serves its last result.
type scan struct {
	scanner *skills.Scanner
	source  *watch.Source
}

func (p *place) checkedOut(checkout environment.Checkout) {
	p.checkout, p.cfg.Dir, p.cfg.Origin.Commit = &checkout, checkout.Dir, checkout.Commit
}

// scan reads a place, or reads it again.
func (r *Run) scan(ctx context.Context, p *place) {
	if r.cfg.SkipLoading && p.own == nil {
		return // if a spec needs the place, it is read then
	}
	step := r.steps.begin(StepScan, cmp.Or(p.cfg.Origin.Repo, p.cfg.Dir))
	own := r.rescan(ctx, p.own, p.cfg)
	r.update(func(*layers) { p.own, p.whole = own, nil })
	step.end(nil)
}

func (r *Run) rescan(ctx context.Context, last *scan, cfg skills.ScanConfig) *scan {
	cfg.Git = r.git
	scanner := skills.NewScanner(cfg)
	if last != nil {
		scanner = last.scanner
	}
	return &scan{scanner, watch.New(scanner, scanner.Scan(ctx), r.cfg.Logger)}
}

// scanOf returns the place's own scan or that of its whole tree, and makes it
// if this is its first use.
func (r *Run) scanOf(ctx context.Context, p *place, whole bool) *scan {
	slot, cfg := &p.own, p.cfg
	if whole && cfg.Layout == skills.CodeRepo {
		slot, cfg.Layout = &p.whole, skills.Collection
	}
	if *slot == nil {
		made := r.rescan(ctx, nil, cfg)
		r.update(func(*layers) { *slot = made })
	}
	return *slot
}

func (s *scan) has(ctx context.Context, spec skills.Spec) bool {
	set, _ := s.source.Skills(ctx) // it never fails
	return len(spec.Select(set.All())) > 0
}

// selection is the source of the skills that some specs name in a scan.
type selection struct {
	*watch.Source
	specs []skills.Spec
	// quiet is true if the scan's own problems are reported elsewhere.
	quiet bool

	mu         sync.Mutex
	from, made *skills.Set
}

func (s *selection) Skills(ctx context.Context) (*skills.Set, error) {
	all, err := s.Source.Skills(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if all != s.from {
		s.from, s.made = all, globalskills.Filter(all, s.specs)
		if s.quiet {
			repeated := func(p skills.Problem) bool { return p.Severity != skills.SeverityError }
			s.made = skills.NewSet(s.made.All(), slices.DeleteFunc(slices.Clone(s.made.Problems()), repeated))
		}
	}
	return s.made, err
}
