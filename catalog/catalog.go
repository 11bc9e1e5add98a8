// Package catalog keeps a local copy of an agent's registry subscriptions in
// SQLite, and serves it as a [skills.Source].
//
// The API only reads skills: put a [Catalog] in a [skills.Manager] to list,
// search and get them. Sync alone writes them, and it runs only when asked to,
// by [Catalog.Tick], [Catalog.Run] or [Catalog.Prepare].
//
// The search index lies in a directory beside the file, whose name ends in ".index".
// It is made again if it is missing or damaged.
//
// Every query, and every read of a skill's content, asks the database which
// subscriptions are active. A revocation by the feed, by [Catalog.Revoke] or by
// another process therefore takes effect on the next call.
package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/internal/sqlitedb"
	"github.com/skilldriver/skilldriver/internal/wakeup"
	"github.com/skilldriver/skilldriver/skills"
)

//go:embed migrations
var migrations embed.FS

// Config configures a [Catalog].
type Config struct {
	// Path is the SQLite file, which is created if it is missing. Any number of
	// processes, agents and registries may share it. The default is
	// [Account.FileName] in Cache.
	Path string
	// Cache holds the file if Path is empty.
	Cache *cache.Dir
	// Client reaches the registry. If it is nil the catalog is offline, and
	// serves the one account that the file holds.
	Client Client
	// Subscriptions are those that the caller holds, in order of precedence. The
	// agent's own, which the registry's whoami names, is added last.
	Subscriptions []string
	// Offline makes no request.
	Offline bool
	// MaxStale withholds a copy whose last good sync is older. Zero is no bound.
	MaxStale time.Duration
	// Interval is the time between the syncs of Run. The default is one minute,
	// or half of MaxStale if that is less.
	Interval time.Duration
	// AnswerWait and WarmWait bound how long Prepare waits if it has a copy of every
	// subscription: for a registry that is silent, and for the rest of the sync once the
	// first page has come. The defaults are 5 and 1.5 seconds.
	AnswerWait, WarmWait time.Duration
	// FirstWait bounds how long Prepare waits without such a copy, and for the first
	// page of a registry that has begun to answer. The default is 30 seconds.
	FirstWait time.Duration
	// Logger is told of failed syncs. Nil is silent.
	Logger *slog.Logger
}

// File returns the path of the catalog's file: Path, or else its default. It touches no file.
func (cfg Config) File() (string, error) {
	switch {
	case cfg.Path != "":
		return cfg.Path, nil
	case cfg.Cache == nil:
		return "", errors.New("a catalog needs the path of its file, or a cache directory")
	}
	var account Account
	if cfg.Client != nil {
		account = cfg.Client.Account()
	}
	return filepath.Join(cfg.Cache.CatalogPath(), account.FileName()), nil
}

// setPath gives an empty Path its default, and makes the directory for that.
func (cfg *Config) setPath() (err error) {
	if cfg.Path != "" {
		return nil
	}
	if cfg.Path, err = cfg.File(); err != nil {
		return err
	}
	_, err = cfg.Cache.CatalogDir()
	return err
}

// Catalog is one account's view of a catalog file. It is a [skills.Source], a
// [skills.RuleSource] and a [skills.Notifier], and is safe for concurrent use.
type Catalog struct {
	cfg      Config
	db       *sql.DB
	openedAt time.Time
	// These statements run for every query, every skill that is indexed, and every file that is copied.
	selectStates, selectText, selectFile *sql.Stmt
	// realPath is the same for every process, whatever links its Path goes through.
	realPath string
	// original is set in a temporary copy.
	original *original

	me atomic.Pointer[identity]
	// whoamiAsked is closed when the first whoami has ended, and whoamiAnswered is set if the last one succeeded.
	whoamiAsked     chan struct{}
	markWhoamiAsked func()
	whoamiAnswered  atomic.Bool

	// What could not be written, as on a full disk, holds for this process all the same:
	// the last sync's failure, and the ids of the subscriptions that the registry called inactive.
	unsavedFailure  atomic.Pointer[string]
	unsavedInactive sync.Map

	loading sync.Mutex
	loaded  atomic.Pointer[snapshot]
	index   *storedIndex

	steering        atomic.Pointer[steering]
	loadingSteering sync.Mutex
	steered         chan struct{}
	markSteered     func()
	// answeredAt is when the first page came, or nil.
	answeredAt atomic.Pointer[time.Time]
	usage      *reporter

	changes   skills.Signal
	announced atomic.Pointer[plan]
	wake      wakeup.Signal
	first     atomic.Pointer[firstSync]
}

// Open opens the catalog. It makes no request and starts no goroutine.
func Open(ctx context.Context, cfg Config) (*Catalog, error) {
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	if err := cfg.setPath(); err != nil {
		return nil, err
	}
	steps, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	// Large pages hold a usual body without an overflow chain.
	db, err := sqlitedb.Open(ctx, cfg.Path, sqlitedb.Schema{Name: "catalog", Migrations: steps, PageSize: 32 << 10})
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(maxParallelSyncs)
	c := &Catalog{cfg: cfg, db: db, openedAt: time.Now(), wake: wakeup.New()}
	c.index = newStoredIndex(c)
	c.whoamiAsked = make(chan struct{})
	c.markWhoamiAsked = sync.OnceFunc(func() { close(c.whoamiAsked) })
	c.steering.Store(&steering{})
	c.steered, c.usage = make(chan struct{}), newReporter()
	c.markSteered = sync.OnceFunc(func() { close(c.steered) })
	if err := c.attach(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the catalog %s: %w", cfg.Path, err), db.Close())
	}
	return c, nil
}

func (c *Catalog) attach(ctx context.Context) (err error) {
	if c.realPath, err = filepath.Abs(c.cfg.Path); err != nil {
		return err
	}
	if c.realPath, err = filepath.EvalSymlinks(c.realPath); err != nil {
		return err
	}
	if c.selectStates, err = c.db.PrepareContext(ctx, selectStates); err != nil {
		return err
	}
	if c.selectText, err = c.db.PrepareContext(ctx, selectText); err != nil {
		return err
	}
	if c.selectFile, err = c.db.PrepareContext(ctx, selectFile); err != nil {
		return err
	}
	if err := c.loadIdentity(ctx); err != nil {
		return err
	}
	return c.loadSteering(ctx)
}

func (cfg *Config) complete() error {
	var held []string
	for _, id := range cfg.Subscriptions {
		id = strings.TrimSpace(id)
		if strings.Trim(id, ".") == "" {
			return fmt.Errorf("%q is not the id of a subscription", id)
		}
		if !slices.Contains(held, id) {
			held = append(held, id)
		}
	}
	cfg.Subscriptions = held
	cfg.Offline = cfg.Offline || cfg.Client == nil || cfg.Client.Account().Registry == ""
	if cfg.Interval <= 0 {
		cfg.Interval = time.Minute
		if cfg.MaxStale > 0 {
			cfg.Interval = min(cfg.Interval, max(cfg.MaxStale/2, time.Second))
		}
	}
	cfg.AnswerWait = cmp.Or(cfg.AnswerWait, 5*time.Second)
	cfg.WarmWait = cmp.Or(cfg.WarmWait, 1500*time.Millisecond)
	cfg.FirstWait = cmp.Or(cfg.FirstWait, 30*time.Second)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	return nil
}

// Path returns the path of the catalog's file. For a temporary copy it is that of the original, if there is one.
func (c *Catalog) Path() string {
	if c.original != nil {
		return c.original.path
	}
	return c.cfg.Path
}

// Subscribe implements [skills.Notifier]. What other processes change is
// announced only while [Catalog.Run] runs; queries see it regardless.
func (c *Catalog) Subscribe(changed func()) (cancel func()) { return c.changes.Subscribe(changed) }

// Close ends what [Catalog.Prepare] began, and closes the file. It may be called
// more than once.
func (c *Catalog) Close() error {
	if first := c.first.Load(); first != nil {
		first.stop()
		<-first.done
	}
	if client, ok := c.cfg.Client.(interface{ CloseIdleConnections() }); ok {
		client.CloseIdleConnections()
	}
	c.index.close()
	return errors.Join(c.db.Close(), c.original.close())
}
