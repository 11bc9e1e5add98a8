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
	sync := verb("sync", 0, "Bring the named subscriptions, and the agent's own, up to date")
	sync.Example = "  skilldriver catalog sync --registry https://skills.example.com --subscription team"
	sync.RunE = func(cmd *cobra.Command, _ []string) error { return a.syncCatalog(cmd.Context()) }

	status := verb("status", 0, "Show each subscription's state, version, last sync and last error")
	status.RunE = a.withCatalog(catalog.OpenOrCopy, nil)

	revoke := verb("revoke ID", 1, "Hide a subscription at once, also from running servers, until it is restored")
	revoke.Example = "  skilldriver catalog revoke team --registry https://skills.example.com"
	revoke.RunE = a.withCatalog(catalog.Open, (*catalog.Catalog).Revoke)

	restore := verb("restore ID", 1, "Undo a local revocation")
	restore.RunE = a.withCatalog(catalog.Open, (*catalog.Catalog).Restore)

	commands := []*cobra.Command{sync, status, revoke, restore}
	for _, cmd := range commands {
		a.accept(cmd, "catalog", "registry", "subscription", "cache-dir", "offline", "max-stale")
		a.ignore(cmd, "workdir", "skill", "require", "repo", "setup", "no-setup", "dir", "no-home",
			"git-base", "lock", "tool", "webhook", "sync-interval", "allow-source", "deny-source", "no-usage")
	}
	return group("catalog", "Sync, inspect and revoke the local copy of registry subscriptions", commands...)
}

// syncCatalog prints the status also after a failure, which may be one subscription's.
func (a *app) syncCatalog(ctx context.Context) error {
	if a.config.Registry == "" || a.config.Offline {
		return usagef("catalog sync needs --registry URL, and cannot be --offline")
	}
	cfg, err := a.config.CatalogConfig()
	if err != nil {
		return err
	}
	c, err := catalog.Open(ctx, cfg)
	if err != nil {
		return err
	}
	defer c.Close()
	err = c.Tick(ctx)
	if ctx.Err() != nil {
		return err
	}
	if err == nil && len(c.Subscriptions()) == 0 {
		err = usagef("there is nothing to sync: the registry gives this token no subscription of its own, " +
			"so name one with --subscription")
	}
	return errors.Join(err, a.printCatalog(ctx, c, true))
}

// withCatalog returns a command's function that opens a catalog that exists,
// makes the change, if there is one, and prints the status.
func (a *app) withCatalog(
	open func(context.Context, catalog.Config) (*catalog.Catalog, error),
	change func(c *catalog.Catalog, ctx context.Context, subscription string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		cfg, err := a.config.CatalogConfig()
		if err != nil {
			return err
		}
		if cfg.Path, err = existingCatalog(cfg); err != nil {
			return err
		}
		c, err := open(ctx, cfg)
		if err != nil {
			return err
		}
		defer c.Close()
		if change != nil {
			if err := change(c, ctx, args[0]); err != nil {
				return err
			}
		}
		return a.printCatalog(ctx, c, false)
	}
}

// existingCatalog keeps a revocation from landing in a new file that no server
// reads. Without a registry or a token, it takes the cache's only catalog.
func existingCatalog(cfg catalog.Config) (string, error) {
	file, err := cfg.File()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(file); err == nil || cfg.Path != "" {
		return file, err
	}
	dir := filepath.Dir(file)
	entries, _ := os.ReadDir(dir) // none is reported below
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return filepath.Ext(entry.Name()) != ".db" })
	account := cfg.Client.Account()
	identified := account.Registry != "" && account.TokenDigest != ""
	if identified || len(entries) == 0 {
		const advice = "`skilldriver catalog sync` makes one"
		return "", fmt.Errorf("%s has no catalog for this registry and agent; %s", dir, advice)
	}
	if len(entries) > 1 {
		const advice = "give --registry and SKILLDRIVER_REGISTRY_TOKEN, or --catalog"
		return "", usagef("%s has %d catalogs; %s", dir, len(entries), advice)
	}
	return filepath.Join(dir, entries[0].Name()), nil
}

// catalogStatus is the JSON of the catalog commands.
type catalogStatus struct {
	Catalog       string           `json:"catalog"`
	Subscriptions []catalog.Status `json:"subscriptions"`
}

func (a *app) printCatalog(ctx context.Context, c *catalog.Catalog, synced bool) error {
	list, err := c.Status(ctx)
	nothingToShow := synced && len(list) == 0 && !a.json
	if err != nil || nothingToShow {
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
		count, version := strconv.Itoa(s.Skills), strconv.FormatInt(s.Version, 10)
		rows = append(rows, []string{s.ID, subscriptionState(s), count, version, lastSync, lastError})
	}
	heading := []string{"SUBSCRIPTION", "STATE", "SKILLS", "VERSION", "LAST SYNC", "LAST ERROR"}
	return a.table(catalogStatus{c.Path(), list}, heading, rows)
}

func subscriptionState(s catalog.Status) string {
	switch {
	case s.TokenRevoked:
		return "token revoked"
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
