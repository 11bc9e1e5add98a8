package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/proc"
	"github.com/skilldriver/skilldriver/skills"
)

// beginAgent begins the start-up that the settings describe, and shows its
// progress until hideProgress is called. The caller closes the agent.
func (a *app) beginAgent(ctx context.Context) (agent *skilldriver.Agent, hideProgress func(), err error) {
	cfg := a.config
	if len(cfg.Setup) > 0 && !cfg.NoSetup {
		proc.HideEnvironment() // the commands run a cloned repo's code, as this user
	}
	postponeCollection(cfg)
	bars := newProgress(a.stderr, a.verbose)
	cfg.OnStep, cfg.SetupOutput = bars.show, bars
	if !cfg.OneShot {
		cfg.OnProblems = func(problems []skills.Problem) {
			bars.finish()
			a.noteProblems(problems)
		}
	}
	agent, err = skilldriver.Begin(ctx, cfg)
	if err != nil {
		bars.finish()
	}
	return agent, bars.finish, err
}

// answer is what a command that starts up, answers and exits does with the agent.
type answer func(ctx context.Context, agent *skilldriver.Agent, args []string) error

// query makes cmd such a command. When --strict fails it, the answer is still printed.
func (a *app) query(cmd *cobra.Command, respond answer) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.config.OneShot = true
		agent, hideProgress, err := a.beginAgent(cmd.Context())
		if err != nil {
			return err
		}
		err = agent.Wait()
		hideProgress()
		if err == nil || errors.Is(err, skilldriver.ErrStrict) {
			err = errors.Join(respond(cmd.Context(), agent, args), err)
		}
		return errors.Join(err, agent.Close())
	}
	return a.acceptAllBut(cmd, slices.Concat(runningOnly, serveOnly)...)
}
