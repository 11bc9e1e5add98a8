package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/registry"
)

func (a *app) registrySkillCommand() *cobra.Command {
	list := verb("list", 0, "List every skill with whom it reaches")
	subscription := list.Flags().String("subscription", "", "only those in the subscription with this `ID`")
	deleted := list.Flags().Bool("deleted", false, "list the deleted skills instead, which can be restored")
	list.MarkFlagsMutuallyExclusive("subscription", "deleted")
	load := func(w *registry.Admin, ctx context.Context) ([]registry.Skill, error) {
		if *deleted {
			return w.DeletedSkills(ctx)
		}
		return w.Skills(ctx, *subscription)
	}
	set := verb("set SKILL", 1, "Change a skill's owner or visibility")
	owner := set.Flags().String("owner", "", "the `HUMAN` who owns it")
	visibility := set.Flags().String("visibility", "", "private or workspace")
	set.MarkFlagsOneRequired("owner", "visibility")
	grant := verb("grant SKILL HUMAN none|read|write|manage", 3, "Set what a human's agents may do with a skill")

	return group("skill", "Manage skills, their rights and their revisions; SKILL is an id or a slug",
		adminList(a, list, "skills", load,
			[]string{"ID", "SLUG", "VERSION", "OWNER", "VISIBILITY", "GRANTS", "SUBSCRIPTIONS"}, skillRightsRow),
		a.admin(set, func(ctx context.Context, w *registry.Admin, args []string) error {
			return a.done(w.SetSkill(ctx, args[0], *owner, registry.Visibility(*visibility)))
		}),
		a.admin(grant, func(ctx context.Context, w *registry.Admin, args []string) error {
			access := registry.Access(args[2])
			if access == "none" {
				access = registry.AccessNone
			}
			return a.done(w.Grant(ctx, args[0], args[1], access))
		}),
		a.admin(verb("remove SKILL", 1, "Delete a skill, without an approval; restore brings it back"),
			func(ctx context.Context, w *registry.Admin, args []string) error {
				return a.done(w.RemoveSkill(ctx, args[0]))
			}),
		a.skillHistoryCommand(), a.skillDiffCommand(), a.skillRestoreCommand(), a.skillPurgeCommand())
}

func skillRightsRow(s registry.Skill, names memberNames) []string {
	var grants []string
	for id, access := range s.Grants {
		grants = append(grants, names.of(id)+":"+string(access))
	}
	return []string{
		s.ID, s.Slug, strconv.FormatInt(s.Revision, 10),
		names.of(s.OwnerID), string(s.Visibility), commaCell(grants), commaCell(s.Subscriptions),
	}
}

func commaCell(items []string) string {
	return cmp.Or(strings.Join(slices.Sorted(slices.Values(items)), ","), "-")
}

func (a *app) registrySubscriptionCommand() *cobra.Command {
	one := func(use, short string, change func(*registry.Admin, context.Context, string) error) *cobra.Command {
		return a.admin(verb(use, 1, short), func(ctx context.Context, w *registry.Admin, args []string) error {
			return a.done(change(w, ctx, args[0]))
		})
	}
	two := func(use, short string, change func(*registry.Admin, context.Context, string, string) error) *cobra.Command {
		return a.admin(verb(use, 2, short), func(ctx context.Context, w *registry.Admin, args []string) error {
			return a.done(change(w, ctx, args[0], args[1]))
		})
	}
	row := func(s registry.Subscription, names memberNames) []string {
		var entitled []string
		for _, id := range s.Entitled {
			entitled = append(entitled, names.of(id))
		}
		return []string{s.ID, strconv.Itoa(s.Skills), commaCell(entitled)}
	}
	return group("subscription", "Manage the sets of skills that agents sync",
		adminList(a, verb("list", 0, "List the subscriptions"), "subscriptions", (*registry.Admin).Subscriptions,
			[]string{"ID", "SKILLS", "ENTITLED"}, row),
		one("add ID", "Make an empty subscription", (*registry.Admin).AddSubscription),
		one("remove ID", "Revoke a subscription for all; its skills stay in the registry",
			(*registry.Admin).RemoveSubscription),
		two("include ID SKILL", "Put a skill into a subscription", (*registry.Admin).Include),
		two("exclude ID SKILL", "Take a skill out of a subscription, also for later publishes",
			(*registry.Admin).Exclude),
		two("entitle ID AGENT|HUMAN|everyone", "Let an agent, a human's agents or all agents sync a subscription",
			(*registry.Admin).Entitle),
		two("withdraw ID AGENT|HUMAN|everyone", "Undo an entitlement", (*registry.Admin).Withdraw))
}
