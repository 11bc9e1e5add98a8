package skilldriver

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/internal/settings"
	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/render"
	"github.com/skilldriver/skilldriver/skills"
)

type (
	// Skill is one skill, with where it came from.
	Skill = skills.Skill
	// Problem is a fault that was skipped.
	Problem = skills.Problem
	// Report is the account of a start.
	Report = driver.Report
)

// ErrStrict fails a start that had a problem of severity error under
// [Config.Strict]. An agent from [Begin] can still be asked what it has.
var ErrStrict = errors.New("something that was asked for is missing, and --strict is set")

// Agent is the skills, repos and servers of one agent. It is safe for concurrent use.
type Agent struct {
	cfg Config // as it was at the start
	run *driver.Run

	// current is what the settings make now. During a refresh, offered is what
	// they will make if the driver takes it.
	current atomic.Pointer[wiring]
	offered *wiring

	stopStart context.CancelFunc
	err       error         // set before ready is closed
	startTook time.Duration // likewise
	ready     chan struct{} // the start is over, and its report is written
	announced chan struct{} // OnProblems has been told, too
	telling   sync.Mutex    // held while OnProblems runs
	known     knownProblems // of the start and the refreshes

	listener    net.Listener // for Config.HTTP
	stopWebhook func() error
	uses        useCounter
	server      func() *mcpserver.Server
	// renderer is made at its first use, since asking for the skills starts the early listing.
	renderer func() *render.Renderer
	closing  context.Context // ends when Close begins
	close    func() error
}

// Start starts an agent and waits until it is ready. ctx bounds only the start:
// the agent follows edits, syncs and refreshes until [Agent.Close].
//
// A failed clone, a failed setup command or a missing required skill fails the
// start, and leaves nothing to close. Any other fault is a [Problem].
func Start(ctx context.Context, cfg Config) (*Agent, error) {
	agent, err := Begin(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := agent.Wait(); err != nil {
		return nil, errors.Join(err, agent.Close())
	}
	return agent, nil
}

// Begin is [Start] without the wait, for a server that must answer at once. It
// fails only for what it can tell without a request, such as a bad pattern or a
// port that is taken. Otherwise the caller must close the agent, whether or not
// the start then succeeds.
func Begin(ctx context.Context, cfg Config) (*Agent, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	a := &Agent{cfg: settings.Clone(cfg), ready: make(chan struct{}), announced: make(chan struct{})}
	first, err := wire(ctx, a.cfg, &wiring{})
	if err != nil {
		return nil, err
	}
	a.current.Store(first)
	a.uses = newUseCounter()
	if err := a.listen(); err != nil {
		return nil, errors.Join(err, a.closeListeners(), first.catalog.Close())
	}

	var beginClosing context.CancelFunc
	a.closing, beginClosing = context.WithCancel(context.Background())
	a.server = sync.OnceValue(a.newServer)
	a.close = sync.OnceValue(func() error {
		beginClosing()
		return a.release()
	})
	ctx, a.stopStart = context.WithCancel(ctx)
	sequence := first.driverConfig()
	sequence.Reload, sequence.OnRefresh = a.reload, a.refreshed
	a.run = driver.Begin(ctx, sequence)
	a.renderer = sync.OnceValue(a.newRenderer)
	go a.finishStart(context.WithoutCancel(ctx))
	return a, nil
}

// finishStart waits for the driver, writes the report and applies Strict.
func (a *Agent) finishStart(ctx context.Context) {
	defer close(a.announced)
	began := time.Now()
	failure := a.run.Wait()
	a.err, a.startTook = failure, time.Since(began)
	if failure == nil {
		a.current.Load().catalog.beginReports(a.Skills())
	}
	if a.cfg.Report != "" {
		a.err = errors.Join(failure, writeReport(a.cfg.Report, a.Report(ctx), overwrite))
	}
	var problems []Problem
	if a.err == nil && (a.cfg.Strict || a.cfg.OnProblems != nil) {
		problems = a.View(ctx).Problems()
	}
	if a.cfg.Strict && hasError(problems) {
		a.err = ErrStrict
	}
	close(a.ready)
	a.tell(&a.known, problems)
}

func hasError(problems []Problem) bool {
	return slices.ContainsFunc(problems, func(p Problem) bool { return p.Severity == skills.SeverityError })
}

// Wait blocks until the start is over, and returns why it failed.
func (a *Agent) Wait() error {
	<-a.announced
	return a.err
}

// Skills returns the skills of all sources, behind the patterns and [Config.Visible].
// After [Begin] they fill as the sources arrive.
func (a *Agent) Skills() *skills.Manager { return a.run.Skills() }

// View returns the skills that the caller in ctx may use now. Take a new view
// for each query, so that edits and revocations apply.
func (a *Agent) View(ctx context.Context) *skills.View { return a.Skills().View(ctx, a.filter()) }

func (a *Agent) filter() skills.Filter { return skills.Filter{HasTool: a.hasTool} }

func (a *Agent) hasTool(name string) bool { return a.current.Load().hasTool(name) }

// Why tells where a skill came from, or why it is missing. For a missing skill it
// may make requests. Call it after the start.
func (a *Agent) Why(ctx context.Context, nameOrID string) skills.Explanation {
	explanation := a.run.Why(ctx, nameOrID, a.filter())
	if explanation.Skill != nil {
		if err := mcpserver.CheckExtension(ctx, *explanation.Skill); err != nil {
			explanation.Reasons = append(explanation.Reasons, err.Error())
		}
	}
	return explanation
}

// Report returns the start's steps, with the skills and problems as they are now.
func (a *Agent) Report(ctx context.Context) Report { return a.run.Report(ctx) }

// SkillsDir returns a private directory with a copy of each skill that a spec
// selected, as NAME/. Each call brings it up to date. It lasts until Close.
func (a *Agent) SkillsDir(ctx context.Context) (string, error) { return a.run.SkillsDir(ctx) }

// Close ends the start if it is under way, stops the servers and all background
// work, and releases the skills. The checkouts stay. Close can be called again.
func (a *Agent) Close() error { return a.close() }

func (a *Agent) release() error {
	a.stopStart()
	<-a.announced
	a.sendLastReport(a.current.Load().catalog)
	err := errors.Join(a.closeListeners(), a.renderer().Close(), a.run.Close())
	return errors.Join(err, a.settle(false), a.current.Load().catalog.Close())
}
