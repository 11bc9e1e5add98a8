package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/terminal"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// listing is the result of list and search.
type listing struct {
	skills     iter.Seq[skills.Skill]
	total      int
	problems   []skills.Problem
	didYouMean []string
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
		all := listing{skills: view.All(), total: view.Len(), problems: append(view.Problems(), view.Unusable()...)}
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
		view, query := agent.View(ctx), strings.Join(args, " ")
		found, total := view.Search(ctx, query, limit)
		result := listing{skills: slices.Values(found), total: total, problems: view.Problems()}
		if total == 0 {
			result.didYouMean = view.Suggest(ctx, query)
		}
		return a.printListing(result, "No skill matches"+cmp.Or(text.DidYouMean(result.didYouMean), "."))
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
		encoded, err := terminal.JSON(s, "    ")
		if err != nil {
			return err
		}
		fmt.Fprint(out, separator, "\n    ", encoded)
		separator, end = ",", "\n  "
	}
	problems, err := terminal.JSON(append([]skills.Problem{}, l.problems...), "  ")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s],\n  \"total\": %d,\n", end, l.total)
	if len(l.didYouMean) > 0 {
		words, err := terminal.JSON(l.didYouMean, "  ")
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "  \"did_you_mean\": %s,\n", words)
	}
	fmt.Fprintf(out, "  \"problems\": %s\n}\n", problems)
	return out.Flush()
}
