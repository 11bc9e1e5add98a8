package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/skills"
)

// catalogConfig turns the settings into a catalog's. Path is empty if it is to
// be the default.
func (a *app) catalogConfig() (catalog.Config, error) {
	s := &a.settings
	client, err := catalog.NewHTTPClient(catalog.HTTPConfig{URL: s.registry, Token: os.Getenv("SKILLDRIVER_REGISTRY_TOKEN")})
	if err != nil {
		return catalog.Config{}, usagef("--registry: %w", err)
	}
	return catalog.Config{
		Path: s.catalog, Client: client, Subscriptions: s.subscriptions,
		Offline: s.offline, MaxStale: s.maxStale, Interval: s.syncInterval, Logger: a.log,
	}, nil
}

// catalogPath returns the file that cfg names, or its default.
func (a *app) catalogPath(cfg catalog.Config) (string, error) {
	if cfg.Path != "" {
		return cfg.Path, nil
	}
	cache := a.settings.cache()
	dir, err := cache.CatalogDir()
	if err != nil && cache.Path() == "" {
		return "", err
	} else if err != nil {
		dir = filepath.Join(cache.Path(), "catalog") // it may be there, but read-only
	}
	return filepath.Join(dir, cfg.Client.Account().FileName()), err
}

// pluggedCatalog is the catalog of a start-up. The driver calls its Prepare and Follow.
type pluggedCatalog struct {
	*catalog.Catalog
	webhook  *http.Server
	listener net.Listener
}

// catalogSource returns the catalog that the settings name, or nil. It makes no
// request. A catalog that cannot be opened is a source with one problem, so
// that the other sources still serve. With follow, it listens for the webhook.
func (a *app) catalogSource(follow bool) (skills.Source, io.Closer, error) {
	s := &a.settings
	if s.registry == "" && (follow && s.webhook != "" || s.catalog == "" && len(s.subscriptions) > 0) {
		return nil, nil, usagef("--subscription and --webhook need --registry URL")
	}
	plugged := &pluggedCatalog{}
	if s.registry == "" && s.catalog == "" {
		return nil, plugged, nil
	}
	cfg, err := a.catalogConfig()
	if err != nil {
		return nil, nil, err
	}
	if plugged.Catalog, err = a.openOrCopy(context.Background(), cfg); err != nil {
		return skills.NewSet(nil, []skills.Problem{skills.ProblemOf(err, skills.CodeSourceFailed, skills.SeverityError)}), plugged, nil
	}
	if follow && s.webhook != "" && !s.offline {
		if err := plugged.listen(s.webhook); err != nil {
			return nil, nil, errors.Join(err, plugged.Close())
		}
		a.log.Info("listening for sync pushes", "url", "http://"+plugged.listener.Addr().String()+catalog.WebhookPath)
	}
	return plugged, plugged, nil
}

// openOrCopy opens the catalog that cfg names, or the default. It does without
// a disk that can be written.
func (a *app) openOrCopy(ctx context.Context, cfg catalog.Config) (c *catalog.Catalog, err error) {
	if cfg.Path, err = a.catalogPath(cfg); err == nil {
		c, err = catalog.Open(ctx, cfg)
	}
	if err == nil {
		return c, nil
	}
	if _, missing := os.Stat(cfg.Path); missing != nil && a.settings.catalog != "" {
		return nil, err // a mistyped --catalog must not pass for an empty one
	}
	c, copyErr := catalog.OpenTemporary(ctx, cfg)
	if copyErr != nil {
		return nil, err
	}
	a.log.Warn("using a temporary copy of the catalog", "error", err)
	return c, nil
}

func (p *pluggedCatalog) listen(address string) error {
	secret := os.Getenv("SKILLDRIVER_WEBHOOK_SECRET")
	if secret == "" {
		return usagef("--webhook needs the shared secret in SKILLDRIVER_WEBHOOK_SECRET")
	}
	handler, err := p.Webhook(secret)
	if err != nil {
		return usagef("SKILLDRIVER_WEBHOOK_SECRET: %w", err)
	}
	if p.listener, err = net.Listen("tcp", address); err != nil {
		return fmt.Errorf("--webhook: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle(catalog.WebhookPath, handler)
	p.webhook = &http.Server{Handler: routes, ReadTimeout: 10 * time.Second}
	// A push that comes during start-up is kept until Follow runs.
	go p.webhook.Serve(p.listener) //nolint:errcheck // it ends at Close, and polling is correct without it
	return nil
}

// largeCatalog is the number of skills from which they are most of the heap.
const largeCatalog = 50_000

// Follow keeps a server's memory near what a large catalog needs. Left alone,
// the heap doubles between collections, although queries leave little garbage.
func (p *pluggedCatalog) Follow(ctx context.Context) error {
	if set, _ := p.Skills(ctx); len(set.All()) >= largeCatalog && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	return p.Run(ctx)
}

func (p *pluggedCatalog) Close() (err error) {
	if p.webhook != nil {
		err = p.webhook.Close()
	}
	if p.Catalog != nil {
		err = cmp.Or(err, p.Catalog.Close())
	}
	return err
}
