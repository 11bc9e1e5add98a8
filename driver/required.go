package driver

import (
	"context"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// checkRequired checks the required skills that no fetch was to bring. They
// can only be judged at the end: a setup command or a sync may supply them.
func (r *Run) checkRequired(ctx context.Context, asked *plan) error {
	requests, local, _ := globalskills.Resolve(r.cfg.RequiredSkills, r.cfg.Host)
	for _, request := range requests {
		if slices.ContainsFunc(asked.fetches, func(f *fetch) bool { return f.answers(request) }) {
			continue
		}
		set, err := r.checkoutOf(request).selection.Skills(ctx)
		if err == nil {
			err = require(request.Specs, set)
		}
		if err != nil {
			return err
		}
	}
	for _, spec := range local {
		if r.placeOf(ctx, spec) == nil && !r.loaded(ctx, spec) {
			return missingError(spec, []skills.Problem{r.notOnDisk(ctx, spec)})
		}
	}
	return nil
}

// require fails, with the cause, if a spec names nothing in the set.
func require(specs []skills.Spec, set *skills.Set) error {
	for _, spec := range specs {
		asked := func(s *skills.Skill) bool { return s.Spec == spec.String() }
		if len(spec.Select(set.All())) == 0 && !slices.ContainsFunc(set.All(), asked) {
			return missingError(spec, set.Problems())
		}
	}
	return nil
}

func missingError(spec skills.Spec, problems []skills.Problem) error {
	cause := skills.Problem{Code: skills.CodeSkillNotFound, Message: "there is no such skill"}
	for _, p := range slices.Backward(problems) {
		if p.Severity == skills.SeverityError && (p.Spec == spec.String() || cause.Spec != spec.String()) {
			cause = p
		}
	}
	return skills.Errorf(cause.Code, "the required skill %s is missing: %s", spec, cause.Message)
}
