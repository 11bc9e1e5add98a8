package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/catalog"
)

func (a *app) catalogCommand() *cobra.Command {
	return group("catalog", "Sync, inspect and revoke the local copy of registry subscriptions",
		a.catalogSubcommand(&cobra.Command{
			Use:     "sync",
			Short:   "Bring the named subscriptions, and the agent's own, up to date",
			Example: "  skilldriver catalog sync --registry https://skills.example.com --subscription team",
			Args:    cobra.NoArgs,
		}, syncCatalog),
		a.catalogSubcommand(&cobra.Command{
			Use:   "status",
			Short: "Show each subscription's state, version, last sync and last error",
			Args:  cobra.NoArgs,
		}, func(context.Context, *catalog.Catalog, []string) error { return nil }),
		a.catalogSubcommand(&cobra.Command{
			Use:     "revoke ID",
			Short:   "Hide a subscription at once, also from running servers, until it is restored",
			Example: "  skilldriver catalog revoke team --registry https://skills.example.com",
			Args:    cobra.ExactArgs(1),
		}, func(ctx context.Context, c *catalog.Catalog, args []string) error { return c.Revoke(ctx, args[0]) }),
		a.catalogSubcommand(&cobra.Command{
			Use:   "restore ID",
			Short: "Undo a local revocation",
			Args:  cobra.ExactArgs(1),
		}, func(ctx context.Context, c *catalog.Catalog, args []string) error { return c.Restore(ctx, args[0]) }),
	)
}

// catalogSubcommand makes cmd do its action and then print the status.
func (a *app) catalogSubcommand(cmd *cobra.Command, action func(context.Context, *catalog.Catalog, []string) error) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, syncing := cmd.Context(), cmd.Name() == "sync"
		if syncing && (a.settings.registry == "" || a.settings.offline) {
			return usagef("catalog sync needs --registry URL, and cannot be --offline")
		}
		cfg, err := a.catalogConfig()
		if err != nil {
			return err
		}
		if cfg.Path, err = a.catalogPath(cfg); cfg.Path != "" && !syncing {
			cfg.Path, err = a.existingCatalog(cfg)
		}
		if err != nil {
			return err
		}
		open := catalog.Open
		if cmd.Name() == "status" {
			open = a.openOrCopy
		}
		c, err := open(ctx, cfg)
		if err != nil {
			return err
		}
		defer c.Close()
		if err = action(ctx, c, args); err != nil && !syncing || ctx.Err() != nil {
			return err
		}
		return errors.Join(err, a.printCatalog(ctx, c, cfg.Path, syncing))
	}
	a.accept(cmd, "catalog", "registry", "subscription", "cache-dir", "offline", "max-stale")
	return a.ignore(cmd, "workdir", "skill", "require", "repo", "setup", "no-setup", "dir", "no-home", "git-base", "lock", "tool", "webhook", "sync-interval")
}

// ignore lets cmd be given source flags that do not concern it, so that one list
// of them does for it and for the agent's serve. They are not in its help.
func (a *app) ignore(cmd *cobra.Command, names ...string) *cobra.Command {
	for _, name := range names {
		hidden := *a.flags.Lookup(name)
		hidden.Hidden, hidden.Annotations = true, nil
		cmd.Flags().AddFlag(&hidden)
	}
	return cmd
}

func syncCatalog(ctx context.Context, c *catalog.Catalog, _ []string) error {
	if err := c.Tick(ctx); err != nil {
		return err
	}
	if len(c.Subscriptions()) == 0 {
		return usagef("there is nothing to sync: the registry gives this token no subscription of its own, so name one with --subscription")
	}
	return nil
}

// existingCatalog keeps a revocation from landing in a new file that no server
// reads. Without a registry or a token, it takes the cache's only catalog.
func (a *app) existingCatalog(cfg catalog.Config) (string, error) {
	_, err := os.Stat(cfg.Path)
	if err == nil || a.settings.catalog != "" {
		return cfg.Path, err
	}
	dir := filepath.Dir(cfg.Path)
	entries, _ := os.ReadDir(dir) // none is reported below
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return filepath.Ext(entry.Name()) != ".db" })
	switch account := cfg.Client.Account(); {
	case len(entries) == 0 || account.Registry != "" && account.TokenDigest != "":
		return "", fmt.Errorf("%s has no catalog for this registry and agent; `skilldriver catalog sync` makes one", dir)
	case len(entries) > 1:
		return "", usagef("%s has %d catalogs; give --registry and SKILLDRIVER_REGISTRY_TOKEN, or --catalog", dir, len(entries))
	}
	return filepath.Join(dir, entries[0].Name()), nil
}

func (a *app) printCatalog(ctx context.Context, c *catalog.Catalog, path string, synced bool) error {
	list, err := c.Status(ctx)
	if err != nil || synced && len(list) == 0 && !a.json {
		return err
	}
	var rows [][]string
	for _, s := range list {
		lastSync, lastError := "never", ""
		if !s.SyncedAt.IsZero() {
			lastSync = s.SyncedAt.Format(time.RFC3339)
		}
		if s.LastError != "" && !synced { // a sync's errors go to standard error
			lastError = s.FailedAt.Format(time.RFC3339) + " " + s.LastError
		}
		rows = append(rows, []string{s.ID, subscriptionState(s), strconv.Itoa(s.Skills), strconv.FormatInt(s.Version, 10), lastSync, lastError})
	}
	return a.table(struct {
		Catalog       string           `json:"catalog"`
		Subscriptions []catalog.Status `json:"subscriptions"`
	}{path, list}, []string{"SUBSCRIPTION", "STATE", "SKILLS", "VERSION", "LAST SYNC", "LAST ERROR"}, rows)
}

func subscriptionState(s catalog.Status) string {
	switch {
	case s.RevokedLocally:
		return "revoked locally"
	case !s.Active:
		return "revoked by the registry"
	case s.Stale:
		return "too old to serve"
	case s.LastError != "":
		return "failing"
	case s.SyncedAt.IsZero():
		return "not synced"
	}
	return "active"
}
