package cli

import (
	"cmp"
	"context"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/registry"
)

// memberNames shows the ids of humans, agents and the workspace as people know them.
type memberNames map[string]string

func (m memberNames) of(id string) string { return cmp.Or(m[id], id, "-") }

func namesIn(ctx context.Context, w *registry.Admin) (memberNames, error) {
	names := memberNames{w.ID: registry.Everyone}
	humans, err := w.Humans(ctx)
	if err != nil {
		return nil, err
	}
	for _, h := range humans {
		names[h.ID] = h.Name
	}
	agents, err := w.Agents(ctx)
	for _, agent := range agents {
		names[agent.ID] = agent.Name
	}
	return names, err
}

// adminList makes cmd print what load returns, under key in JSON.
func adminList[T any](
	a *app, cmd *cobra.Command, key string, load func(*registry.Admin, context.Context) ([]T, error),
	heading []string, row func(T, memberNames) []string,
) *cobra.Command {
	return a.admin(cmd, func(ctx context.Context, w *registry.Admin, _ []string) error {
		items, err := load(w, ctx)
		if err != nil {
			return err
		}
		names, err := namesIn(ctx, w)
		if err != nil {
			return err
		}
		return printList(a, key, items, heading, func(item T) []string { return row(item, names) })
	})
}

func (a *app) printToken(token registry.Token, err error) error {
	if err != nil {
		return err
	}
	return a.print(token, func(w io.Writer) {
		writeTable(w, [][]string{
			{"Holder:", token.HolderID()}, {"Token's id:", token.ID}, {"Token, shown only now:", token.Secret},
		})
	})
}

func (a *app) registryHumanCommand() *cobra.Command {
	remove := verb("remove HUMAN", 1, "Remove a human with their tokens and grants")
	heir := remove.Flags().String("heir", "", "the `HUMAN` who takes over their agents and skills")
	add := verb("add NAME", 1, "Add a human and print their token")
	set := verb("set HUMAN --admin[=false]", 1, "Say whether a human is an administrator")
	var administrator bool
	for _, cmd := range []*cobra.Command{add, set} {
		cmd.Flags().BoolVar(&administrator, "admin", false, "let their tokens administer the workspace, with --registry")
	}
	set.MarkFlagsOneRequired("admin")
	row := func(h registry.Human, _ memberNames) []string {
		return []string{h.ID, h.Name, strconv.FormatBool(h.Administrator)}
	}
	return group("human", "Manage the humans, who own agents and skills",
		adminList(a, verb("list", 0, "List the humans"), "humans", (*registry.Admin).Humans,
			[]string{"ID", "NAME", "ADMIN"}, row),
		a.admin(add, func(ctx context.Context, w *registry.Admin, args []string) error {
			if administrator {
				return a.printToken(w.AddAdministrator(ctx, args[0]))
			}
			return a.printToken(w.AddHuman(ctx, args[0]))
		}),
		a.admin(set, func(ctx context.Context, w *registry.Admin, args []string) error {
			return a.done(w.SetAdministrator(ctx, args[0], administrator))
		}),
		a.admin(remove, func(ctx context.Context, w *registry.Admin, args []string) error {
			return a.done(w.RemoveHuman(ctx, args[0], *heir))
		}))
}

func (a *app) registryAgentCommand() *cobra.Command {
	var owner, permission string
	add := verb("add NAME --owner HUMAN", 1, "Add an agent and print its token; it is read_only unless told otherwise")
	set := verb("set AGENT", 1, "Change an agent's owner, permission or global skills")
	for _, cmd := range []*cobra.Command{add, set} {
		cmd.Flags().StringVar(&owner, "owner", "", "the `HUMAN` as whom the agent acts")
		cmd.Flags().StringVar(&permission, "permission", "", "read_only or agent_scoped_mutation")
	}
	add.MarkFlagsOneRequired("owner")
	specs := set.Flags().StringArray("skill", nil, "a global skill's `SPEC`; these replace its list (repeatable)")
	noSkills := set.Flags().Bool("no-skills", false, "empty its list of global skills")
	set.MarkFlagsOneRequired("owner", "permission", "skill", "no-skills")
	set.MarkFlagsMutuallyExclusive("skill", "no-skills")
	return group("agent", "Manage the agents",
		adminList(a, verb("list", 0, "List the agents"), "agents", (*registry.Admin).Agents,
			[]string{"ID", "NAME", "OWNER", "PERMISSION"},
			func(g registry.Agent, names memberNames) []string {
				return []string{g.ID, g.Name, names.of(g.OwnerID), string(g.Permission)}
			}),
		a.admin(add, func(ctx context.Context, w *registry.Admin, args []string) error {
			granted := cmp.Or(registry.Permission(permission), registry.ReadOnly)
			return a.printToken(w.AddAgent(ctx, args[0], owner, granted))
		}),
		a.admin(set, func(ctx context.Context, w *registry.Admin, args []string) error {
			var err error
			if len(*specs) > 0 || *noSkills {
				err = w.SetAgentSkills(ctx, args[0], *specs)
			}
			if err == nil && owner+permission != "" {
				err = w.SetAgent(ctx, args[0], owner, registry.Permission(permission))
			}
			return a.done(err)
		}),
		a.registryAgentSkillsCommand(),
		a.admin(verb("remove AGENT", 1, "Remove an agent; its skills stay its owner's"),
			func(ctx context.Context, w *registry.Admin, args []string) error {
				return a.done(w.RemoveAgent(ctx, args[0]))
			}))
}
