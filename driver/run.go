package driver

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/internal/gitfiles"
	"github.com/skilldriver/skilldriver/internal/wakeup"
	"github.com/skilldriver/skilldriver/skills"
)

var errClosed = errors.New("the run is closed")

// Run is a started agent environment. It is safe for concurrent use.
type Run struct {
	// config is that of the start. What a refresh can change is read from state.
	config  Config
	cache   *cache.Dir
	git     skills.Git
	manager *skills.Manager
	steps   *journal
	early   *earlyListing

	ready   chan struct{}
	err     error       // set before ready is closed
	started atomic.Bool // the start has succeeded

	// life ends with Close.
	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	changed    wakeup.Signal // wakes followChanges
	stopSetup  func()
	close      func() error

	// The locks are taken in the order in which they stand here.
	refreshing sync.Mutex
	following  map[*externalSource]func() // how to stop following each

	exporting sync.Mutex
	exported  *cache.Entry

	relaying relayState

	fetchingTrees sync.Mutex

	reconciling sync.Mutex

	mu                               sync.Mutex
	state                            *state
	published                        published
	requirements                     map[skills.Spec]requirement
	requiredProblems, exportProblems []skills.Problem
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
	cfg = withDefaults(cfg)
	r := &Run{
		config: cfg, cache: cache.Open(cfg.CacheDir), git: gitfiles.New(cfg.Home),
		manager: skills.NewManager(), steps: newJournal(cfg), state: &state{settings: &settings{Config: cfg}},
		ready: make(chan struct{}), changed: wakeup.New(), early: newEarlyListing(),
	}
	r.close = sync.OnceValue(r.release)
	r.life, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.background.Go(func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(r.life, cancel)()
		defer close(r.ready)
		r.err = r.start(ctx)
		r.steps.finish()
		if r.err == nil {
			r.started.Store(true)
			r.beginBackground()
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

// Skills returns the skills of all sources, behind the run's gate. A function
// that subscribes to them must not use the Run.
func (r *Run) Skills() *skills.Manager {
	if r.config.SkipLoading {
		return skills.NewManager()
	}
	r.early.want()
	return r.manager
}

// view is the agent's view. With SkipLoading it has what the specs select.
func (r *Run) view(ctx context.Context) *skills.View {
	return r.manager.View(ctx, skills.Filter{HasTool: r.current().HasTool})
}

// WorkDir returns the absolute working directory.
func (r *Run) WorkDir() string { return r.config.WorkDir }

// Close ends the start if it is under way, stops all background work and
// whatever the setup commands left running, and releases the skills. The
// checkouts stay. Close can be called again.
func (r *Run) Close() error { return r.close() }

func (r *Run) release() error {
	r.stop()
	r.refreshing.Lock()
	r.refreshing.Unlock() //nolint:staticcheck // this waits for a refresh; no other begins
	r.background.Wait()
	if r.stopSetup != nil {
		r.stopSetup()
	}
	r.relaying.close()
	r.trimCache(context.Background())
	r.exporting.Lock()
	defer r.exporting.Unlock()
	if r.exported != nil {
		r.export(context.Background(), r.exported.Path(), r.config.WorkDir, nil) // for the edits
	}
	r.reconciling.Lock()
	defer r.reconciling.Unlock()
	r.manager.SetSources()
	return errors.Join(r.exported.Close(), r.current().closeFetches(nil))
}

func (r *Run) trimCache(ctx context.Context) {
	err := r.cache.Trim(ctx, r.current().CacheMaxBytes)
	if err != nil && ctx.Err() == nil {
		r.config.Logger.Warn("the cache could not be trimmed", "error", err)
	}
}
