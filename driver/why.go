package driver

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// Why explains a skill as [skills.View.Why] does, for a caller with this
// filter. For a missing skill it also looks where the start did not: in the
// rest of each repo on disk and, unless the run is offline, of each global repo,
// for which it makes requests. Call it after the start.
func (r *Run) Why(ctx context.Context, ref string, filter skills.Filter) skills.Explanation {
	e := r.view(ctx, filter).Why(ref)
	spec, err := skills.ParseSpec(ref)
	if e.Skill != nil || err != nil {
		return e
	}
	// Outside a repo, the working directory may be as large as a disk.
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	var looks []func() string
	known := spec.Repo == ""
	r.mu.Lock()
	for _, p := range r.layers.places() {
		if spec.InRepo(p.name) {
			known, looks = true, append(looks, func() string { return unscanned(ctx, p, spec) })
		}
	}
	for _, f := range r.layers.fetches {
		if !spec.InRepo(f.Repo.Name) {
			continue
		}
		if known = true; len(e.Problems) == 0 && len(f.set.All()) > 0 && !slices.ContainsFunc(f.Specs, skills.Spec.IsAll) {
			looks = append(looks, func() string { return r.unselected(ctx, f.Request, spec) })
		}
	}
	r.mu.Unlock()
	if r.cfg.NoHome && r.cfg.Home != "" && spec.Repo == "" {
		looks = append(looks, func() string { return inSkippedHome(ctx, r.cfg.Home, spec) })
	}
	switch e.Reasons = append(e.Reasons, answersOf(looks)...); {
	case len(e.Reasons) > 0 || len(e.Problems) > 0:
	case !known && spec.Remote() != "":
		e.Reasons = []string{fmt.Sprintf("nothing asks for that repo; add the spec %s", spec)}
	default:
		e.Reasons = []string{"no source has a skill of this name"}
	}
	return e
}

// answersOf runs the looks at once, and returns their findings in order.
func answersOf(looks []func() string) []string {
	answers := make([]string, len(looks))
	var looking sync.WaitGroup
	for i, look := range looks {
		looking.Go(func() { answers[i] = look() })
	}
	looking.Wait()
	return slices.DeleteFunc(answers, func(answer string) bool { return answer == "" })
}

// unscanned tells where a place has the skill, outside what its layout covers.
func unscanned(ctx context.Context, p *place, spec skills.Spec) string {
	cfg := p.cfg
	if cfg.Layout == skills.Collection && !p.selectedOnly || cfg.Origin.Source == skills.SourceHome {
		return ""
	}
	cfg.Layout = skills.Collection
	found := spec.Select(skills.Scan(ctx, cfg).All())
	if len(found) == 0 {
		return ""
	}
	return fmt.Sprintf("it is at %s, a place that is not scanned; move it into .agents/skills, or add %s as a directory of skills (--dir)",
		filepath.Join(cfg.Dir, filepath.FromSlash(found[0].Path)), found[0].Dir)
}

// searchTime bounds the look for a missing skill.
const searchTime = 5 * time.Second

func inSkippedHome(ctx context.Context, home string, spec skills.Spec) string {
	found := spec.Select(skills.Scan(ctx, homeScan(home, nil)).All())
	if len(found) == 0 {
		return ""
	}
	return fmt.Sprintf("it is at %s, but the home directory's skills are skipped (--no-home)", filepath.Join(home, filepath.FromSlash(found[0].Path)))
}

// unselected tells that a global repo has the skill, but was asked for others.
func (r *Run) unselected(ctx context.Context, request globalskills.Request, spec skills.Spec) string {
	var named []string
	for _, asked := range request.Specs {
		named = append(named, asked.Skill)
	}
	wanted := request.Specs[0]
	if wanted.WebPath != "" {
		return "" // its ref is not known here
	}
	wanted.Skill = spec.Skill
	filtered := fmt.Sprintf("it is filtered out: the specs select only %s from that repo; add the spec %s", strings.Join(named, ", "), wanted)
	request.Specs = []skills.Spec{wanted}
	switch path, sure := r.probe(ctx, request); {
	case !sure:
		return fmt.Sprintf("if %s has it, %s", request.Repo.Name, filtered)
	case path != "":
		return fmt.Sprintf("%s has it at %s, but %s", request.Repo.Name, path, filtered)
	}
	return ""
}

// probe returns the path of the one skill that a request names, or "". It uses
// a cache of its own, so that a skill that nobody selected does not stay on disk.
func (r *Run) probe(ctx context.Context, request globalskills.Request) (path string, sure bool) {
	if r.cfg.Host.Offline {
		return "", false
	}
	scratch, err := r.cache.Temp(ctx)
	if err != nil {
		return "", false
	}
	defer scratch.Close()
	result := globalskills.Fetch(ctx, globalskills.Config{Host: r.cfg.Host, Cache: cache.Open(scratch.Path()), Logger: r.cfg.Logger}, request)
	defer result.Close()
	if found := result.Set.All(); len(found) > 0 {
		return found[0].Path, true
	}
	return "", slices.ContainsFunc(result.Set.Problems(), func(p skills.Problem) bool { return p.Code == skills.CodeSkillNotFound })
}
