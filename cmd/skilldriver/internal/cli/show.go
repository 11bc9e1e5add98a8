package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/skills"
)

// shownSkill is the JSON of show.
type shownSkill struct {
	skills.Skill
	Frontmatter json.RawMessage `json:"frontmatter"`
	Body        string          `json:"body"`
	Files       []skills.File   `json:"files"`
}

func (a *app) showCommand() *cobra.Command {
	return a.query(&cobra.Command{
		Use:   "show SKILL",
		Short: "Start up and print a skill, by its name or id",
		Example: `  skilldriver show deploy
  skilldriver show acme/kit:deploy --skill acme/kit:deploy --json`,
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, agent *skilldriver.Agent, args []string) error {
		skill, err := a.findSkill(agent.View(ctx), args[0])
		if err != nil {
			return err
		}
		result, err := readSkill(ctx, agent, skill)
		if err != nil {
			return err
		}
		return a.print(result, result.write)
	})
}

// findSkill also prints the problems that concern the skill.
func (a *app) findSkill(view *skills.View, ref string) (skills.Skill, error) {
	skill, err := view.Get(ref)
	if err != nil {
		a.noteProblems(view.Why(ref).Problems)
		return skill, fmt.Errorf("%w\n'skilldriver why' with the same arguments tells more", err)
	}
	a.noteProblems(view.Why(skill.ID).Problems)
	return skill, nil
}

func readSkill(ctx context.Context, agent *skilldriver.Agent, skill skills.Skill) (shownSkill, error) {
	result := shownSkill{Skill: skill}
	doc, err := skill.Content.Document(ctx)
	if err != nil {
		return result, err
	}
	if result.Body, err = agent.Renderer().Body(ctx, skill); err != nil {
		return result, err
	}
	if result.Frontmatter, err = doc.Frontmatter(); err != nil {
		return result, err
	}
	result.Files, err = skill.Content.Files(ctx)
	return result, err
}

func (s shownSkill) write(w io.Writer) {
	names := make([]string, len(s.Files))
	for i, file := range s.Files {
		names[i] = file.Path
	}
	more := []fact{{"description", s.Description}, {"files", strings.Join(names, ", ")}}
	writeFacts(w, append(facts(s.Skill), more...))
	fmt.Fprintf(w, "\n%s\n", strings.TrimRight(s.Body, "\n"))
}

// fact is one line of what show and why print about a skill.
type fact struct{ label, value string }

func facts(s skills.Skill) []fact {
	return []fact{
		{"name", s.Name}, {"id", s.ID}, {"kind", string(s.Kind)},
		{"source", string(s.Source)}, {"repo", s.Repo}, {"commit", s.Commit}, {"path", s.Path}, {"dir", s.Dir},
		{"spec", s.Spec}, {"subscription", s.Subscription}, {"shadowed by", s.ShadowedBy},
	}
}

// writeFacts writes those that have a value.
func writeFacts(w io.Writer, list []fact) {
	var rows [][]string
	for _, f := range list {
		if f.value != "" {
			rows = append(rows, []string{f.label + ":", f.value})
		}
	}
	writeTable(w, rows)
}
