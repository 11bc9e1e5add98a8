package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	dir, err := a.settings.cache().CatalogDir()
	return filepath.Join(dir, cfg.Client.Account().FileName()), err
}

// pluggedCatalog is the catalog of a start-up. The driver calls its Prepare and Follow.
type pluggedCatalog struct {
	*catalog.Catalog
	webhook  *http.Server
	listener net.Listener
	// scratch is the directory of a catalog that lasts for this run only.
	scratch string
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
	if err := a.openForStart(plugged, cfg); err != nil {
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

// openForStart does without a cache that cannot be written. It never does
// without a catalog that exists, whose revocations must hold.
func (a *app) openForStart(p *pluggedCatalog, cfg catalog.Config) (err error) {
	ctx := context.Background()
	if cfg.Path, err = a.catalogPath(cfg); err == nil {
		p.Catalog, err = catalog.Open(ctx, cfg)
	}
	if err == nil || a.settings.catalog != "" || mayExist(filepath.Join(a.settings.cache().Path(), "catalog", cfg.Client.Account().FileName())) {
		return err
	}
	a.log.Warn("using a temporary catalog", "error", err)
	if p.scratch, err = os.MkdirTemp("", "skilldriver-catalog-"); err != nil {
		return err
	}
	cfg.Path = filepath.Join(p.scratch, "catalog.db")
	p.Catalog, err = catalog.Open(ctx, cfg)
	return err
}

func mayExist(path string) bool {
	_, err := os.Stat(path)
	return err == nil || errors.Is(err, fs.ErrPermission)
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

// SyncNow brings in a change that the agent has just made.
func (p *pluggedCatalog) SyncNow(ctx context.Context) error { return p.Tick(ctx) }

func (p *pluggedCatalog) Close() (err error) {
	if p.webhook != nil {
		err = p.webhook.Close()
	}
	if p.Catalog != nil {
		err = cmp.Or(err, p.Catalog.Close())
	}
	return cmp.Or(err, os.RemoveAll(p.scratch))
}
