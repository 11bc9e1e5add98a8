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
// and it lasts until Close. What was written in a copy is then kept, in
// .skilldriver-kept in the working directory.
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
	selected := r.view(ctx).Selected()
	dir, problems := r.export(ctx, selected)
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

// export needs r.exporting. It logs where edits went, since its problems last only until the next call.
func (r *Run) export(ctx context.Context, list []skills.Skill) (dir string, problems []skills.Problem) {
	dir = filepath.Join(r.exported.Path(), "skills")
	for _, problem := range (harness.Exporter{Dir: dir, KeepIn: r.config.WorkDir}).Export(ctx, list) {
		if problem.Code == skills.CodeEditKept {
			r.config.Logger.Warn("in " + SkillsDirVariable + ", " + problem.Message)
		} else {
			problems = append(problems, problem)
		}
	}
	return dir, problems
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
