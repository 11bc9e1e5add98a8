package driver

import (
	"context"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/skills"
)

// SkillsDir returns a private directory with a copy of each skill that a spec
// selected, as NAME/. If a selected skill loses its name, the copy is of the skill
// that has the name in [Run.Skills]. Each call brings the directory up to date,
// and it lasts until Close.
//
// A skill that cannot be copied is a problem. If it is required, it is also the
// error, and the directory has the others.
func (r *Run) SkillsDir(ctx context.Context) (string, error) {
	r.exporting.Lock()
	defer r.exporting.Unlock()
	if r.life.Err() != nil {
		return "", errClosed
	}
	if r.exported == nil {
		entry, err := r.cache.Temp(ctx)
		if err != nil {
			return "", err
		}
		r.exported = entry
	}
	dir := filepath.Join(r.exported.Path(), "skills")
	selected := r.view(ctx).Selected()
	problems := harness.Export(ctx, dir, selected)
	r.update(func() { r.exportProblems = problems })
	if ctx.Err() != nil || len(problems) == 0 {
		return dir, ctx.Err()
	}
	for _, skill := range selected {
		_, err := os.Stat(filepath.Join(dir, harness.DirName(skill.Name)))
		if err != nil && skill.Priority == skills.PriorityRequired {
			return dir, copyError(skill, problems)
		}
	}
	return dir, nil
}

func copyError(skill skills.Skill, problems []skills.Problem) error {
	cause := problems[len(problems)-1] // a failure of the whole directory comes last
	for _, problem := range problems {
		if problem.Spec == skill.Spec {
			cause = problem
		}
	}
	return skills.Errorf(cause.Code, "the required skill %s cannot be put on disk: %s", skill.ID, cause.Message)
}
