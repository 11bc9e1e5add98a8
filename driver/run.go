package driver

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/internal/gitfiles"
	"github.com/skilldriver/skilldriver/skills"
)

// Run is a started agent environment. It is safe for concurrent use.
type Run struct {
	cfg      Config
	cache    *cache.Dir
	git      skills.Git
	lock     *globalskills.Lock
	required required
	manager  *skills.Manager
	steps    *journal
	asked    *plan // the specs of the start or the last refresh

	ready chan struct{}
	err   error // set before ready is closed

	stop       context.CancelFunc
	background sync.WaitGroup
	stopSetup  func()
	close      func() error

	mu     sync.Mutex
	layers layers

	exporting sync.Mutex
	exported  *cache.Entry
	closed    bool
}

// Start runs the start-up sequence and waits for it. ctx bounds only the
// start; what goes on afterwards ends with [Run.Close]. A failed start leaves
// nothing to close.
func Start(ctx context.Context, cfg Config) (*Run, error) {
	run := Begin(ctx, cfg)
	if err := run.Wait(); err != nil {
		return nil, errors.Join(err, run.Close())
	}
	return run, nil
}

// Begin is [Start] without the wait, for a server that must answer at once.
// [Run.Skills] fills as the sources arrive. The caller must close the run,
// whether or not the start succeeds.
func Begin(ctx context.Context, cfg Config) *Run {
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	if cfg.Home == "" {
		cfg.Home, _ = os.UserHomeDir() // without one, there are no home skills
	}
	r := &Run{
		cfg: cfg, cache: cache.Open(cfg.CacheDir), git: gitfiles.New(cfg.Home),
		manager: skills.NewManager(), steps: newJournal(cfg), ready: make(chan struct{}),
	}
	r.close = sync.OnceValue(r.release)
	var life context.Context
	life, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.background.Go(func() {
		starting, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		r.err = r.start(starting)
		r.steps.finish()
		close(r.ready)
		if r.err == nil {
			r.keepCurrent(life)
		}
	})
	return r
}

// Ready is closed when the start has succeeded or failed.
func (r *Run) Ready() <-chan struct{} { return r.ready }

// Wait blocks until the start is over, and returns why it failed.
func (r *Run) Wait() error {
	<-r.ready
	return r.err
}

// Err returns why the start failed, or nil if it has not.
func (r *Run) Err() error {
	select {
	case <-r.ready:
		return r.err
	default:
		return nil
	}
}

// Pending describes the steps of the start that are under way.
func (r *Run) Pending() []string { return r.steps.pending() }

// Skills returns the skills of all sources. A function that subscribes to them
// must not use the Run.
func (r *Run) Skills() *skills.Manager { return r.manager }

// WorkDir returns the absolute working directory. Call it after the start.
func (r *Run) WorkDir() string { return r.cfg.WorkDir }

// Checkouts returns the environment's repos that are on disk, in the order of
// the configuration.
func (r *Run) Checkouts() []environment.Checkout {
	r.mu.Lock()
	defer r.mu.Unlock()
	var checkouts []environment.Checkout
	for _, p := range r.layers.repos {
		if p.checkout != nil {
			checkouts = append(checkouts, *p.checkout)
		}
	}
	return checkouts
}

// SkillsDir returns a private directory with a copy of each skill that a spec
// selected, as NAME/. Each call brings it up to date. It lasts until Close.
func (r *Run) SkillsDir(ctx context.Context) (string, error) {
	r.exporting.Lock()
	defer r.exporting.Unlock()
	if r.closed {
		return "", errors.New("the run is closed")
	}
	if r.exported == nil {
		entry, err := r.cache.Temp(ctx)
		if err != nil {
			return "", err
		}
		r.exported = entry
	}
	list := slices.Collect(r.selected(ctx, skills.Filter{Visible: r.cfg.Visible}).All())
	dir := filepath.Join(r.exported.Path(), "skills")
	problems := harness.Export(ctx, dir, list)
	r.update(func(l *layers) { l.exportProblems = problems })
	return dir, ctx.Err()
}

// Close ends the start if it is under way, stops all background work and
// whatever the setup commands left running, and releases the skills. The
// checkouts stay. Close can be called again.
func (r *Run) Close() error { return r.close() }

func (r *Run) release() error {
	r.stop()
	r.background.Wait()
	r.manager.SetSources()
	if r.stopSetup != nil {
		r.stopSetup()
	}
	r.trimCache(context.Background())
	r.exporting.Lock()
	defer r.exporting.Unlock()
	r.closed = true
	return errors.Join(r.exported.Close(), closeFetches(r.layers.fetches))
}

func (r *Run) trimCache(ctx context.Context) {
	if err := r.cache.Trim(ctx, r.cfg.CacheMaxBytes); err != nil && ctx.Err() == nil {
		r.cfg.Logger.Warn("the cache could not be trimmed", "error", err)
	}
}
