package driver

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/skills"
)

// searchTime bounds the search for a missing skill. Outside a repo, the working
// directory may be as large as a disk.
const searchTime = 5 * time.Second

// Why explains a skill as [skills.View.Why] does, for a caller with this
// filter. For a missing skill it also looks where the start did not: in the
// rest of each directory and, unless the run is offline, of each global repo,
// for which it makes requests. Call it after the start.
func (r *Run) Why(ctx context.Context, ref string, filter skills.Filter) skills.Explanation {
	r.catchUp()
	s := r.current()
	if filter.HasTool == nil {
		filter.HasTool = s.HasTool
	}
	e := r.manager.View(ctx, filter).Why(ref)
	spec, err := globalskills.ParseSpec(ref)
	if e.Skill != nil || err != nil {
		return e
	}

	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	var searches []func() string
	repoIsKnown := spec.Repo == ""
	isExplained := slices.ContainsFunc(e.Problems, func(p skills.Problem) bool {
		return p.Code != skills.CodePluginSkipped || p.Severity == skills.SeverityError
	})
	for _, dir := range s.directories() {
		if dir.isNamedBy(spec) {
			repoIsKnown = true
			searches = append(searches, func() string { return r.whyUnscanned(ctx, dir, spec) })
		}
	}
	for _, f := range s.fetches {
		if !spec.InRepo(f.Name()) {
			continue
		}
		repoIsKnown = true
		if !isExplained && f.isServed() && f.result.Err() == nil {
			searches = append(searches, func() string { return r.whyUnselected(ctx, s, f.Request, spec) })
			for _, inPlugin := range f.inPlugins(spec) {
				searches = append(searches, func() string { return r.whyUnselected(ctx, s, f.Request, inPlugin) })
			}
		}
	}
	if s.NoHome && s.Home != "" && spec.Repo == "" {
		searches = append(searches, func() string { return whyInSkippedHome(ctx, s.Home, spec) })
	}
	e.Reasons = append(e.Reasons, findings(searches)...)

	switch {
	case len(e.Reasons) > 0 || len(e.Problems) > 0:
	case !repoIsKnown && spec.Remote() != "":
		e.Reasons = []string{fmt.Sprintf("nothing asks for that repo; add the spec %s", spec)}
	default:
		e.Reasons = []string{"no source has a skill of this name"}
	}
	return e
}

// findings runs the searches at once, and returns what they found, in order.
func findings(searches []func() string) []string {
	found := make([]string, len(searches))
	var work sync.WaitGroup
	for i, search := range searches {
		work.Go(func() { found[i] = search() })
	}
	work.Wait()
	return slices.DeleteFunc(found, func(finding string) bool { return finding == "" })
}

// whyUnscanned tells where a directory has the skill, and why it was not loaded from there.
func (r *Run) whyUnscanned(ctx context.Context, dir *directory, spec skills.Spec) string {
	if dir.isHome() {
		return ""
	}
	config := dir.config
	config.Git = r.git
	everywhere := config
	everywhere.Layout = scan.Everywhere
	found := spec.Select(skills.Scan(ctx, everywhere).All())
	if len(found) == 0 {
		return ""
	}
	skill := found[0]
	reason := "but no spec selects it"
	if whyNot := skills.NewScanner(config).WhyNot(ctx, skill.Path); whyNot != "" {
		reason = "a place that is not scanned: " + whyNot
	} else if skill.Internal {
		reason = "but it sets metadata.internal, so * leaves it out"
	}
	return fmt.Sprintf("it is at %s, %s; to load it, add the spec %s:%s",
		filepath.Join(config.Dir, filepath.FromSlash(skill.Path)), reason, dir.name(), skill.Path)
}

func whyInSkippedHome(ctx context.Context, home string, spec skills.Spec) string {
	found := spec.Select(skills.Scan(ctx, homeScan(home, nil)).All())
	if len(found) == 0 {
		return ""
	}
	file := filepath.Join(home, filepath.FromSlash(found[0].Path))
	return fmt.Sprintf("it is at %s, but the home directory's skills are skipped (--no-home)", file)
}

// whyUnselected tells that a global repo has the skill, but was asked for others.
func (r *Run) whyUnselected(ctx context.Context, s *state, request globalskills.Request, spec skills.Spec) string {
	probe := globalskills.Probe(ctx, r.fetchConfig(s.settings), request, spec.Skill)
	var selected []string
	for _, asked := range request.Specs {
		selected = append(selected, asked.Skill)
	}
	reason := fmt.Sprintf("it is filtered out: the specs select only %s from it", strings.Join(selected, ", "))
	selectsAll := slices.Contains(selected, "*") && !probe.IsElsewhere()
	if selectsAll {
		reason = "* leaves out test data, dependencies and skills that set metadata.internal"
	}
	reason += "; add the spec " + probe.Spec.String()
	switch {
	case len(probe.Skills) > 0:
		return fmt.Sprintf("%s has it at %s, but %s", probe.Skills[0].Repo, probe.Skills[0].Path, reason)
	case probe.PassedOver != "":
		return fmt.Sprintf("in %s, %s", request.Name(), probe.PassedOver)
	case skills.CodeOf(probe.Err) == skills.CodeSkillNotFound || selectsAll:
		return ""
	}
	return fmt.Sprintf("if %s has it, %s", request.Name(), reason)
}
