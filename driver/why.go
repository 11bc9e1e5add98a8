package driver

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/skills"
)

// Why explains a skill as [skills.View.Why] does, for a caller with this
// filter. For a missing skill it also looks where the start did not: in the
// rest of each repo on disk. It makes no request. Call it after the start.
func (r *Run) Why(ctx context.Context, ref string, filter skills.Filter) skills.Explanation {
	e := r.view(ctx, filter).Why(ref)
	spec, err := skills.ParseSpec(ref)
	if e.Skill != nil || err != nil {
		return e
	}
	r.mu.Lock()
	places, fetches := r.layers.places(), r.layers.fetches
	r.mu.Unlock()
	for _, p := range places {
		if reason := r.unscanned(ctx, p, spec); reason != "" {
			e.Reasons = append(e.Reasons, reason)
		}
	}
	for _, f := range fetches {
		if reason := unselected(f, spec); reason != "" && len(e.Problems) == 0 {
			e.Reasons = append(e.Reasons, reason)
		}
	}
	if len(e.Reasons) == 0 && len(e.Problems) == 0 {
		e.Reasons = append(e.Reasons, "no source has a skill of this name")
	}
	return e
}

// unscanned tells where a place has the skill, outside what its layout covers.
func (r *Run) unscanned(ctx context.Context, p *place, spec skills.Spec) string {
	cfg := p.cfg
	if cfg.Layout == skills.Collection && !p.selectedOnly || cfg.Origin.Source == skills.SourceHome || !spec.InRepo(p.name) {
		return ""
	}
	// Outside a repo, the working directory may be as large as a disk.
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	cfg.Layout = skills.Collection
	found := spec.Select(skills.Scan(ctx, cfg).All())
	if len(found) == 0 {
		return ""
	}
	return fmt.Sprintf("it is at %s, a place that is not scanned; move it into .agents/skills, or add %s as a directory of skills (--dir)",
		filepath.Join(cfg.Dir, filepath.FromSlash(found[0].Path)), found[0].Dir)
}

// searchTime bounds the look through one place.
const searchTime = 5 * time.Second

// unselected tells that a global repo, which may have the skill, was asked for
// others only.
func unselected(f *fetch, spec skills.Spec) string {
	if !spec.InRepo(f.Repo.Name) || len(f.set.All()) == 0 {
		return ""
	}
	var named []string
	for _, asked := range f.Specs {
		if asked.IsAll() {
			return ""
		}
		named = append(named, asked.Skill)
	}
	wanted := f.Specs[0]
	wanted.Skill, wanted.WebPath = spec.Skill, ""
	return fmt.Sprintf("if %s has it, it is filtered out: the specs select only %s from that repo; add the spec %s", f.Repo.Name, strings.Join(named, ", "), wanted)
}
