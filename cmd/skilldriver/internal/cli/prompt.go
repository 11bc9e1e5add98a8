package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver"
)

// promptResult is the JSON of prompt.
type promptResult struct {
	ID     string `json:"id"`
	Prompt string `json:"prompt"`
}

func (a *app) promptCommand() *cobra.Command {
	return a.query(&cobra.Command{
		Use:   "prompt SKILL [ARGUMENT...]",
		Short: "Start up and print a skill's instructions, filled in, as a task for an agent",
		Long: `Start up and print a skill's instructions, filled in, as a task for an agent.

A fetched or catalog skill is copied to the temporary directory, where it stays
for a day. Put -- before arguments that start with a dash.`,
		Example: `  claude -p "$(skilldriver prompt deploy staging --skill acme/kit:deploy)"`,
		Args:    cobra.MinimumNArgs(1),
	}, func(ctx context.Context, agent *skilldriver.Agent, args []string) error {
		skill, err := a.findSkill(agent.View(ctx), args[0])
		if err != nil {
			return err
		}
		prompt, err := agent.Prompt(ctx, skill.ID, args[1:]...)
		if err != nil {
			return err
		}
		return a.print(promptResult{skill.ID, prompt}, func(w io.Writer) { _, _ = io.WriteString(w, prompt) })
	})
}
