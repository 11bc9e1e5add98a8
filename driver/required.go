package driver

import (
	"context"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// required is Config.RequiredSkills, resolved.
type required struct {
	requests []globalskills.Request
	local    []skills.Spec
}

func resolveRequired(cfg Config) (required, error) {
	requests, local, invalid := globalskills.Resolve(cfg.RequiredSkills, cfg.Host)
	if len(invalid) > 0 {
		return required{}, skills.Errorf(skills.CodeInvalidSpec, "a required skill is invalid: %s", invalid[0].Message)
	}
	return required{requests, local}, nil
}

// checkRequired checks the required skills that no fetch was to bring. They
// can only be judged at the end: a setup command or a sync may supply them.
func (r *Run) checkRequired(ctx context.Context, asked *plan) error {
	for _, request := range r.required.requests {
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
	for _, spec := range r.required.local {
		if !r.answered(ctx, spec) {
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
