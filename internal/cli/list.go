package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/skills"
)

// listing is the JSON of list and search.
type listing struct {
	Skills   []skills.Skill   `json:"skills"`
	Total    int              `json:"total"`
	Problems []skills.Problem `json:"problems"`
}

func (a *app) listCommand() *cobra.Command {
	return a.query(&cobra.Command{
		Use:   "list",
		Short: "Start up and list the skills",
		Example: `  skilldriver list
  skilldriver list --skill 'acme/kit:*' --no-home --json`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, s *session, _ []string) error {
		view := s.view(ctx)
		all := slices.AppendSeq(make([]skills.Skill, 0, view.Len()), view.All())
		return a.printListing(listing{all, len(all), append(view.Problems(), view.Unusable()...)}, "No skills. Add one under .agents/skills, or name some with --skill or --dir.")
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
	}, func(ctx context.Context, s *session, args []string) error {
		view := s.view(ctx)
		found, total := view.Search(ctx, strings.Join(args, " "), limit)
		return a.printListing(listing{found, total, view.Problems()}, "No skill matches.")
	})
	cmd.Flags().IntVar(&limit, "limit", 10, "show at most `N` skills")
	return cmd
}

func (a *app) printListing(l listing, ifEmpty string) error {
	if a.json {
		l.Problems = append([]skills.Problem{}, l.Problems...)
		return writeJSON(a.stdout, l)
	}
	defer a.noteProblems(l.Problems)
	if len(l.Skills) == 0 {
		a.note("%s", ifEmpty)
		return nil
	}
	rows := make([][]string, len(l.Skills))
	for i, s := range l.Skills {
		shadow := ""
		if s.ShadowedBy != "" {
			shadow = fmt.Sprintf("(shadowed by %s)", s.ShadowedBy)
		}
		rows[i] = []string{s.Name, s.ID, string(s.Source), cmp.Or(shadow, skills.Shorten(oneLine(s.Description), 72))}
	}
	return a.table(l, []string{"NAME", "ID", "SOURCE", "DESCRIPTION"}, rows)
}
