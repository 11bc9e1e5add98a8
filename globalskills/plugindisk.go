package globalskills

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// SelectIn is [Select] for a set that was scanned from dir. It also knows the
// plugins of that directory's marketplace, and links that lead to one skill from
// several places. It makes no request: see [SpecResult.IsElsewhere].
func SelectIn(ctx context.Context, dir string, set *skills.Set, spec skills.Spec) SpecResult {
	result := Select(set, spec)
	name, _ := spec.Plugin()
	tree, err := skillfs.DiskTree(dir, nil)
	if err != nil || !spec.IsAll() && (name == "" || result.Err == nil) {
		return result
	}
	if spec.Skill == "*" {
		notes := selection.PluginsLeftOut(&plugin.Reader{Tree: tree})
		return newSpecResult(spec, Fresh, result.Skills, append(result.Problems, notes...))
	}
	var whyNot skills.Problem
	if at := slices.IndexFunc(result.Problems, isError); at >= 0 {
		whyNot = result.Problems[at]
	}
	files := &selection.Tree{FS: os.DirFS(dir), Name: filepath.Base(dir)}
	match := files.MatchBeyond(ctx, spec, whyNot)
	chosen := skillsAt(tree, set, match.Paths, result)
	switch at := slices.IndexFunc(match.Problems, isError); {
	case len(chosen) > 0:
		return newSpecResult(spec, Fresh, chosen, concerning(spec, chosen, set.Problems()))
	case match.Referral != nil:
		return elsewhere(spec, match.Referral)
	case at >= 0:
		return newSpecResult(spec, Fresh, nil, match.Problems[at:at+1])
	}
	return result
}

// skillsAt returns a result's skills and those that these SKILL.md files are, under whichever path the scan met them.
func skillsAt(tree *skillfs.Tree, set *skills.Set, mains []string, result SpecResult) []*skills.Skill {
	dirs := map[string]bool{}
	for _, skill := range result.Skills {
		dirs[skill.Dir] = true
	}
	for _, main := range mains {
		if realDir, _, err := tree.Resolve(tree.Root, path.Dir(main)); err == nil {
			dirs[tree.ToOS(realDir)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(set.All()), func(s *skills.Skill) bool {
		return !dirs[s.Dir] || result.Spec.IsAll() && s.Internal
	})
}

func elsewhere(spec skills.Spec, referral *source.Referral) SpecResult {
	name, _ := spec.Plugin()
	err := skills.Errorf(skills.CodePluginSkipped,
		"the plugin %q lies in %.200q, and a spec without an owner is never fetched; "+
			"to fetch it, name the marketplace's repo, as in OWNER/REPO:%s", name, referral.Source.Address, spec.Skill)
	if spec.Remote() != "" {
		err = skills.Errorf(skills.CodePluginSkipped,
			"the plugin %q has moved to %.200q since the start; a refresh fetches it", name, referral.Source.Address)
	}
	problem := skills.ProblemOf(err, skills.CodePluginSkipped, skills.SeverityError)
	result := newSpecResult(spec, Fresh, nil, []skills.Problem{problem})
	result.referral = referral
	return result
}

// IsElsewhere reports whether the spec names a plugin in another repo or in an
// archive. After [SelectIn], [Request.Following] fetches it.
func (r SpecResult) IsElsewhere() bool { return r.referral != nil }

// Following returns the request for the plugins that a checkout of its repo
// refers to. The repo's own host is not asked. Other results are left out.
func (r Request) Following(results []SpecResult) Request {
	r.Specs, r.referrals = nil, map[skills.Spec]source.Referral{}
	for _, result := range results {
		if result.IsElsewhere() {
			r.Specs = append(r.Specs, result.Spec)
			r.referrals[result.Spec] = *result.referral
		}
	}
	return r
}

// gatherFromCheckout takes the referrals of a checkout as the host's answer.
func (j *job) gatherFromCheckout() {
	j.host.access.Outcome = freshness.Answered
	for _, t := range j.targets {
		t.referral = &referral{Referral: j.referrals[t.spec], spec: t.spec}
	}
}
