// Package registry is the server behind the catalog. Agents list, get, create, update and import
// skills through it; a human approves each delete; catalogs sync from its feed.
//
// It keeps everything in one SQLite file or in PostgreSQL, where any number of replicas may share
// the database. [Registry.Handler] and [Registry.Serve] are the server, and [Admin] is what an
// administrator does, on the database or over HTTP.
// Agents and humans call it with the package registry/client.
package registry

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"

	"github.com/skilldriver/skilldriver/registry/internal/feeds"
	"github.com/skilldriver/skilldriver/registry/internal/fleet"
	"github.com/skilldriver/skilldriver/registry/internal/gateway"
	"github.com/skilldriver/skilldriver/registry/internal/httpapi"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/registry/internal/throttle"
	"github.com/skilldriver/skilldriver/registry/internal/web"
	"github.com/skilldriver/skilldriver/registry/internal/webhook"
)

// DefaultRateLimit is how many requests a second one caller may make of one replica.
const DefaultRateLimit = 10_000

// burstSeconds is how many seconds' worth of requests may come at once.
const burstSeconds = 5

// Config configures a Registry. Only DB is required.
type Config struct {
	// DB is the path of a SQLite file, which is created if it is missing, or a postgres:// URL.
	DB string
	// MustExist refuses a missing SQLite file, which is more likely a typing error than a new registry.
	MustExist bool
	// Logger gets failures, and an "audit" line at level Info for each change. Nil is silent.
	Logger *slog.Logger
	// AllowImportHosts lists the HOST or HOST:PORT values from which URL imports may download
	// although their addresses are not public.
	AllowImportHosts []string
	// RateLimit is the requests a second of each agent, human or anonymous address.
	// Five seconds' worth may come at once. Zero means DefaultRateLimit.
	RateLimit int
	// Webhooks lists the URLs that Serve tells of every change, signed with WebhookSecret
	// (base64, as in Standard Webhooks).
	Webhooks      []string
	WebhookSecret string
}

// Registry is an open registry. It is safe for concurrent use.
type Registry struct {
	db       *store.DB
	log      *slog.Logger
	notifier *webhook.Notifier
	fleet    *fleet.Service
	handler  func() http.Handler
}

// Open opens the database and brings its schema up to date. It starts no server.
func Open(ctx context.Context, cfg Config) (*Registry, error) {
	r := &Registry{log: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))}
	var err error
	if len(cfg.Webhooks) > 0 {
		if r.notifier, err = webhook.New(cfg.Webhooks, cfg.WebhookSecret, r.log); err != nil {
			return nil, err
		}
	}
	if r.db, err = store.Open(ctx, cfg.DB, cfg.MustExist, r.log); err != nil {
		return nil, err
	}
	r.fleet = fleet.New(r.db, r.log)
	r.handler = sync.OnceValue(func() http.Handler { return r.routes(cfg) })
	return r, nil
}

// Close closes the database. Call it after Serve has returned. It may be repeated.
func (r *Registry) Close() error {
	r.fleet.Flush()
	return r.db.Close()
}

// Handler serves the API, the feed, the web page, /healthz, /metrics and /openapi.json, from the root of a host.
func (r *Registry) Handler() http.Handler { return r.handler() }

func (r *Registry) routes(cfg Config) http.Handler {
	rate := cmp.Or(cfg.RateLimit, DefaultRateLimit)
	limit := throttle.New(rate, burstSeconds*rate)
	lister := library.NewLister(r.db)
	api := httpapi.API{
		DB: r.db, Throttle: limit, Log: r.log, Feeds: feeds.New(r.db),
		Fleet: r.fleet, Gateway: gateway.New(r.db, lister, cfg.AllowImportHosts),
	}
	site := web.Site{DB: r.db, Throttle: limit, Log: r.log, Lister: lister}
	mux := http.NewServeMux()
	api.Mount(mux)
	mountAdministration(&api)
	site.Mount(mux)
	measured := api.Measure(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// What a request reserves is freed when its context ends, whoever made the request.
		ctx, cancel := context.WithCancel(req.Context())
		defer cancel()
		measured.ServeHTTP(w, req.WithContext(ctx))
	})
}
