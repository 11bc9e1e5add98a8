package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/settings"
)

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Start up, and leave each skill in DIR/NAME/",
		Long: `Start up, and leave a copy of each offered skill in DIR/NAME/, for an image build,
a CI job or an init container.

A later export updates and removes only what an export wrote, and nothing edited.`,
		Example: "  skilldriver export ~/.claude/skills --require acme/kit:deploy",
		Args:    cobra.ExactArgs(1),
	}
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if args[0] == "" {
			return usagef("the directory's name is empty")
		}
		a.config.HideExport(settings.ExpandHome(args[0]))
		return nil
	}
	return a.query(cmd, a.export)
}

type exportResult struct {
	Skills   []skilldriver.Skill   `json:"skills"`
	Problems []skilldriver.Problem `json:"problems"`
}

func (a *app) export(ctx context.Context, agent *skilldriver.Agent, args []string) error {
	exported, problems, err := agent.Export(ctx, settings.ExpandHome(args[0]))
	result := exportResult{
		Skills:   append([]skilldriver.Skill{}, exported...),
		Problems: append([]skilldriver.Problem{}, slices.Concat(agent.View(ctx).Problems(), problems)...),
	}
	printErr := a.print(result, func(w io.Writer) {
		a.noteProblems(result.Problems)
		if err == nil {
			fmt.Fprintf(w, "Skills in %s: %d\n", args[0], len(exported))
		}
	})
	if errors.Is(err, skilldriver.ErrStrict) {
		return printErr // the start has this error already
	}
	return errors.Join(err, printErr)
}
