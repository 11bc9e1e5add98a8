package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// requirement is what a run remembers of a required spec that has been met.
type requirement struct {
	// names are those that the spec's skills had when it was last met.
	names []string
	// firstID is the id of the first skill that met it.
	firstID string
}

// checkRequired returns the required specs that the served state does not meet,
// each with its error, and reports them. The caller holds r.reconciling.
func (r *Run) checkRequired(ctx context.Context, s *state) []match {
	var unmet []match
	var problems []skills.Problem
	requirements := map[skills.Spec]requirement{}
	check := r.newRequiredCheck(ctx, s)
	for _, m := range s.allMatches() {
		if !s.isRequired(m.spec) {
			continue
		}
		known := r.requirements[m.spec]
		names, err := check.usableNames(m)
		if err != nil {
			m.err = missingError(m.spec, err)
			unmet = append(unmet, m)
			problems = append(problems, specProblem(m.spec, m.err))
		} else {
			known.names = names
			known.firstID = cmp.Or(known.firstID, m.skills[0].ID)
			problems = append(problems, replacementWarning(m, known.firstID)...)
		}
		requirements[m.spec] = known
	}
	if ctx.Err() == nil {
		r.update(func() {
			r.requirements = requirements
			if r.started.Load() { // until then, the start's error says it
				r.requiredProblems = problems
			}
		})
	}
	return unmet
}

// replacementWarning tells that an ownerless spec, which any source can meet,
// now means another skill.
func replacementWarning(m match, firstID string) []skills.Problem {
	id := m.skills[0].ID
	if id == firstID || m.spec.Remote() != "" || m.spec.IsAll() {
		return nil
	}
	return []skills.Problem{{
		Code: skills.CodeShadowed, Severity: skills.SeverityWarning, Spec: m.spec.String(),
		Message: fmt.Sprintf("the required skill %s was %s, and is now %s; require an id to keep to one",
			m.spec, firstID, id),
	}}
}

// reservedNames are the names that only a required skill may have, even while it
// is missing. Until a spec has been met, its own word for the skill stands in.
func (r *Run) reservedNames() []string {
	var names []string
	for _, spec := range r.state.required {
		known := r.requirements[spec].names
		if known == nil && !spec.IsAll() && !spec.IsPath() {
			known = []string{text.FoldName(spec.Skill)}
		}
		names = append(names, known...)
	}
	return names
}

// isKeptForAnother reports whether a required spec that is more than a bare name
// has had this name. A bare name must not hand it to a namesake.
func (r *Run) isKeptForAnother(s *state, name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(s.required, func(spec skills.Spec) bool {
		return !isBareName(spec) && slices.Contains(r.requirements[spec].names, text.FoldName(name))
	})
}

// requiredCheck asks the run's view whether the agent can use a required skill.
type requiredCheck struct {
	marks marks
	// view is the agent's.
	view *skills.View
	// passed has the selected skills that pass the gate, whatever tools they need.
	passed map[selectedName]skills.Skill
}

// selectedName is a folded name, and the spec that selected a skill of that name.
type selectedName struct{ name, spec string }

func (r *Run) newRequiredCheck(ctx context.Context, s *state) *requiredCheck {
	if len(s.required) == 0 {
		return nil
	}
	c := &requiredCheck{marks: s.marks(), view: r.view(ctx), passed: map[selectedName]skills.Skill{}}
	gated := r.manager.View(ctx, skills.Filter{})
	names := map[string]bool{}
	for _, m := range s.allMatches() {
		if s.isRequired(m.spec) {
			for _, skill := range m.skills {
				names[text.FoldName(skill.Name)] = true
			}
		}
	}
	for name := range names {
		c.addPassed(gated, name)
	}
	return c
}

// addPassed adds the required skills that have a folded name.
func (c *requiredCheck) addPassed(gated *skills.View, name string) {
	for skill := range gated.After(skills.Key{Name: name}) {
		if text.FoldName(skill.Name) != name {
			return
		}
		if skill.Priority != skills.PriorityRequired {
			continue
		}
		// An equal copy is listed once, for all the specs that selected it.
		for _, origin := range append(gated.AlsoAt(&skill), skill.Origin) {
			key := selectedName{name, origin.Spec}
			if _, seen := c.passed[key]; !seen || skill.ShadowedBy == "" {
				c.passed[key] = skill
			}
		}
	}
}

// usableNames returns the names under which the agent can load a spec's skills,
// or why it cannot load one. What the gate hides is no part of a "*".
func (c *requiredCheck) usableNames(m match) ([]string, error) {
	if m.err != nil {
		return nil, m.err
	}
	var names []string
	for _, skill := range m.skills {
		name := text.FoldName(skill.Name)
		listed, passes := c.passed[selectedName{name, c.marks[keyOf(skill)].spec.String()}]
		if !passes && m.spec.IsAll() {
			continue
		}
		if !passes {
			return nil, c.whyHidden(skill.ID)
		}
		if _, err := c.view.Get(listed.ID); err != nil {
			return nil, c.whyHidden(listed.ID)
		}
		if listed.ShadowedBy != "" {
			return nil, skills.Errorf(skills.CodeShadowed,
				"its name %q goes to %s, which is required too; require only one", skill.Name, listed.ShadowedBy)
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return nil, c.whyHidden(m.skills[0].ID)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (c *requiredCheck) whyHidden(id string) error {
	why, code := c.view.Why(id), skills.CodeSkillNotFound
	if slices.ContainsFunc(why.Problems, func(p skills.Problem) bool { return p.Code == skills.CodeBlocked }) {
		code = skills.CodeBlocked
	}
	reasons := append([]string{id + " is withheld"}, why.Reasons...)
	return skills.Errorf(code, "%s", strings.Join(reasons, ": "))
}

// missingError keeps the code of the cause.
func missingError(spec skills.Spec, cause error) error {
	problem := specProblem(spec, cause)
	return skills.Errorf(problem.Code, "the required skill %s is missing: %s", spec, problem.Message)
}

func joinErrors(unmet []match) error {
	var errs []error
	for _, m := range unmet {
		errs = append(errs, m.err)
	}
	return errors.Join(errs...)
}
