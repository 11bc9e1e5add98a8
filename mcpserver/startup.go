package mcpserver

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/skills"
)

// A startupWaiter holds requests back while start-up runs.
type startupWaiter struct {
	startup Startup
	timeout time.Duration
	// hidesSkills tells when to withhold the steps and the cause of a failure.
	hidesSkills func() bool
	closed      <-chan struct{}
	changed     func()

	firstWait, firstGreeting, watching sync.Once
	deadline, greeted                  time.Time
}

func (w *startupWaiter) starting() bool {
	if w.startup == nil {
		return false
	}
	select {
	case <-w.startup.Ready():
		return false
	default:
		return true
	}
}

// err is set once start-up has failed.
func (w *startupWaiter) err() error {
	switch {
	case w.startup == nil || w.starting() || w.startup.Err() == nil:
		return nil
	case w.hidesSkills():
		return skills.Errorf(skills.CodeStartFailed, "the skills server failed to start; its log has the cause")
	}
	return skills.Errorf(skills.CodeStartFailed, "the skills server failed to start: %w", w.startup.Err())
}

// pending names what start-up is still doing, and is nil once it has ended.
func (w *startupWaiter) pending() []string {
	if !w.starting() {
		return nil
	}
	if steps := w.startup.Pending(); len(steps) > 0 && !w.hidesSkills() {
		return abridged(steps)
	}
	return []string{"start-up"}
}

// listed returns a channel that is closed once every source has been listed, or nil.
func (w *startupWaiter) listed() <-chan struct{} {
	if early, ok := w.startup.(interface{ Listed() <-chan struct{} }); ok {
		return early.Listed()
	}
	return nil
}

// await waits for start-up as a call does. Calls share one deadline, so that a
// long setup command does not cost each of them the whole wait.
func (w *startupWaiter) await(ctx context.Context) error { return w.awaitOr(ctx, nil) }

// awaitListed is await for a call that reads no skill's files.
func (w *startupWaiter) awaitListed(ctx context.Context) error { return w.awaitOr(ctx, w.listed()) }

func (w *startupWaiter) awaitOr(ctx context.Context, enough <-chan struct{}) error {
	if w.starting() {
		w.firstWait.Do(func() { w.deadline = time.Now().Add(w.timeout) })
		w.wait(ctx, max(time.Until(w.deadline), w.timeout/10), enough)
	}
	return w.err()
}

// awaitBriefly waits for start-up as the handshake and the lists do, which share one
// deadline. If start-up goes on, clients are told to list again once it has ended.
func (w *startupWaiter) awaitBriefly(ctx context.Context) {
	if !w.starting() {
		return
	}
	w.firstGreeting.Do(func() { w.greeted = time.Now() })
	limit := min(greetingWait+appOf(ctx).ExtraWait, w.timeout) - time.Since(w.greeted)
	if w.wait(ctx, limit, w.listed()) {
		return
	}
	w.watching.Do(func() {
		go func() {
			select {
			case <-w.startup.Ready():
				w.changed()
			case <-w.closed:
			}
		}()
	})
}

func (w *startupWaiter) wait(ctx context.Context, limit time.Duration, enough <-chan struct{}) (ended bool) {
	if !w.starting() {
		return true
	}
	timeout, tick := time.After(limit), time.Tick(time.Second)
	for round := 1; ; round++ {
		sendProgress(ctx, round, w.pending())
		select {
		case <-tick:
			continue
		case <-w.startup.Ready():
		case <-enough:
		case <-timeout:
		case <-w.closed:
		case <-ctx.Done():
		}
		return !w.starting()
	}
}

type progressKey struct{}

// withProgress notes the token with which a client asked for progress.
func withProgress(ctx context.Context, meta *mcp.Meta) context.Context {
	if meta == nil || meta.ProgressToken == nil {
		return ctx
	}
	return context.WithValue(ctx, progressKey{}, meta.ProgressToken)
}

func sendProgress(ctx context.Context, round int, pending []string) {
	token, host := ctx.Value(progressKey{}), server.ServerFromContext(ctx)
	if token == nil || host == nil || len(pending) == 0 {
		return
	}
	// A client that cannot take progress still gets its answer.
	_ = host.SendNotificationToClient(ctx, string(mcp.MethodNotificationProgress), map[string]any{
		"progressToken": token,
		"progress":      round,
		"message":       "Waiting for: " + strings.Join(pending, ", "),
	})
}
