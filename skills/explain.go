package skills

import (
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// Explanation tells where a skill came from, or why it is missing.
type Explanation struct {
	Query string `json:"query"`
	Found bool   `json:"found"`
	Skill *Skill `json:"skill,omitempty"`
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
	e := Explanation{Query: gitsyntax.Redact(ref)}
	i := v.find(ref, v.allowed)
	if e.Found = i >= 0; e.Found {
		i = v.listedAs(i)
	} else {
		i = v.find(ref, func(int) bool { return true })
		e.Near = v.near(ref)
	}
	if i >= 0 {
		v.describe(&e, i)
	}
	spec, err := ParseSpec(ref)
	if err != nil && i < 0 {
		e.Problems = append(e.Problems, ProblemOf(err, CodeInvalidSpec, SeverityError))
	}
	for _, p := range v.Problems() {
		relevant := e.Skill != nil && concerns(p, e.Skill) || e.Skill == nil && explains(p, spec)
		if relevant && !slices.ContainsFunc(e.Problems, func(q Problem) bool { return q.Message == p.Message && q.Path == p.Path }) {
			e.Problems = append(e.Problems, p)
		}
	}
	return e
}

func (v *View) describe(e *Explanation, i int) {
	skill := v.skill(i)
	e.Skill = &skill
	e.AlsoAt = v.AlsoAt(&skill)
	if e.Found && skill.ShadowedBy == "" {
		for other, end := v.namesakes(v.rows[i].key.Name); other < end; other++ {
			if other != i && v.passes(other) {
				e.Shadows = append(e.Shadows, v.skillAt(other, i))
			}
		}
	}
	if !v.visible(i) {
		e.Reasons = append(e.Reasons, "it is filtered out by the visibility rules (the include and exclude patterns)")
	}
	if skill.ModelHidden {
		e.Reasons = append(e.Reasons, "it sets disable-model-invocation, so it is not offered to the model")
	}
	if len(v.missingTools(&skill)) > 0 {
		e.Reasons = append(e.Reasons, v.needsTools(&skill))
	}
}

// AlsoAt returns the other places at which one of the view's skills was reached.
// Like [View.Why], it is not filtered.
func (v *View) AlsoAt(skill *Skill) []Origin {
	i, found := v.position(skill.Key())
	if !found {
		return nil
	}
	var places []Origin
	for other, end := v.namesakes(v.rows[i].key.Name); other < end; other++ {
		r := &v.rows[other]
		if r.family() != v.rows[i].family() {
			continue
		}
		if other != i {
			places = append(places, r.skill.Origin)
		}
		for _, twin := range r.twins {
			places = append(places, twin.Origin)
		}
	}
	return places
}

// concerns reports whether the problem is about this skill or its source.
func concerns(p Problem, s *Skill) bool {
	switch {
	case p.Path != "":
		return p.Repo == s.Repo && s.Path != "" && gitsyntax.Within(p.Path, path.Dir(s.Path))
	case p.Spec != "":
		return p.Spec == s.Spec
	}
	return p.Repo != "" && p.Repo == s.Repo || p.Subscription != "" && p.Subscription == s.Subscription
}

// explains reports whether the problem could be why nothing answers to spec.
func explains(p Problem, spec Spec) bool {
	if spec.Skill == "" || p.Repo != "" && !spec.InRepo(p.Repo) {
		return false
	}
	name := FoldName(path.Base(spec.Dir()))
	if p.Spec != "" {
		asked, err := ParseSpec(p.Spec)
		if err != nil {
			return strings.Contains(FoldName(p.Spec), name)
		}
		if FoldName(path.Base(asked.Dir())) == name || asked.IsAll() && p.Path == "" {
			return true
		}
	}
	if p.Path != "" {
		return p.Code == CodeSourceFailed || FoldName(dirName(p.Path)) == name || FoldName(path.Base(p.Path)) == name
	}
	// A whole source that failed or was withdrawn may have held the skill.
	return p.Spec == "" && (p.Severity == SeverityError || p.Subscription != "") || spec.Repo != "" && p.Repo != "" && p.Code != CodeSkillNotFound
}
