package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/terminal"
	"github.com/skilldriver/skilldriver/skills"
)

// listing is the result of list and search.
type listing struct {
	skills   iter.Seq[skills.Skill]
	total    int
	problems []skills.Problem
}

func (a *app) listCommand() *cobra.Command {
	return a.query(&cobra.Command{
		Use:   "list",
		Short: "Start up and list the skills",
		Example: `  skilldriver list
  skilldriver list --skill 'acme/kit:*' --no-home --json`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, agent *skilldriver.Agent, _ []string) error {
		view := agent.View(ctx)
		all := listing{view.All(), view.Len(), append(view.Problems(), view.Unusable()...)}
		return a.printListing(all, "No skills. Add one under .agents/skills, or name some with --skill or --dir.")
	})
}

func (a *app) searchCommand() *cobra.Command {
	var limit int
	cmd := a.query(&cobra.Command{
		Use:   "search QUERY",
		Short: "Start up and search the skills, best first",
		Example: `  skilldriver search pdf
  skilldriver search --dir ./skills 'refund a double charge'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if limit < 1 {
				return usagef("--limit must be at least 1")
			}
			return cobra.MinimumNArgs(1)(cmd, args)
		},
	}, func(ctx context.Context, agent *skilldriver.Agent, args []string) error {
		view := agent.View(ctx)
		found, total := view.Search(ctx, strings.Join(args, " "), limit)
		return a.printListing(listing{slices.Values(found), total, view.Problems()}, "No skill matches.")
	})
	cmd.Flags().IntVar(&limit, "limit", 10, "show at most `N` skills")
	return cmd
}

func (a *app) printListing(l listing, ifEmpty string) error {
	if a.json {
		return l.writeJSON(a.stdout)
	}
	defer a.noteProblems(l.problems)
	if l.total == 0 {
		a.note("%s", ifEmpty)
		return nil
	}
	var rows [][]string
	for s := range l.skills {
		description := skills.Shorten(oneLine(s.Description), 72)
		if s.ShadowedBy != "" {
			description = fmt.Sprintf("(shadowed by %s)", s.ShadowedBy)
		}
		rows = append(rows, []string{s.Name, s.ID, string(s.Source), description})
	}
	return a.table(nil, []string{"NAME", "ID", "SOURCE", "DESCRIPTION"}, rows)
}

// writeJSON encodes a skill at a time, so that a large catalog is not held twice.
func (l listing) writeJSON(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprint(out, "{\n  \"skills\": [")
	separator, end := "", ""
	for s := range l.skills {
		text, err := terminal.JSON(s, "    ")
		if err != nil {
			return err
		}
		fmt.Fprint(out, separator, "\n    ", text)
		separator, end = ",", "\n  "
	}
	problems, err := terminal.JSON(append([]skills.Problem{}, l.problems...), "  ")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s],\n  \"total\": %d,\n  \"problems\": %s\n}\n", end, l.total, problems)
	return out.Flush()
}
