package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/registry"
)

func (a *app) registryFleetCommands() []*cobra.Command {
	block := verb("block PATTERN", 1, "Withhold skills from every agent, by name, id, repo or digest")
	block.Long = `Withhold skills from every agent of the workspace, from whatever source it has them.

An agent obeys from its next sync on, and then also offline. ` + "`skilldriver why SKILL`" + ` shows a skill's digest.`
	block.Example = `  skilldriver registry block deploy --reason "It drops the wrong database"
  skilldriver registry block 'acme-evil/*'`
	reason := block.Flags().String("reason", "", "the `TEXT` that agents show as the cause")
	return []*cobra.Command{
		a.admin(block, func(ctx context.Context, w *registry.Admin, args []string) error {
			return a.done(w.Block(ctx, args[0], *reason))
		}),
		a.admin(verb("unblock PATTERN", 1, "Lift a block"),
			func(ctx context.Context, w *registry.Admin, args []string) error {
				return a.done(w.Unblock(ctx, args[0]))
			}),
		adminList(a, verb("blocks", 0, "List the blocks"), "blocks", (*registry.Admin).Blocks,
			[]string{"PATTERN", "SINCE", "REASON"},
			func(b registry.Block, _ memberNames) []string {
				return []string{b.Pattern, orNever(b.CreatedAt), b.Reason}
			}),
		a.registryUsageCommand(),
	}
}

func (a *app) registryAgentSkillsCommand() *cobra.Command {
	cmd := verb("skills AGENT", 1, "List the global skills that an agent gets at each start")
	return a.admin(cmd, func(ctx context.Context, w *registry.Admin, args []string) error {
		specs, err := w.AgentSkills(ctx, args[0])
		if err != nil {
			return err
		}
		return printList(a, "skills", specs, []string{"SPEC"}, func(spec string) []string { return []string{spec} })
	})
}

func (a *app) registryUsageCommand() *cobra.Command {
	var q registry.UsageQuery
	cmd := verb("usage", 0, "Show which agent has which revision, when it was last seen, and what is never loaded")
	cmd.Flags().StringVar(&q.Skill, "skill", "", "only this `SKILL` of the registry's, with each agent that has it")
	cmd.Flags().StringVar(&q.Agent, "agent", "", "only what this `AGENT` has and loads")
	return a.admin(cmd, func(ctx context.Context, w *registry.Admin, _ []string) error {
		usage, err := w.Usage(ctx, q)
		if err != nil {
			return err
		}
		return a.print(usage, func(w io.Writer) {
			writeTable(w, skillUsageRows(usage))
			fmt.Fprintln(w)
			if q.Skill != "" && len(usage.Skills) == 1 {
				writeTable(w, holderRows(usage.Skills[0]))
			} else {
				writeTable(w, agentUsageRows(usage))
			}
		})
	})
}

func skillUsageRows(usage registry.Usage) [][]string {
	rows := [][]string{{"SKILL", "ID OR SPEC", "LATEST", "LOADS", "LAST LOADED", "REVISIONS (AGENTS)"}}
	for _, skill := range usage.Skills {
		var held []string
		for _, r := range skill.Revisions {
			held = append(held, fmt.Sprintf("%.12s (%d)", r.Revision, r.Agents))
		}
		latest := cmp.Or(skill.Revision, "-")
		if skill.Deleted {
			latest = "deleted"
		}
		rows = append(rows, []string{
			skill.Name, cmp.Or(skill.ID, skill.Spec), latest, strconv.FormatInt(skill.Loads, 10),
			orNever(skill.LastLoadedAt), cmp.Or(strings.Join(held, ", "), "-"),
		})
	}
	return rows
}

func holderRows(skill registry.SkillUsage) [][]string {
	rows := [][]string{{"AGENT", "REVISION", "LOADS", "LAST SEEN"}}
	for _, h := range skill.Holders {
		rows = append(rows, []string{h.Name, h.Revision, strconv.FormatInt(h.Loads, 10), orNever(h.LastSeenAt)})
	}
	return rows
}

func agentUsageRows(usage registry.Usage) [][]string {
	rows := [][]string{{"AGENT", "LAST SEEN", "REVISIONS REPORTED"}}
	for _, agent := range usage.Agents {
		rows = append(rows, []string{agent.Name, orNever(agent.LastSeenAt), orNever(agent.ReportedAt)})
	}
	return rows
}

func orNever(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Format(time.RFC3339)
}
