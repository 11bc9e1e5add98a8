package driver

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/skills"
)

// selectOnDisk answers the specs that cause no request: those of a repo that
// is checked out, and those that name no owner.
func (r *Run) selectOnDisk(ctx context.Context, asked *plan) {
	specs := maps.Clone(asked.inCheckout)
	for _, spec := range asked.local {
		if p := r.placeOf(ctx, spec); p != nil {
			specs[p] = append(slices.Clip(specs[p]), spec)
		}
	}
	selections := map[*place]*selection{}
	for p, list := range specs {
		own := r.scanOf(ctx, p, false)
		beyond := slices.ContainsFunc(list, func(spec skills.Spec) bool { return spec.IsAll() || !own.has(ctx, spec) })
		from := r.scanOf(ctx, p, beyond)
		selections[p] = &selection{Source: from.source, specs: list, quiet: from == own && !p.selectedOnly}
		if last := p.selection; last != nil && last.Source == from.source && slices.Equal(last.specs, list) {
			selections[p] = last
		}
	}
	r.update(func(l *layers) {
		for _, p := range l.places() {
			p.selection = selections[p]
		}
	})
}

// placeOf returns the place that has what an unqualified spec names, or nil.
// It prefers what is loaded anyway to the rest of a repo's tree.
func (r *Run) placeOf(ctx context.Context, spec skills.Spec) *place {
	r.addNeighbour(spec)
	for _, whole := range []bool{false, true} {
		for _, p := range r.layers.places() {
			atRef := spec.Ref == "" || p.repo != nil && p.repo.Ref == spec.Ref
			named := spec.InRepo(p.name) && (spec.Repo != "" || !p.selectedOnly)
			if named && atRef && r.scanOf(ctx, p, whole).has(ctx, spec) {
				return p
			}
		}
	}
	return nil
}

// addNeighbour makes a place of WORKDIR/REPO, if a spec names that directory
// and it is no place yet.
func (r *Run) addNeighbour(spec skills.Spec) {
	dir := filepath.Join(r.cfg.WorkDir, spec.Repo)
	known := slices.ContainsFunc(r.layers.places(), func(p *place) bool { return spec.InRepo(p.name) })
	if info, err := os.Stat(dir); known || err != nil || !info.IsDir() {
		return
	}
	p := &place{name: spec.Repo, selectedOnly: true, cfg: skills.ScanConfig{
		Dir: dir, Layout: skills.Collection, Origin: skills.Origin{Source: skills.SourceWorkDir, Repo: spec.Repo},
	}}
	r.update(func(l *layers) { l.neighbours = append(l.neighbours, p) })
}

// answered reports whether a place, a fetch or one of Config.Sources has what
// an unqualified spec names.
func (r *Run) answered(ctx context.Context, spec skills.Spec) bool {
	if r.placeOf(ctx, spec) != nil {
		return true
	}
	_, err := r.view(ctx, skills.Filter{}).Get(spec.String())
	return err == nil
}

func (r *Run) reportUnanswered(ctx context.Context, asked *plan) {
	var problems []skills.Problem
	for _, spec := range asked.local {
		if !r.answered(ctx, spec) {
			problems = append(problems, r.notOnDisk(ctx, spec))
		}
	}
	r.update(func(l *layers) { l.diskProblems = problems })
}

func (r *Run) notOnDisk(ctx context.Context, spec skills.Spec) skills.Problem {
	advice := "to fetch it, write OWNER/REPO:" + spec.Skill
	if spec.Repo != "" {
		advice = "to fetch it, write OWNER/" + spec.String()
	} else if spec.IsPath() {
		advice = fmt.Sprintf("if it is a repo, write %s:SKILL, or %[1]s:* for all its skills", spec.Skill)
	}
	near := r.view(ctx, skills.Filter{Visible: r.cfg.Visible}).Why(spec.Skill).Near
	return skills.Problem{
		Code: skills.CodeSkillNotFound, Severity: skills.SeverityError, Spec: spec.String(),
		Message: fmt.Sprintf("%s is not on disk, and a spec without an owner is never fetched; %s%s", spec, advice, skills.DidYouMean(near)),
	}
}

// view is that of Run.Skills or, where loading is skipped, of what specs selected.
func (r *Run) view(ctx context.Context, filter skills.Filter) *skills.View {
	if r.cfg.SkipLoading {
		return r.selected(ctx, filter)
	}
	return r.manager.View(ctx, filter)
}

func (r *Run) selected(ctx context.Context, filter skills.Filter) *skills.View {
	r.mu.Lock()
	manager := skills.NewManager(r.layers.sources(true)...)
	r.mu.Unlock()
	defer manager.SetSources() // ends its subscriptions
	return manager.View(ctx, filter)
}
