package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/internal/proc"
	"github.com/skilldriver/skilldriver/skills"
)

func (a *app) runCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "run --harness NAME [flags] -- COMMAND [ARG...]",
		Short: "Start up, put the skills in a harness's own skill directory, and run it",
		Long: `Start up, put copies of the skills in the harness's own skill directory, and run
the command: inside the repo if there is one --repo, else in the working directory.

Signals go to the command, and its exit status is skilldriver's. The copies follow
changes and revocations while it runs, and are withdrawn when it ends. Git ignores
them, and nothing else is overwritten or removed.`,
		Example: `  skilldriver run --harness claude --skill acme/kit:deploy --repo acme/app -- claude -p "Ship it"
  skilldriver run --harness codex --dir ~/skills -- codex`,
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := harness.Lookup(name)
			if err != nil {
				return usagef("--harness: %w", err)
			}
			if len(args) == 0 {
				return usagef("there is no command to run; end the line with: -- %s", h.Name)
			}
			return a.runHarness(cmd.Context(), h, args)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&name, "harness", "", "the agent's `NAME`: claude, codex, gemini or opencode")
	var completions []string
	for _, h := range harness.Known() {
		completions = append(completions, h.Name)
	}
	// Both fail only for a flag that does not exist.
	_ = cmd.MarkFlagRequired("harness")
	_ = cmd.RegisterFlagCompletionFunc("harness", cobra.FixedCompletions(completions, cobra.ShellCompDirectiveNoFileComp))
	return a.accept(cmd, slices.Concat(sourceFlags, []string{"no-watch", "refresh"})...)
}

func (a *app) runHarness(ctx context.Context, h harness.Harness, args []string) error {
	proc.HideEnvironment()
	s, err := a.start(ctx, true)
	if err != nil {
		return err
	}
	child := exec.Command(args[0], args[1:]...)
	child.Stdin, child.Stdout, child.Stderr, child.Dir = a.stdin, a.stdout, a.stderr, s.WorkDir()
	if checkouts := s.Checkouts(); len(checkouts) == 1 {
		child.Dir = checkouts[0].Dir
	}
	published := harness.Publish(h, child.Dir)
	defer func() {
		// The exit status is the command's, whatever becomes of tidying up.
		if err := errors.Join(published.Close(), s.Close()); err != nil {
			a.note("warning: %v", err)
		}
	}()

	skillsDir, err := s.SkillsDir(ctx)
	if err != nil {
		return err
	}
	child.Env = proc.Environ(driver.SkillsDirVariable+"="+skillsDir, "PWD="+child.Dir)
	view := s.view(ctx)
	problems := slices.DeleteFunc(view.Problems(), func(p skills.Problem) bool { return p.Code != skills.CodePublishFailed }) // SkillsDir's
	problems = append(problems, published.Update(ctx, slices.Collect(view.All()))...)
	a.noteProblems(problems)
	if err := a.checkPublished(problems); err != nil {
		return err
	}
	defer s.keepPublished(ctx, published, problems)()
	return a.runChild(ctx, child)
}

// checkPublished applies --strict and --require to the problems of publishing.
func (a *app) checkPublished(problems []skills.Problem) error {
	for _, p := range problems {
		if p.Severity != skills.SeverityError {
			continue
		}
		if a.settings.strict {
			return errors.New("not every skill could be published, and --strict is set")
		}
		for _, raw := range a.settings.required {
			everySkill := p.Spec == "" && p.Path != ""
			if spec, _ := skills.ParseSpec(raw); everySkill || p.Spec == spec.String() {
				return fmt.Errorf("the required skill %s could not be published", spec)
			}
		}
	}
	return nil
}

// keepPublished keeps both directories of skills current until stop is called.
// Signals do not end it, because the command may outlive them.
func (s *session) keepPublished(ctx context.Context, published *harness.Publication, known []skills.Problem) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var following sync.WaitGroup
	following.Go(func() {
		published.Follow(ctx, s.Skills(), s.filter, func(_ []skills.Skill, problems []skills.Problem) {
			s.app.noteProblems(slices.DeleteFunc(slices.Clone(problems), func(p skills.Problem) bool { return slices.Contains(known, p) }))
			known = problems
			_, _ = s.SkillsDir(ctx) // it exists, so only the end of ctx can fail this
		})
	})
	return func() {
		cancel()
		following.Wait()
	}
}
