package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/internal/gitfiles"
	"github.com/skilldriver/skilldriver/skills"
)

func (a *app) validateCommand() *cobra.Command {
	var failOnWarnings bool
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check skills strictly against the Agent Skills specification",
		Long: `Check skills strictly against the Agent Skills specification, check their flow files, and look
for invisible characters that could hide instructions from a reviewer.

PATH is a SKILL.md, or a directory to search at any depth. The exit status is 1 if there is an error.`,
		Example: `  skilldriver validate .agents/skills/deploy
  skilldriver validate --fail-on-warnings .`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			all := &skills.Validation{Problems: []skills.Problem{}}
			home, _ := os.UserHomeDir() // without one, the user has no ignore rules
			git := gitfiles.New(home)
			for _, path := range paths {
				one, err := skills.Validate(cmd.Context(), path, git)
				if err != nil {
					return err
				}
				all.Skills += one.Skills
				all.Problems = append(all.Problems, one.Problems...)
			}
			if err := a.print(all, func(w io.Writer) { writeValidation(w, all) }); err != nil {
				return err
			}
			if all.Count(skills.SeverityError) > 0 || failOnWarnings && len(all.Problems) > 0 {
				return exitStatus(1)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&failOnWarnings, "fail-on-warnings", false, "exit 1 on warnings too")
	return cmd
}

func writeValidation(w io.Writer, v *skills.Validation) {
	for _, p := range v.Problems {
		fmt.Fprintln(w, oneLine(fmt.Sprintf("%s:%d: %s: %s", p.Path, p.Line, p.Severity, p.Message)))
	}
	if len(v.Problems) == 0 {
		fmt.Fprintf(w, "%s checked: all valid\n", english.Plural(v.Skills, "skill", ""))
		return
	}
	fmt.Fprintf(w, "%s checked: %s, %s\n", english.Plural(v.Skills, "skill", ""),
		english.Plural(v.Count(skills.SeverityError), "error", ""),
		english.Plural(v.Count(skills.SeverityWarning), "warning", ""))
}
