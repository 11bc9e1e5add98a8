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

// gate holds requests back while start-up runs.
type gate struct {
	startup  Startup
	patience time.Duration
	// discreet withholds the steps and the cause of a failure.
	discreet bool
	closed   <-chan struct{}
	changed  func()

	firstWait, watching sync.Once
	deadline            time.Time
}

func (g *gate) starting() bool {
	if g.startup == nil {
		return false
	}
	select {
	case <-g.startup.Ready():
		return false
	default:
		return true
	}
}

// err is set once start-up has failed.
func (g *gate) err() error {
	switch {
	case g.startup == nil || g.starting() || g.startup.Err() == nil:
		return nil
	case g.discreet:
		return skills.Errorf(skills.CodeStartFailed, "the skills server failed to start; its log has the cause")
	}
	return skills.Errorf(skills.CodeStartFailed, "the skills server failed to start: %w", g.startup.Err())
}

// pending names what start-up is still doing, and is nil once it has ended.
func (g *gate) pending() []string {
	if !g.starting() {
		return nil
	}
	if steps := g.startup.Pending(); len(steps) > 0 && !g.discreet {
		return brief(steps)
	}
	return []string{"start-up"}
}

// await waits for start-up as a call does. Calls share one deadline, so that a
// long setup command does not cost each of them the whole wait.
func (g *gate) await(ctx context.Context) error {
	if g.starting() {
		g.firstWait.Do(func() { g.deadline = time.Now().Add(g.patience) })
		g.wait(ctx, max(time.Until(g.deadline), g.patience/10))
	}
	return g.err()
}

// glance waits for start-up as a listing does, and sees to it that clients are
// told to list again if the wait was too short.
func (g *gate) glance(ctx context.Context, limit time.Duration) {
	if g.wait(ctx, min(limit, g.patience)) {
		return
	}
	g.watching.Do(func() {
		go func() {
			select {
			case <-g.startup.Ready():
				g.changed()
			case <-g.closed:
			}
		}()
	})
}

func (g *gate) wait(ctx context.Context, limit time.Duration) (ended bool) {
	if !g.starting() {
		return true
	}
	timeout, tick := time.After(limit), time.Tick(time.Second)
	for round := 1; ; round++ {
		sendProgress(ctx, round, g.pending())
		select {
		case <-tick:
			continue
		case <-g.startup.Ready():
		case <-timeout:
		case <-g.closed:
		case <-ctx.Done():
		}
		return !g.starting()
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
