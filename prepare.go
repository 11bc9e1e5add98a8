package skilldriver

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/driver"
)

// Prepared tells what [Prepare] left in the cache.
type Prepared struct {
	CacheDir string `json:"cache_dir"`
	// Shared says that other users can now read the cache.
	Shared bool `json:"shared"`
	driver.Prepared
	// Subscriptions are those that the catalog holds.
	Subscriptions []string `json:"subscriptions"`
}

// Prepare fills the cache with all that a later start with this configuration
// needs, also offline: the global skills with all their files, the objects of the
// environment's repos, and the catalog. It runs no setup and writes nothing in
// the working directory. It fails if anything is missing afterwards.
//
// If cfg names a CacheDir, Prepare then lets every user read it, and the Catalog
// file too, so that another user can start from an image. The user's own default
// cache stays closed.
func Prepare(ctx context.Context, cfg Config) (Prepared, error) {
	cfg.OneShot, cfg.Logger = true, cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	prepared := Prepared{CacheDir: cfg.Cache().Path(), Subscriptions: []string{}}
	if prepared.CacheDir == "" {
		return prepared, configErrorf("this user has no cache directory; name one with --cache-dir")
	}
	var err error
	if cfg.Registry != "" && !cfg.Offline {
		prepared.Subscriptions, err = syncCatalog(ctx, cfg)
	}
	w, wireErr := wire(ctx, cfg, &wiring{})
	if wireErr != nil {
		return prepared, wireErr
	}
	var fillErr error
	prepared.Prepared, fillErr = driver.Prepare(ctx, w.driverConfig())
	if err = errors.Join(err, fillErr, w.catalog.Close()); err != nil || cfg.CacheDir == "" {
		return prepared, err
	}
	err = cfg.Cache().Share()
	if err == nil && cfg.Catalog != "" {
		err = catalog.Share(cfg.Catalog)
	}
	prepared.Shared = err == nil
	return prepared, err
}

// syncCatalog waits for a whole sync into the catalog's own file. A start would
// give up on a slow registry, and make do with a temporary copy.
func syncCatalog(ctx context.Context, cfg Config) (subscriptions []string, err error) {
	settings, err := cfg.CatalogConfig()
	if err != nil {
		return nil, err
	}
	opened, err := catalog.Open(ctx, settings)
	if err != nil {
		return nil, err
	}
	if err = opened.Tick(ctx); err == nil {
		err = cfg.notePreparedCatalog(opened.Path())
	}
	return append([]string{}, opened.Subscriptions()...), errors.Join(err, opened.Close())
}

// preparedCatalogKey names the cache's record of the catalog files that were
// prepared for a registry. It has a line with the name of each.
func (c Config) preparedCatalogKey() string {
	return "prepared catalogs v1 " + strings.TrimRight(c.Registry, "/")
}

func (c Config) notePreparedCatalog(file string) error {
	return c.Cache().UpdateRecord(c.preparedCatalogKey(), func(old []byte) ([]byte, error) {
		line := filepath.Base(file) + "\n"
		if strings.Contains("\n"+string(old), "\n"+line) {
			return old, nil
		}
		return append(old, line...), nil
	})
}

// withPreparedCatalog lets an offline start do without the registry's token, which
// otherwise tells whose catalog to open. The cache must be prepared for just one agent.
func (c Config) withPreparedCatalog() Config {
	if !c.Offline || c.Registry == "" || c.RegistryToken.Reveal() != "" {
		return c
	}
	record, _ := c.Cache().ReadRecord(c.preparedCatalogKey()) // an ordinary cache has none
	name, others, _ := strings.Cut(string(record), "\n")
	if name == "" || others != "" {
		return c
	}
	// A catalog that is opened without a registry serves its only agent.
	c.Registry, c.Catalog = "", cmp.Or(c.Catalog, filepath.Join(c.Cache().CatalogPath(), name))
	return c
}
