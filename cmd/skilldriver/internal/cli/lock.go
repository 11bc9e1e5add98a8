package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/globalskills"
)

const defaultLockFile = "skilldriver.lock"

func (a *app) lockCommand() *cobra.Command {
	var check, update bool
	cmd := &cobra.Command{
		Use:   "lock",
		Short: "Pin each global skill to a commit and a content digest",
		Long: `Write the commit and content digest of each global skill to the --lock file
(default ` + defaultLockFile + `). A start with --lock then uses exactly that content.

Specs that the file has already keep their pins, new ones are added, and those
that are no longer given are dropped. With no specs, the file's own are used.
With --registry and an agent's token, that agent's global skills are given too.`,
		Example: `  skilldriver lock --skill acme/kit:deploy --skill acme/sec@v2:audit
  skilldriver list --lock skilldriver.lock --skill acme/kit:deploy
  skilldriver lock --check
  skilldriver lock --update`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.lock(cmd.Context(), check, update) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&check, "check", false, "write nothing; exit 1 if a skill differs from its pin or its host is down")
	flags.BoolVar(&update, "update", false, "move every pin to what its host has now, and show what changed")
	cmd.MarkFlagsMutuallyExclusive("check", "update")
	a.ignore(cmd, "workdir", "repo", "setup", "no-setup", "dir", "no-home", "tool", "strict", "subscription")
	return a.accept(cmd, "skill", "require", "skills-from", "lock", "git-base", "fetch-timeout", "cache-dir", "offline",
		"allow-source", "deny-source", "registry", "catalog")
}

// lockOutcome is what `lock --json` prints.
type lockOutcome struct {
	File    string                     `json:"file"`
	Written bool                       `json:"written"`
	Drift   bool                       `json:"drift"` // why --check fails
	Skills  []globalskills.LockedSkill `json:"skills"`
	Changes []globalskills.Change      `json:"changes"`
}

func (a *app) lock(ctx context.Context, check, update bool) error {
	file := cmp.Or(a.config.Lock, defaultLockFile)
	old, err := globalskills.ReadLock(file)
	isNew := errors.Is(err, fs.ErrNotExist) && !check
	if err != nil && !isNew {
		return err
	}
	requests, err := a.resolveSpecs(ctx, old)
	if err != nil {
		return err
	}
	fetch := a.config.FetchConfig()
	keepPins := !check && !update
	if keepPins {
		fetch.Lock = old
	}
	next, problems := globalskills.MakeLock(ctx, fetch, requests)
	a.noteProblems(problems)
	if next == nil {
		return errors.New("not every skill could be had from its host, so no lock was written or checked")
	}
	out := lockOutcome{File: file, Skills: next.Skills(), Changes: old.Diff(next)}
	out.Written = !check && (len(out.Changes) > 0 || isNew)
	if out.Written {
		if err := next.Write(file); err != nil {
			return err
		}
	}
	out.Drift = check && a.drifted(ctx, requests, old, out.Changes)
	if err := a.print(out, func(w io.Writer) { out.write(w, keepPins) }); err != nil {
		return err
	}
	if out.Drift {
		return fmt.Errorf("%s is out of date; run `skilldriver lock --update`", file)
	}
	return nil
}

// drifted reports whether the changes call for a new lock. Commits that left a
// skill as it was do not, as long as the host still serves the pinned one.
func (a *app) drifted(
	ctx context.Context, requests []globalskills.Request, old *globalskills.Lock, changes []globalskills.Change,
) bool {
	if len(changes) == 0 {
		return false
	}
	if slices.ContainsFunc(changes, globalskills.Change.IsDrift) {
		return true
	}
	problems := old.Verify(ctx, a.config.FetchConfig(), requests)
	a.noteProblems(problems)
	return len(problems) > 0
}

// resolveSpecs resolves the specs of the settings and the registry, or else those of old.
func (a *app) resolveSpecs(ctx context.Context, old *globalskills.Lock) ([]globalskills.Request, error) {
	listed, err := a.config.ListedSkills()
	if err != nil {
		return nil, err
	}
	steered, err := a.registrySpecs(ctx)
	if err != nil {
		return nil, fmt.Errorf("the registry's global skills are not known, so no lock was written or checked: %w", err)
	}
	specs := slices.Concat(a.config.Skills, listed, a.config.Require, steered)
	if len(specs) == 0 && old == nil {
		return nil, usagef("there is nothing to lock; name skills with --skill, --require, --skills-from or --config")
	}
	if len(specs) == 0 {
		specs = old.Specs()
	}
	requests, local, problems := globalskills.Resolve(specs, a.config.Host())
	for _, spec := range local {
		a.note("warning: %s is not locked: only a spec with an owner or a URL is fetched", spec)
	}
	a.noteProblems(problems)
	if len(problems) > 0 {
		return nil, errors.New("a spec is invalid, so no lock was written or checked")
	}
	return requests, nil
}

func (o lockOutcome) write(w io.Writer, keptPins bool) {
	var rows [][]string
	for _, change := range o.Changes {
		rows = append(rows, changeRow(change))
	}
	writeTable(w, rows)
	switch {
	case o.Written:
		fmt.Fprintf(w, "Wrote %s.\n", o.File)
	case o.Drift:
	case len(o.Changes) > 0:
		fmt.Fprintf(w, "%s is up to date: the newer commits changed no locked skill.\n", o.File)
	case !keptPins:
		fmt.Fprintf(w, "%s is up to date.\n", o.File)
	default:
		fmt.Fprintf(w, "%s has these specs already; --update moves their pins.\n", o.File)
	}
}

func changeRow(c globalskills.Change) []string {
	skill := cmp.Or(c.New, c.Old)
	what, detail := "changed", fmt.Sprintf("%.12s", skill.Commit)
	switch {
	case c.Old == nil:
		what = "added"
	case c.New == nil:
		what = "removed"
	case !c.IsDrift():
		what, detail = "moved", fmt.Sprintf("%.12s -> %s, same digest", c.Old.Commit, detail)
	default:
		detail = fmt.Sprintf("%.12s -> %s", c.Old.Commit, detail)
	}
	return []string{what, skill.Spec, skill.Path, detail}
}
