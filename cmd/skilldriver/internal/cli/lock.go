package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/filediff"
)

func (a *app) lockCommand() *cobra.Command {
	var options skilldriver.LockOptions
	cmd := &cobra.Command{
		Use:   "lock [--update | --diff | --check] [SPEC...]",
		Short: "Pin each global skill to a revision and a content digest",
		Long: `Write the revision and content digest of each global skill to the --lock file
(default ` + globalskills.DefaultLockFile + `). A start with --lock then uses exactly that content.

Specs that the file lacks are added, and every pin stays as it is, so several
configurations can share one file. With no specs, the file's own are used.
With --registry and an agent's token, that agent's global skills are given too.

--update, --diff and --check concern the pins of the specs that are given,
or only those of the SPEC arguments.`,
		Example: `  skilldriver lock --skill acme/kit:deploy --skill acme/sec@v2:audit
  skilldriver list --lock skilldriver.lock
  skilldriver lock --diff
  skilldriver lock --update acme/kit:deploy
  skilldriver lock --prune --config web.yaml --config ops.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && !movesPins(options) {
				return usagef("an argument names a pin for --update, --diff or --check; add a spec with --skill")
			}
			options.Only = args
			return a.lock(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.Update, "update", false, "move the pins to what their hosts have now")
	flags.BoolVar(&options.Diff, "diff", false, "write nothing; show what --update would change, line by line")
	flags.BoolVar(&options.Check, "check", false,
		"write nothing; exit 1 if a skill differs from its pin or its host is down")
	flags.BoolVar(&options.Prune, "prune", false, "drop the pins of the specs that are not given")
	cmd.MarkFlagsMutuallyExclusive("check", "update")
	a.ignore(cmd, "workdir", "repo", "depth", "sparse", "setup", "no-setup", "dir", "no-home", "tool", "strict",
		"subscription")
	return a.accept(cmd, "skill", "require", "skills-from", "lock", "git-base", "fetch-timeout", "cache-dir", "offline",
		"allow-source", "deny-source", "registry", "catalog")
}

func movesPins(options skilldriver.LockOptions) bool {
	return options.Update || options.Diff || options.Check
}

func (a *app) lock(ctx context.Context, options skilldriver.LockOptions) error {
	result, err := skilldriver.Lock(ctx, a.config, options)
	a.noteProblems(result.Problems)
	if err != nil {
		return err
	}
	err = a.print(result, func(w io.Writer) {
		writeChanges(w, result.Changes)
		writeLockSummary(w, result, options)
	})
	if err == nil && result.Drift {
		err = fmt.Errorf("%s is out of date; in place of --check, --diff shows the changes and --update accepts them",
			result.File)
	}
	return err
}

// writeChanges writes the files of each skill that has any, and last a table of all, where it stays on the screen.
func writeChanges(w io.Writer, changes []globalskills.Change) {
	var rows [][]string
	for _, change := range changes {
		row := changeRow(change)
		rows = append(rows, row)
		if len(change.Files) == 0 {
			continue
		}
		fmt.Fprintf(w, "=== %s\n", oneLine(row[1]+" "+row[2]))
		if change.OldUnavailable != "" {
			fmt.Fprintf(w, "The old content can no longer be had, so all the new files are shown: %s\n",
				oneLine(change.OldUnavailable))
		}
		writeFileChanges(w, change.Files)
		fmt.Fprintln(w)
	}
	writeTable(w, rows)
}

func writeLockSummary(w io.Writer, result skilldriver.LockResult, options skilldriver.LockOptions) {
	switch {
	case result.Written:
		fmt.Fprintf(w, "Wrote %s.\n", result.File)
	case result.Drift:
	case slices.ContainsFunc(result.Changes, globalskills.Change.IsDrift):
		fmt.Fprintln(w, "Nothing was written. To accept this, run the command with --update in place of --diff.")
	case len(result.Changes) > 0:
		fmt.Fprintf(w, "%s is up to date: the newer revisions changed no locked skill.\n", result.File)
	case movesPins(options):
		fmt.Fprintf(w, "%s is up to date.\n", result.File)
	default:
		fmt.Fprintf(w, "%s has these specs already; --update moves their pins.\n", result.File)
	}
	if len(result.Others) > 0 {
		fmt.Fprintf(w, "Pins of specs that were not given: %d. They stay, unless --prune drops them.\n",
			len(result.Others))
	}
}

func changeRow(c globalskills.Change) []string {
	skill := cmp.Or(c.New, c.Old)
	what, detail := "changed", skill.Commit
	switch {
	case c.Old == nil:
		what, detail = "added", strings.TrimSuffix(detail+", from "+skill.Locator, ", from ")
	case c.New == nil:
		what = "removed"
	case !c.IsDrift():
		what, detail = "moved", describeMove(c.Old, c.New)+", same digest"
	default:
		detail = describeMove(c.Old, c.New)
	}
	detail = filediff.Reveal(longHash().ReplaceAllString(detail, "$1"))
	return []string{what, filediff.Reveal(skill.Spec), filediff.Reveal(skill.Path), detail + cautions(c)}
}

// describeMove gives the locators only if the skill now lies elsewhere, or if nothing else has moved.
func describeMove(old, next *globalskills.LockedSkill) string {
	revisions, locators := old.Commit+" -> "+next.Commit, old.Locator+" -> "+next.Locator
	switch {
	case old.Commit == next.Commit && old.Locator != next.Locator:
		return locators
	case longHash().ReplaceAllString(old.Locator, "") != longHash().ReplaceAllString(next.Locator, ""):
		return revisions + ", " + locators
	}
	return revisions
}

// longHash has a hash's first 12 digits as its group.
var longHash = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b([0-9a-f]{12})[0-9a-f]{28,}\b`) })

// cautions names what a reviewer must not miss among a skill's files.
func cautions(c globalskills.Change) string {
	var found []string
	addIf := func(caution string, is func(globalskills.FileChange) bool) {
		if slices.ContainsFunc(c.Files, is) {
			found = append(found, "; "+caution)
		}
	}
	addIf("new script", func(f globalskills.FileChange) bool { return f.NewScript })
	addIf("invisible characters", func(f globalskills.FileChange) bool { return f.Invisible })
	return strings.Join(found, "")
}
