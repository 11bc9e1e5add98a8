package skills

import (
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Explanation tells where a skill came from, or why it is missing.
type Explanation struct {
	Query string `json:"query"`
	Found bool   `json:"found"`
	Skill *Skill `json:"skill,omitempty"`
	// Digest is the [Digest] of the skill, by which a registry can block it.
	Digest string `json:"digest,omitempty"`
	// AlsoAt lists the other places at which the same skill was reached.
	AlsoAt []Origin `json:"also_at,omitempty"`
	// Shadows lists the different skills that lose their name to this one.
	Shadows []Skill `json:"shadows,omitempty"`
	// Reasons say why the skill is missing, or what limits its use.
	Reasons []string `json:"reasons,omitempty"`
	// Problems are those that concern the skill or may explain its absence.
	Problems []Problem `json:"problems,omitempty"`
	Near     []string  `json:"near,omitempty"`
}

// Why explains a skill, which ref names as for [View.Get]. It is for whoever
// runs the harness: unlike the rest of a view, it tells of hidden skills.
func (v *View) Why(ref string) Explanation {
	e := Explanation{Query: gitsyntax.RedactSpec(ref)}
	i := v.find(ref, v.allowed)
	e.Found = i >= 0
	if e.Found {
		i = v.listedAs(i)
	} else {
		i = v.find(ref, func(int) bool { return true })
		e.Near = v.near(ref)
	}
	spec, err := ParseSpec(ref)
	if i >= 0 {
		v.describe(&e, i)
	} else if err != nil {
		e.Problems = append(e.Problems, ProblemOf(err, CodeInvalidSpec, SeverityError))
	}
	for _, p := range v.Problems() {
		relevant := e.Skill != nil && isAbout(p, e.Skill) || e.Skill == nil && mayExplainAbsence(p, spec)
		repeats := func(earlier Problem) bool { return earlier.Message == p.Message && earlier.Path == p.Path }
		if relevant && !slices.ContainsFunc(e.Problems, repeats) {
			e.Problems = append(e.Problems, p)
		}
	}
	return e
}

func (v *View) describe(e *Explanation, i int) {
	skill := v.skill(i)
	e.Skill, e.AlsoAt = &skill, v.otherPlaces(i)
	e.Digest, _ = Digest(v.perCaller.ctx, v.entries[i].skill.Content) // a skill that cannot be read has none
	if e.Found && skill.ShadowedBy == "" {
		start, end := v.namesakes(v.entries[i].key().Name)
		for other := start; other < end; other++ {
			if other != i && v.listed(other) {
				e.Shadows = append(e.Shadows, v.skillAt(other, i))
			}
		}
	}
	if reason := v.hiddenBecause(i); reason != "" {
		e.Reasons = append(e.Reasons, reason)
	}
	if v.blockedByReservation(i) {
		e.Reasons = append(e.Reasons, "its name is kept for a required skill, which is missing")
	}
	if skill.ModelHidden {
		e.Reasons = append(e.Reasons, "it sets disable-model-invocation, or forbids implicit invocation in "+
			"agents/openai.yaml, so it is not offered to the model")
	}
	if skill.PersonHidden {
		e.Reasons = append(e.Reasons, "it sets user-invocable: false, so it is not offered as a prompt")
	}
	if len(v.missingTools(&skill)) > 0 {
		e.Reasons = append(e.Reasons, v.needsTools(&skill))
	}
}

// AlsoAt returns the other places at which one of the view's skills was reached.
// Like [View.Why], it is not filtered.
func (v *View) AlsoAt(skill *Skill) []Origin {
	start, end := v.withID(skill.ID)
	if start == end {
		return nil
	}
	return v.otherPlaces(max(start, v.best(start, end, v.allowed)))
}

// otherPlaces returns where the copies of entry i are.
func (m *mergedList) otherPlaces(i int) []Origin {
	var places []Origin
	for _, other := range m.copiesOf(i) {
		if other != i {
			places = append(places, m.entries[other].skill.Origin)
		}
	}
	return places
}

// isAbout reports whether the problem is about this skill or its source.
func isAbout(p Problem, s *Skill) bool {
	switch {
	case p.Code == CodeBlocked:
		return strings.HasPrefix(p.Message, blockedPrefix(s.ID))
	case p.Path != "":
		return p.Repo == s.Repo && s.Path != "" && skillfs.Within(p.Path, path.Dir(s.Path))
	case p.Code == CodeUnpinned:
		return s.Source == SourceGlobal
	case p.Spec != "":
		return p.Spec == s.Spec
	}
	sameRepo := p.Repo != "" && p.Repo == s.Repo
	sameSubscription := p.Subscription != "" && p.Subscription == s.Subscription
	return sameRepo || sameSubscription
}

// mayExplainAbsence reports whether the problem could be why nothing answers to spec.
func mayExplainAbsence(p Problem, spec Spec) bool {
	inOtherRepo := p.Repo != "" && !spec.InRepo(p.Repo)
	if spec.Skill == "" || inOtherRepo || p.Code == CodeBlocked {
		return false
	}
	name := FoldName(path.Base(spec.Dir()))
	if p.Spec != "" {
		asked, err := ParseSpec(p.Spec)
		if err != nil {
			return strings.Contains(FoldName(p.Spec), name)
		}
		wholeRepoFailed := asked.IsAll() && p.Path == ""
		if wholeRepoFailed || FoldName(path.Base(asked.Dir())) == name {
			return true
		}
	}
	if p.Code == CodePluginSkipped && p.Severity == SeverityWarning {
		return true // any of the plugins that * left out may have the skill
	}
	if p.Path != "" {
		pathHasName := FoldName(dirName(p.Path)) == name || FoldName(path.Base(p.Path)) == name
		return pathHasName || p.Code == CodeSourceFailed
	}
	// A whole source that failed or was withdrawn may have held the skill.
	sourceFailed := p.Spec == "" && (p.Severity == SeverityError || p.Subscription != "")
	namedRepoFailed := spec.Repo != "" && p.Repo != "" && p.Code != CodeSkillNotFound
	return sourceFailed || namedRepoFailed
}
