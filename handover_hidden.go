package skilldriver

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/internal/launch"
	"github.com/skilldriver/skilldriver/skills"
)

// This file keeps hidden skills from a harness that would find them by itself.

// projectOrigin is the origin of the skills in Dir.
func (h *Handover) projectOrigin() skills.Origin {
	if checkouts := h.agent.run.Checkouts(); len(checkouts) == 1 {
		return checkouts[0].ScanConfig().Origin
	}
	return skills.Origin{Source: skills.SourceWorkDir}
}

func (h *Handover) skillsToTurnOff() (off []launch.Skill) {
	for _, skill := range h.hidden {
		off = append(off, launch.Skill{Name: skill.Name, File: skill.File})
	}
	return off
}

// checkUnnamedAgent reports the hidden skills, for a command in which no word names the
// harness. It returns an error if that command must not run.
func (h *Handover) checkUnnamedAgent(flagsComeLast bool) error {
	cause := "no word of the command is " + h.plan.Harness + ", so it cannot be given the flag that turns the skill off"
	if flagsComeLast {
		cause = "the flag that turns the skill off comes last, and the command may not pass it on"
	}
	cause += "; name " + h.plan.Harness + " in the command, or remove the skill"
	var problems []Problem
	var refusal error
	for _, skill := range h.hidden {
		problem := stillLoadable(skill, cause)
		if problem.Severity == skills.SeverityError && (!flagsComeLast || h.agent.cfg.Strict) {
			refusal = errors.Join(refusal, skills.Errorf(problem.Code, "%s", problem.Message))
		} else {
			problems = append(problems, problem)
		}
	}
	h.agent.tell(new(knownProblems), problems)
	return refusal
}

// reportLateHiding tells of each skill that comes to be hidden while the harness runs, until ctx ends.
func (h *Handover) reportLateHiding(ctx context.Context) {
	var known knownProblems
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.changed:
		}
		var problems []Problem
		for _, skill := range h.publication.HiddenSince(ctx, h.agent.Skills()) {
			problems = append(problems, stillLoadable(skill, "a skill can be turned off only at the start; start it again"))
		}
		if ctx.Err() == nil {
			h.agent.tell(&known, problems)
		}
	}
}

func stillLoadable(skill harness.HiddenSkill, cause string) Problem {
	what := skill.ID + " from " + filepath.Dir(skill.File)
	if skill.RivalsRequired {
		what += " in place of a required skill"
	}
	problem := Problem{
		Code: skills.CodePublishFailed, Severity: skills.SeverityWarning, Path: skill.File,
		Message: fmt.Sprintf("the agent can load %s, although %s. The cause: %s", what, skill.Reason, cause),
	}
	if skill.Blocked {
		problem.Code = skills.CodeBlocked
	}
	if skill.Blocked || skill.RivalsRequired {
		problem.Severity = skills.SeverityError
	}
	return problem
}
