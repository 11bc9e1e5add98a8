package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/skills"
)

func (a *app) whyCommand() *cobra.Command {
	return a.query(&cobra.Command{
		Use:   "why SKILL",
		Short: "Start up and tell where a skill came from, or why it is missing",
		Example: `  skilldriver why deploy
  skilldriver why deploy --config agent.yaml --json`,
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		e := s.Why(ctx, args[0], s.filter)
		if e.Skill != nil {
			if err := mcpserver.CheckExtension(ctx, *e.Skill); err != nil {
				e.Reasons = append(e.Reasons, err.Error())
			}
		}
		return a.print(e, func(w io.Writer) { writeExplanation(w, e) })
	})
}

func writeExplanation(w io.Writer, e skills.Explanation) {
	var pairs [][]string
	if e.Found {
		fmt.Fprintf(w, "%s is available.\n", e.Query)
	} else {
		fmt.Fprintf(w, "%s is not available.\n", e.Query)
	}
	if e.Skill != nil {
		pairs = facts(*e.Skill)
	}
	for _, origin := range e.AlsoAt {
		pairs = append(pairs, []string{"also at", describeOrigin(origin)})
	}
	for _, other := range e.Shadows {
		pairs = append(pairs, []string{"shadows", fmt.Sprintf("%s (%s)", other.ID, describeOrigin(other.Origin))})
	}
	for _, reason := range e.Reasons {
		pairs = append(pairs, []string{"note", reason})
	}
	for _, problem := range e.Problems {
		pairs = append(pairs, []string{string(problem.Severity), problem.String()})
	}
	writeFacts(w, append(pairs, []string{"nearest names", strings.Join(e.Near, ", ")}))
}

func describeOrigin(o skills.Origin) string {
	text := oneLine(fmt.Sprintf("%s %s %s", o.Source, cmp.Or(o.Repo, o.Subscription), o.Path))
	if o.Spec != "" {
		text += ", by the spec " + o.Spec
	}
	return text
}
