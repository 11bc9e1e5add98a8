package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver"
)

func (a *app) prepareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prepare",
		Short: "Fill the cache with all that a later start needs, also offline",
		Long: `Fill the cache with all that a later start needs, also offline: the global skills
with all their files, the objects of the environment's repos, and the catalog.
It runs no setup and writes nothing in the working directory.

A cache that --cache-dir names is then readable by every user, with the private
repos in it, so that another user can start from an image.`,
		Example: `  skilldriver prepare --config agent.yaml --cache-dir /opt/skilldriver
  skilldriver serve --config agent.yaml --cache-dir /opt/skilldriver --offline`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, bars := a.config, newProgress(a.stderr, a.verbose)
			cfg.OnStep = bars.show
			prepared, err := skilldriver.Prepare(cmd.Context(), cfg)
			bars.finish()
			if a.json && prepared.Problems != nil {
				return errors.Join(err, a.print(prepared, nil))
			}
			a.noteProblems(prepared.Problems)
			if err != nil {
				return err
			}
			return a.print(prepared, func(w io.Writer) { writePrepared(w, prepared) })
		},
	}
	unused := slices.Concat(runningOnly, serveOnly, []string{"report"})
	return a.ignore(a.acceptAllBut(cmd, unused...), unused...)
}

func writePrepared(w io.Writer, p skilldriver.Prepared) {
	fmt.Fprintf(w, "%s holds %s, %s and %s.\n", p.CacheDir, english.Plural(p.Skills, "fetched skill", ""),
		english.Plural(len(p.Repos), "repo", "repos"), english.Plural(len(p.Subscriptions), "subscription", ""))
	if p.Shared {
		fmt.Fprintln(w, "Every user can read it.")
	} else {
		fmt.Fprintln(w, "Only you can read it. For another user, name a directory with --cache-dir.")
	}
}
