package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/cache"
)

func (a *app) cacheCommand() *cobra.Command {
	return group("cache", "Inspect and shrink the cache", a.cacheInfoCommand(), a.cachePruneCommand())
}

func (a *app) cacheInfoCommand() *cobra.Command {
	return a.accept(&cobra.Command{
		Use:     "info",
		Short:   "Show where the cache is, what it holds and how much of that is in use",
		Example: "  skilldriver cache info --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			info, err := a.config.Cache().Info(cmd.Context())
			if err != nil {
				return err
			}
			return a.print(info, func(w io.Writer) { writeCacheInfo(w, info) })
		},
	}, "cache-dir")
}

func writeCacheInfo(w io.Writer, info cache.Info) {
	row := func(name string, u cache.Usage) []string {
		return []string{name, strconv.Itoa(u.Entries), strconv.Itoa(u.InUse), sizeText(u.Bytes)}
	}
	rows := [][]string{{"AREA", "ENTRIES", "IN USE", "SIZE"}}
	for _, area := range info.Areas {
		rows = append(rows, row(string(area.Area), area.Usage))
	}
	fmt.Fprintf(w, "%s\n\n", info.Dir)
	writeTable(w, append(rows, row("total", info.Usage)))
	if info.CatalogBytes > 0 {
		fmt.Fprintf(w, "\nCatalogs take another %s, and are never pruned.\n", sizeText(info.CatalogBytes))
	}
}

func (a *app) cachePruneCommand() *cobra.Command {
	var policy cache.Policy
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove old entries and what crashes left, but nothing that is in use",
		Long: `Remove what crashes left, the entries that were not used lately, and then the
least recently used ones until the cache fits in --cache-max-size.

It is safe while other processes run: what they have open stays. So do catalogs,
the memory of which repos refused access, and any file that is not skilldriver's.`,
		Example: `  skilldriver cache prune
  skilldriver cache prune --unused-for 24h --cache-max-size 500MB
  skilldriver cache prune --all`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if policy.UnusedFor < 0 {
				return usagef("--unused-for must not be negative")
			}
			policy.All = policy.All || policy.UnusedFor == 0
			policy.MaxBytes = cmp.Or(a.config.CacheMaxSize, cache.DefaultMaxBytes)
			pruned, err := a.config.Cache().Prune(cmd.Context(), policy)
			if err != nil && pruned.Removed == 0 {
				return err
			}
			return errors.Join(err, a.print(pruned, func(w io.Writer) { writePruned(w, pruned) }))
		},
	}
	cmd.Flags().BoolVar(&policy.All, "all", false, "remove every entry that is not in use")
	cmd.Flags().DurationVar(&policy.UnusedFor, "unused-for", 30*24*time.Hour,
		"remove entries that were not used for this long")
	return a.accept(cmd, "cache-dir", "cache-max-size")
}

func writePruned(w io.Writer, pruned cache.Pruned) {
	writeTable(w, [][]string{
		{"Entries removed:", strconv.Itoa(pruned.Removed)},
		{"Kept because in use:", strconv.Itoa(pruned.InUse)},
		{"Freed:", sizeText(pruned.FreedBytes)},
		{"Left:", sizeText(pruned.LeftBytes)},
	})
}

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
