package driver

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/skills"
)

// SkillsDir returns a private directory with a copy of each skill that a spec
// selected, as NAME/. If a selected skill loses its name, the copy is of the skill
// that has the name in [Run.Skills]. Each call brings the directory up to date,
// and it lasts until Close. What was written in a copy is then kept, in
// .skilldriver-kept in the working directory. If the process is killed, a later run does that.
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
		if err := entry.Protect(r.config.WorkDir); err != nil {
			return "", errors.Join(err, entry.Close())
		}
		r.exported = entry
	}
	selected := r.view(ctx).Selected()
	dir, problems := r.export(ctx, r.exported.Path(), r.config.WorkDir, selected)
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

// rescueEdits keeps what was written in the skills directories of runs that were killed.
func (r *Run) rescueEdits() {
	r.cache.Reclaim(func(entryDir, workDir string) error {
		_, problems := r.export(context.Background(), entryDir, cmp.Or(workDir, r.config.WorkDir), nil)
		if len(problems) > 0 {
			r.config.Logger.Warn("a killed run's "+SkillsDirVariable+" stays", "error", problems[0].Message)
			return errors.New(problems[0].Message)
		}
		return nil
	})
}

// export logs where edits went, since its problems last only until the next call.
func (r *Run) export(
	ctx context.Context, entryDir, workDir string, list []skills.Skill,
) (dir string, problems []skills.Problem) {
	dir = filepath.Join(entryDir, "skills")
	for _, problem := range (harness.Exporter{Dir: dir, KeepIn: workDir}).Export(ctx, list) {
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
