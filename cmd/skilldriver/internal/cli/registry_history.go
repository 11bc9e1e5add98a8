package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/registry"
)

// withVersions runs cmd on a skill and the versions that follow it.
func (a *app) withVersions(
	cmd *cobra.Command, run func(ctx context.Context, w *registry.Admin, skill string, versions []int64) error,
) *cobra.Command {
	return a.admin(cmd, func(ctx context.Context, w *registry.Admin, args []string) error {
		var versions []int64
		for _, arg := range args[1:] {
			version, err := strconv.ParseInt(arg, 10, 64)
			if err != nil {
				return usagef("%q is not a version; `registry skill history` shows their numbers", arg)
			}
			versions = append(versions, version)
		}
		return run(ctx, w, args[0], versions)
	})
}

func (a *app) skillHistoryCommand() *cobra.Command {
	cmd := verb("history SKILL", 1, "List a skill's revisions, newest first; also a deleted one's")
	return a.admin(cmd, func(ctx context.Context, w *registry.Admin, args []string) error {
		revisions, err := w.History(ctx, args[0])
		if err != nil {
			return err
		}
		heading := []string{"VERSION", "AT", "ACTOR", "ACTION", "SIZE", "FROM"}
		return printList(a, "revisions", revisions, heading, func(r registry.Revision) []string {
			from := fmt.Sprintf("%s %.12s", r.Source, r.Commit)
			if r.RestoredFrom != 0 {
				from = fmt.Sprint("version ", r.RestoredFrom)
			}
			return []string{
				fmt.Sprint(r.Version), timeCell(r.At), r.ActorName, string(r.Action), sizeText(r.Size), from,
			}
		})
	})
}

func (a *app) skillDiffCommand() *cobra.Command {
	cmd := verb("diff SKILL FROM TO", 3, "Compare two versions of a skill; version 0 has no files")
	return a.withVersions(cmd, func(ctx context.Context, w *registry.Admin, skill string, versions []int64) error {
		changes, err := w.Diff(ctx, skill, versions[0], versions[1])
		if err != nil {
			return err
		}
		return a.print(map[string][]registry.FileChange{"files": changes}, func(out io.Writer) {
			writeFileChanges(out, changes)
		})
	})
}

func (a *app) skillRestoreCommand() *cobra.Command {
	cmd := verb("restore SKILL VERSION", 2, "Bring back a version as a new revision; also of a deleted skill")
	return a.withVersions(cmd, func(ctx context.Context, w *registry.Admin, skill string, versions []int64) error {
		s, err := w.Restore(ctx, skill, versions[0])
		if err != nil {
			return err
		}
		return a.print(s, func(out io.Writer) {
			fmt.Fprintf(out, "%s (%s) is at version %d, with the files of version %d\n",
				s.Slug, s.ID, s.Revision, versions[0])
		})
	})
}

func (a *app) skillPurgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "purge SKILL [VERSION...] --yes",
		Short: "Remove earlier versions of a skill, or all of the skill, for good",
		Args:  cobra.MinimumNArgs(1),
	}
	yes := cmd.Flags().Bool("yes", false, "confirm; this cannot be undone")
	return a.withVersions(cmd, func(ctx context.Context, w *registry.Admin, skill string, versions []int64) error {
		if !*yes {
			return usagef("a purge cannot be undone; confirm it with --yes")
		}
		purged, err := w.Purge(ctx, skill, versions...)
		if err != nil {
			return err
		}
		return a.print(purged, func(out io.Writer) {
			fmt.Fprintf(out, "Purged the versions %v of %s.\n", purged.Versions, purged.ID)
			if len(purged.Kept) > 0 {
				fmt.Fprintf(out, "Other revisions or skills still have: %s\n", strings.Join(purged.Kept, ", "))
			}
		})
	})
}

func (a *app) registryAuditCommand() *cobra.Command {
	var r registry.AuditRequest
	cmd := verb("audit", 0, "List who changed what, newest first")
	cmd.Flags().IntVar(&r.Limit, "limit", 100, "show this many entries, up to 10000")
	cmd.Flags().Int64Var(&r.Before, "before", 0, "only the entries before this `NUMBER`")
	return a.admin(cmd, func(ctx context.Context, w *registry.Admin, _ []string) error {
		entries, err := w.Audit(ctx, r)
		if err != nil {
			return err
		}
		if n := len(entries); n > 0 && entries[n-1].Number > 1 && !a.json {
			defer a.note("There are more; --before %d shows them.", entries[n-1].Number)
		}
		return printList(a, "entries", entries, []string{"NUMBER", "AT", "ACTOR", "ACTION", "DETAILS"}, auditRow)
	})
}

func auditRow(e registry.AuditEntry) []string {
	var details []string
	for _, key := range slices.Sorted(maps.Keys(e.Details)) {
		details = append(details, key+"="+e.Details[key])
	}
	return []string{fmt.Sprint(e.Number), timeCell(e.At), e.ActorName, e.Action, strings.Join(details, " ")}
}
