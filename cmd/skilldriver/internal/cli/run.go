package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/internal/proc"
)

func (a *app) runCommand() *cobra.Command {
	var name string
	var mcp, repoMCP bool
	cmd := &cobra.Command{
		Use:   "run --harness NAME [flags] -- COMMAND [ARG...]",
		Short: "Start up, put the skills in a harness's own skill directory, and run it",
		Long: `Start up, put copies of the skills in the harness's own skill directory, and run
the command: inside the repo if there is one --repo, else in the working directory.

Signals go to the command, and its exit status is skilldriver's. The copies follow
changes and revocations while it runs, and are withdrawn when it ends. Git ignores
them. An edit to a local skill reaches its source, and other edits are kept.

A blocked or excluded skill that the harness would find by itself is turned off for
this run. For claude and codex, a word of the command must name the agent.`,
		Example: `  skilldriver run --harness claude --skill acme/kit:deploy --repo acme/app -- claude -p "Ship it"
  skilldriver run --harness codex --dir ~/skills -- codex
  skilldriver run --harness gemini --mcp --repo-mcp --repo acme/app -- gemini`,
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := harness.Lookup(name)
			if err != nil {
				return usagef("--harness: %w", err)
			}
			if len(args) == 0 {
				return usagef("there is no command to run; end the line with: -- %s", target.Name)
			}
			var options []skilldriver.HandoverOption
			if mcp {
				options = append(options, skilldriver.WithMCP)
			}
			if repoMCP {
				options = append(options, skilldriver.WithRepoMCP)
			}
			return a.runHarness(cmd.Context(), target.Name, options, args)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&name, "harness", "", "the agent's `NAME`: claude, codex, gemini or opencode")
	cmd.Flags().BoolVar(&mcp, "mcp", false, "give the agent this run's MCP tools, permitted, in place of copies")
	cmd.Flags().BoolVar(&repoMCP, "repo-mcp", false, "have the agent start the MCP servers that the repos declare")
	var names []string
	for _, known := range harness.Known() {
		names = append(names, known.Name)
	}
	// Both fail only for a flag that does not exist.
	_ = cmd.MarkFlagRequired("harness")
	_ = cmd.RegisterFlagCompletionFunc("harness", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return a.acceptAllBut(cmd, serveOnly...)
}

func (a *app) runHarness(ctx context.Context, name string, options []skilldriver.HandoverOption, args []string) error {
	proc.HideEnvironment()
	a.queueLog()
	a.setLogLevel(slog.LevelWarn)
	agent, hideProgress, err := a.beginAgent(ctx)
	if err != nil {
		return err
	}
	defer a.closeOrWarn(agent)
	err = agent.Wait()
	hideProgress()
	if err != nil {
		return err
	}
	limitHeap(ctx, agent)
	handover, err := agent.HandOver(ctx, name, options...)
	if err != nil {
		return err
	}
	defer a.closeOrWarn(handover)
	child := handover.Command(args[0], args[1:]...)
	if _, notFound := errors.AsType[*exec.Error](child.Err); child.Err != nil && !notFound {
		return child.Err
	}
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	a.flushLog() // before the command draws on the terminal
	return a.runChild(ctx, child)
}

// closeOrWarn leaves the exit status to the command, whatever becomes of tidying up.
func (a *app) closeOrWarn(closer io.Closer) {
	if err := closer.Close(); err != nil {
		a.note("warning: %v", err)
	}
}
