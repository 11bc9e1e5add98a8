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
that are no longer given are dropped. With no specs, the file's own are used.`,
		Example: `  skilldriver lock --skill acme/kit:deploy --skill acme/sec@v2:audit
  skilldriver list --lock skilldriver.lock --skill acme/kit:deploy
  skilldriver lock --check
  skilldriver lock --update`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.lock(cmd.Context(), check, update) },
	}
	cmd.Flags().BoolVar(&check, "check", false, "write nothing; exit 1 if --update would change the file, or if a host cannot be asked")
	cmd.Flags().BoolVar(&update, "update", false, "move every pin to what its host has now, and show what changed")
	cmd.MarkFlagsMutuallyExclusive("check", "update")
	return a.accept(cmd, "skill", "require", "skills-from", "lock", "git-base", "fetch-timeout", "cache-dir", "offline")
}

// lockOutcome is what `lock --json` prints.
type lockOutcome struct {
	File    string                     `json:"file"`
	Written bool                       `json:"written"`
	Skills  []globalskills.LockedSkill `json:"skills"`
	Changes []globalskills.Change      `json:"changes"`
}

func (a *app) lock(ctx context.Context, check, update bool) error {
	file := cmp.Or(a.settings.lock, defaultLockFile)
	old, err := globalskills.ReadLock(file)
	if err != nil && (check || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	next, err := a.makeLock(ctx, old, check || update)
	if err != nil {
		return err
	}
	out := lockOutcome{File: file, Skills: next.Skills(), Changes: old.Diff(next)}
	if out.Written = !check && (len(out.Changes) > 0 || old == nil); out.Written {
		if err := next.Write(file); err != nil {
			return err
		}
	}
	if err := a.print(out, func(w io.Writer) { out.write(w, check || update) }); err != nil {
		return err
	}
	if check && len(out.Changes) > 0 {
		return fmt.Errorf("%s is out of date; run `skilldriver lock --update`", file)
	}
	return nil
}

// makeLock locks the specs of the settings. Unless fresh is set, it keeps old's pins.
func (a *app) makeLock(ctx context.Context, old *globalskills.Lock, fresh bool) (*globalskills.Lock, error) {
	specs, err := a.globalSpecs(ctx)
	if err != nil {
		return nil, err
	}
	if specs = slices.Concat(specs, a.settings.required); len(specs) == 0 {
		if specs = old.Specs(); old == nil {
			return nil, usagef("there is nothing to lock; name skills with --skill, --require, --skills-from or --config")
		}
	}
	cfg := globalskills.Config{Host: a.settings.host(), Cache: a.settings.cache(), Timeout: a.settings.fetchTimeout, Logger: a.log}
	if !fresh {
		cfg.Lock = old
	}
	requests, local, problems := globalskills.Resolve(specs, cfg.Host)
	for _, spec := range local {
		a.note("warning: %s is not locked: only a spec with an owner or a URL is fetched", spec)
	}
	var lock *globalskills.Lock
	if len(problems) == 0 {
		lock, problems = globalskills.MakeLock(ctx, cfg, requests)
	}
	if a.noteProblems(problems); lock == nil {
		return nil, errors.New("not every skill could be had from its host, so no lock was written or checked")
	}
	return lock, nil
}

func (o lockOutcome) write(w io.Writer, fresh bool) {
	var rows [][]string
	for _, change := range o.Changes {
		rows = append(rows, changeRow(change))
	}
	writeTable(w, rows)
	switch {
	case o.Written:
		fmt.Fprintf(w, "Wrote %s.\n", o.File)
	case len(o.Changes) > 0:
	case fresh:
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
	case c.Old.Digest == c.New.Digest:
		what, detail = "moved", fmt.Sprintf("%.12s -> %s, same digest", c.Old.Commit, detail)
	default:
		detail = fmt.Sprintf("%.12s -> %s", c.Old.Commit, detail)
	}
	return []string{what, skill.Spec, skill.Path, detail}
}
