package skilldriver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// catalogSource is the agent's catalog. The driver calls its Prepare and Follow.
type catalogSource struct {
	*catalog.Catalog // nil if failure is set
	failure          *skills.Set

	settings Config // those that it was opened with, and no others
	openedAt time.Time
	registry *client.Client // nil if the agent cannot call it
	pushes   http.Handler   // nil without a webhook
}

// catalogSettings returns the settings whose change calls for a new catalog.
func (c Config) catalogSettings() Config {
	return Config{
		Registry: c.Registry, RegistryToken: c.RegistryToken, Subscriptions: c.Subscriptions, Catalog: c.Catalog,
		Offline: c.Offline, MaxStale: c.MaxStale, SyncInterval: c.SyncInterval, WebhookSecret: c.WebhookSecret,
		NoUsage: c.NoUsage,
	}
}

// openCatalog returns the catalog that cfg names: last if that will do, and nil
// if there is none. A catalog that cannot be opened becomes a problem, so that
// the other sources still serve.
func openCatalog(ctx context.Context, cfg Config, last *catalogSource) (*catalogSource, error) {
	wantsPushes := cfg.Webhook != "" && !cfg.OneShot
	wantsSync := len(cfg.Subscriptions) > 0 && cfg.Catalog == ""
	switch {
	case cfg.Registry == "" && (wantsPushes || wantsSync):
		return nil, configErrorf("--subscription and --webhook need --registry URL")
	case cfg.Registry == "" && cfg.Catalog == "":
		return nil, nil
	case last.isOpen() && reflect.DeepEqual(last.settings, cfg.catalogSettings()):
		return last, nil
	}

	opening := cfg.withPreparedCatalog()
	api, err := opening.registryAPI()
	if err != nil {
		return nil, err
	}
	source := &catalogSource{settings: cfg.catalogSettings(), openedAt: time.Now()}
	source.Catalog, err = catalog.OpenOrCopy(ctx, opening.catalogConfig(api))
	if err != nil {
		problem := skills.ProblemOf(err, skills.CodeSourceFailed, skills.SeverityError)
		return &catalogSource{failure: skills.NewSet(nil, []Problem{problem})}, nil
	}
	if cfg.Offline {
		return source, nil
	}
	source.registry = api.Registry()
	if wantsPushes {
		if err := source.takePushes(cfg.WebhookSecret.Reveal()); err != nil {
			return nil, errors.Join(err, source.Close())
		}
	}
	return source, nil
}

func (s *catalogSource) takePushes(secret string) (err error) {
	if secret == "" {
		return configErrorf("--webhook needs the shared secret in SKILLDRIVER_WEBHOOK_SECRET")
	}
	if s.pushes, err = s.Webhook(secret); err != nil {
		return configErrorf("SKILLDRIVER_WEBHOOK_SECRET: %w", err)
	}
	return nil
}

func (s *catalogSource) isOpen() bool { return s != nil && s.Catalog != nil }

// sources returns what the driver gets: the catalog, its failure, or nothing.
func (s *catalogSource) sources() []skills.Source {
	switch {
	case s == nil:
		return nil
	case s.failure != nil:
		return []skills.Source{s.failure}
	}
	return []skills.Source{s}
}

func (s *catalogSource) Follow(ctx context.Context) error { return s.Run(ctx) }

func (s *catalogSource) Close() error {
	if !s.isOpen() {
		return nil
	}
	return s.Catalog.Close()
}

// listenForPushes serves the webhook until Close. A push that comes during the
// start is kept until the catalog is followed.
func (a *Agent) listenForPushes() error {
	listener, err := net.Listen("tcp", a.cfg.Webhook)
	if err != nil {
		return fmt.Errorf("--webhook: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc(catalog.WebhookPath, func(w http.ResponseWriter, r *http.Request) {
		source := a.current.Load().catalog
		if source == nil || source.pushes == nil {
			http.Error(w, "this agent syncs no catalog now", http.StatusServiceUnavailable)
			return
		}
		source.pushes.ServeHTTP(w, r)
	})
	web := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second}
	var serving sync.WaitGroup
	serving.Go(func() { _ = web.Serve(listener) }) // an early end does no harm: polling is correct without pushes
	a.stopWebhook = func() error {
		defer serving.Wait()
		return web.Close()
	}
	a.cfg.Logger.Info("listening for sync pushes", "url", "http://"+listener.Addr().String()+catalog.WebhookPath)
	return nil
}
