package skilldriver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/skills"
)

// HideExport keeps the agent from taking the copies that [Agent.Export] left in
// dir for skills. Call it before the start, if a scan may reach dir.
func (c *Config) HideExport(dir string) {
	isCopy, visible := harness.Exporter{Dir: dir}.Wrote(), c.Visible
	c.Visible = func(ctx context.Context, skill *Skill) bool {
		return !isCopy(*skill) && (visible == nil || visible(ctx, skill))
	}
}

// Export does what `skilldriver export` does: it leaves each offered skill in
// dir/NAME/, and returns those that are there. It waits for the start. A later
// export updates and removes only what an export wrote, and nothing edited.
//
// A skill that cannot be written is a problem. That is also an error if the skill
// is required, if [Config.Strict] is set, or if dir cannot be written at all.
func (a *Agent) Export(ctx context.Context, dir string) ([]Skill, []Problem, error) {
	if err := a.Wait(); err != nil {
		return nil, nil, err
	}
	list := slices.Collect(a.View(ctx).All())
	list = slices.DeleteFunc(list, func(skill Skill) bool { return skill.ShadowedBy != "" })
	problems := harness.Exporter{Dir: dir, ForAgents: true}.Export(ctx, list)

	var err error
	failed := map[string]bool{}
	for _, problem := range problems {
		if problem.Severity != skills.SeverityError {
			continue
		}
		if problem.Path != "" {
			return nil, problems, errors.New("the skills cannot be exported")
		}
		id, _, _ := strings.Cut(problem.Message, ": ")
		failed[id] = true
	}
	for _, skill := range list {
		if failed[skill.ID] && (a.cfg.Strict || skill.Priority == skills.PriorityRequired) {
			err = skills.Errorf(skills.CodePublishFailed, "the skill %s is needed, and cannot be exported", skill.ID)
		}
	}
	return slices.DeleteFunc(list, func(skill Skill) bool { return failed[skill.ID] }), problems, cmp.Or(ctx.Err(), err)
}
