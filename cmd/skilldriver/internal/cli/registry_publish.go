package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/skills"
)

type publishOptions struct {
	entitle       []string
	prune, dryRun bool
}

type publishResult struct {
	DryRun   bool                 `json:"dry_run,omitempty"`
	Skills   []registry.Published `json:"skills"`
	Problems []skills.Problem     `json:"problems"`
}

func (a *app) registryPublishCommand() *cobra.Command {
	var options publishOptions
	cmd := &cobra.Command{
		Use:   "publish SUBSCRIPTION DIR|SPEC...",
		Short: "Copy a folder or repo of skills into a subscription",
		Long: `Copy a folder or repo of skills into a subscription, which is made if it is new.

A skill replaces the one published there under the same name, and keeps its id,
grants and revisions. It exits 1 if any skill could not be published; the others are.

With --lock, specs are published at their locked commits. Without a DIR or SPEC, all
of that file's are.`,
		Example: `  skilldriver registry publish team ./skills --entitle everyone
  skilldriver registry publish team 'acme/kit@v2:*' acme/ops:deploy --prune
  skilldriver registry publish team --lock skills.lock --dry-run --registry URL`,
		Args: cobra.MinimumNArgs(1),
	}
	cmd.Flags().StringArrayVar(&options.entitle, "entitle", nil,
		"also let `WHO` sync it: an agent, a human's agents or everyone (repeatable)")
	cmd.Flags().BoolVar(&options.prune, "prune", false,
		"take out the skills that these repos or folders had before and no longer have")
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "tell what would change, and change nothing")
	a.accept(cmd, "git-base", "fetch-timeout", "cache-dir", "lock", "allow-source", "deny-source")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 && a.config.Lock == "" {
			return usagef("give a directory or a spec to publish, or a lock file with --lock")
		}
		return nil
	}
	return a.admin(cmd, func(ctx context.Context, w *registry.Admin, args []string) error {
		found, err := a.gather(ctx, args[1:])
		defer found.close()
		if err != nil {
			return err
		}
		return a.publish(ctx, w, args[0], found, options)
	})
}

// gathered is the skills to publish. Fetched ones can be read until it is closed.
type gathered struct {
	skills   []skills.Skill
	problems []skills.Problem
	fetched  []*globalskills.Result
	// directories has the source of each skill from a directory, by the skill's Dir.
	directories map[string]directorySource
}

func (g *gathered) close() {
	for _, result := range g.fetched {
		result.Close()
	}
}

func (a *app) gather(ctx context.Context, sources []string) (*gathered, error) {
	g := &gathered{directories: map[string]directorySource{}}
	cfg := a.config.FetchConfig()
	if a.config.Lock != "" {
		var err error
		if cfg.Lock, err = globalskills.ReadLock(a.config.Lock); err != nil {
			return g, err
		}
		if len(sources) == 0 {
			sources = cfg.Lock.Specs()
		}
	}
	var sets []skills.Source
	for _, source := range sources {
		set, err := a.loadForPublishing(ctx, cfg, source, g)
		if err != nil {
			return g, err
		}
		sets = append(sets, withLoadFailuresAsErrors(set))
	}
	view := skills.NewManager(sets...).View(ctx, skills.Filter{})
	g.skills, g.problems = view.ByPrecedence(), view.Problems()
	for i, s := range g.skills {
		if source, found := g.directories[s.Dir]; found {
			g.skills[i].Spec, g.skills[i].Commit, g.skills[i].Publisher = source.name, source.commit, source.repo
		}
	}
	// Names that give one slug, as node.js and node-js do, take it in the same order in every registry.
	slices.SortStableFunc(g.skills, func(x, y skills.Skill) int { return strings.Compare(x.Key().Name, y.Key().Name) })
	if slices.ContainsFunc(g.problems, func(p skills.Problem) bool { return p.Code == skills.CodeStale }) {
		a.noteProblems(g.problems)
		return g, errors.New("nothing was published, because an old copy from the cache could replace newer skills; " +
			"try again when the git host answers")
	}
	if len(g.skills) == 0 {
		a.noteProblems(g.problems)
		return g, errors.New("no skill was found, so nothing was published")
	}
	return g, nil
}

// loadForPublishing loads a directory as --dir does, and a spec as --skill does.
func (a *app) loadForPublishing(
	ctx context.Context, cfg globalskills.Config, source string, g *gathered,
) (*skills.Set, error) {
	if info, err := os.Stat(source); err == nil && info.IsDir() {
		described, err := describeDirectory(cfg.Host, source)
		set := skills.Scan(ctx, driver.DirScan(driver.Config{CacheDir: a.config.CacheDir}, source))
		for _, s := range set.All() {
			g.directories[s.Dir] = described
		}
		return set, err
	}
	requests, _, problems := globalskills.Resolve([]string{source}, cfg.Host)
	if len(problems) > 0 && strings.Contains(source, "://") {
		return nil, usagef("%s", problems[0])
	}
	if !strings.Contains(source, ":") || len(requests) == 0 {
		return nil, usagef("%q is neither a directory nor a spec such as 'acme/kit:*' or acme/kit@v2:deploy",
			gitsyntax.Redact(source))
	}
	result := globalskills.Fetch(ctx, cfg, requests[0])
	g.fetched = append(g.fetched, result)
	return result.Set, nil
}

// withLoadFailuresAsErrors makes an error of each skill that failed to load, which a scan only warns of.
// Otherwise --prune would take a skill with a typing error away from its subscribers.
func withLoadFailuresAsErrors(set *skills.Set) *skills.Set {
	loaded := map[string]bool{}
	for _, s := range set.All() {
		loaded[path.Dir(s.Path)] = true
	}
	problems := slices.Clone(set.Problems())
	for i, p := range problems {
		aboutMainFile := skillfs.IsMain(p.Path) && p.Code != skills.CodeBadLink
		skillIsMissing := aboutMainFile && !loaded[path.Dir(p.Path)]
		if skillIsMissing || p.Code == skills.CodeSourceFailed {
			problems[i].Severity = skills.SeverityError
		}
	}
	return skills.NewSet(set.All(), problems)
}

func (a *app) publish(
	ctx context.Context, w *registry.Admin, subscription string, found *gathered, options publishOptions,
) error {
	publish, prune := w.Publish, w.Prune
	if options.dryRun {
		publish, prune, options.entitle = w.DryPublish, w.DryPrune, nil
	}
	done, problems, err := publish(ctx, subscription, found.skills)
	if err != nil {
		return err
	}
	// JSON shows an empty list as [], and nil as null.
	result := publishResult{DryRun: options.dryRun, Skills: []registry.Published{}, Problems: []skills.Problem{}}
	result.Skills = append(result.Skills, done...)
	result.Problems = append(append(result.Problems, found.problems...), problems...)
	isError := func(p skills.Problem) bool { return p.Severity == skills.SeverityError }
	incomplete := slices.ContainsFunc(result.Problems, isError)
	if options.prune && incomplete {
		defer a.note("Nothing was pruned, because some skills could not be read.")
	} else if options.prune {
		pruned, err := prune(ctx, subscription, done)
		if err != nil {
			return err
		}
		result.Skills = append(result.Skills, pruned...)
	}
	if !a.json {
		a.noteProblems(result.Problems)
	}
	if err := a.print(result, func(out io.Writer) { result.write(out, subscription) }); err != nil {
		return err
	}
	for _, who := range options.entitle {
		if err := w.Entitle(ctx, subscription, who); err != nil {
			return err
		}
	}
	if incomplete {
		return exitStatus(1)
	}
	return nil
}

func (r publishResult) write(w io.Writer, subscription string) {
	count := map[registry.Outcome]int{}
	for _, p := range r.Skills {
		count[p.Outcome]++
		switch {
		case p.Replaced != "":
			fmt.Fprintf(w, "%s: %s; it replaces %s\n", p.Slug, p.Outcome, p.Replaced)
		case p.Outcome == registry.Excluded:
			fmt.Fprintf(w, "%s: excluded; `registry subscription include` puts it back\n", p.Slug)
		case r.DryRun && p.Outcome != registry.Unchanged:
			fmt.Fprintf(w, "%s: %s\n", p.Slug, p.Outcome)
		}
	}
	fmt.Fprintf(w, "%s: %d added, %d updated, %d unchanged, %d pruned\n", subscription,
		count[registry.Added], count[registry.Updated], count[registry.Unchanged], count[registry.Pruned])
	if r.DryRun {
		fmt.Fprintln(w, "This was a dry run: nothing has changed.")
	}
}
