package globalskills

import (
	"github.com/skilldriver/skilldriver/skills"
)

// withoutDenied drops the skills that were downloaded from where the source policy now forbids,
// and those that their own hosts have withdrawn.
func (j *job) withoutDenied(t *target, list []*skills.Skill) (kept []*skills.Skill, problems []skills.Problem) {
	if j.Host.Sources == nil && len(j.withdrawn) == 0 {
		return list, nil
	}
	urls := t.downloadURLs()
	for _, skill := range list {
		err := j.withdrawalOf(skill.Path)
		if from := urls[skill.Path]; from != "" && err == nil {
			err = j.Host.CheckURL(from)
		}
		if err == nil {
			kept = append(kept, skill)
			continue
		}
		problem := skills.ProblemOf(err, skills.CodeSourceDenied, skills.SeverityError)
		problem.Path = skill.Path
		problems = append(problems, problem)
	}
	return kept, problems
}
