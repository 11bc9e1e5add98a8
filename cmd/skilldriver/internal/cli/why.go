package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/skills"
)

func (a *app) whyCommand() *cobra.Command {
	return a.query(&cobra.Command{
		Use:   "why SKILL",
		Short: "Start up and tell where a skill came from, or why it is missing",
		Example: `  skilldriver why deploy
  skilldriver why deploy --config agent.yaml --json`,
		Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, agent *skilldriver.Agent, args []string) error {
		explanation := agent.Why(ctx, args[0])
		return a.print(explanation, func(w io.Writer) { writeExplanation(w, explanation) })
	})
}

func writeExplanation(w io.Writer, e skills.Explanation) {
	var lines []fact
	if e.Found {
		fmt.Fprintf(w, "%s is available.\n", e.Query)
	} else {
		fmt.Fprintf(w, "%s is not available.\n", e.Query)
	}
	if e.Skill != nil {
		lines = append(facts(*e.Skill), fact{"digest", e.Digest})
	}
	for _, origin := range e.AlsoAt {
		lines = append(lines, fact{"also at", describeOrigin(origin)})
	}
	for _, other := range e.Shadows {
		lines = append(lines, fact{"shadows", fmt.Sprintf("%s (%s)", other.ID, describeOrigin(other.Origin))})
	}
	for _, reason := range e.Reasons {
		lines = append(lines, fact{"note", reason})
	}
	for _, problem := range e.Problems {
		lines = append(lines, fact{string(problem.Severity), problem.String()})
	}
	writeFacts(w, append(lines, fact{"nearest names", strings.Join(e.Near, ", ")}))
}

func describeOrigin(o skills.Origin) string {
	text := oneLine(fmt.Sprintf("%s %s %s", o.Source, cmp.Or(o.Repo, o.Subscription), o.Path))
	if o.Spec != "" {
		text += ", by the spec " + o.Spec
	}
	return text
}
