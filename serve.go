package skilldriver

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/mcpserver"
)

// startGrace is how long a start may go on after the client has left, so that a
// quick failure is still returned.
const startGrace = 2 * time.Second

// Serve serves MCP as `skilldriver serve` does: at [Config.HTTP] if that is set,
// and otherwise as [Agent.ServeStdio]. Call it once. It blocks until ctx ends or
// the agent is closed, and then returns nil.
//
// After [Begin] it answers the handshake at once, and tool calls wait for the
// start. If the start fails, Serve returns that error.
func (a *Agent) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	if a.listener == nil {
		return a.ServeStdio(ctx, in, out)
	}
	access := a.cfg.access()
	access.Metrics = a.Metrics()
	return a.serve(ctx, func(ctx context.Context) error { return a.MCP().Serve(ctx, a.listener, access) })
}

// ServeStdio is [Agent.Serve] on these two streams. It also ends with its input.
func (a *Agent) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return a.serve(ctx, func(ctx context.Context) error { return a.MCP().ServeStdio(ctx, in, out) })
}

func (a *Agent) serve(ctx context.Context, transport func(context.Context) error) error {
	serving, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		if a.Wait() != nil {
			stop()
		}
	}()
	err := transport(serving)
	if a.closing.Err() != nil {
		return nil
	}
	if err != nil || ctx.Err() != nil {
		return err
	}
	select {
	case <-a.ready:
		return a.err
	case <-ctx.Done():
	case <-time.After(startGrace):
		a.cfg.Logger.Warn("stopping before the start is over", "pending", a.run.Pending())
	}
	return nil
}

// Addr returns the address at which the agent listens for [Config.HTTP], or nil.
func (a *Agent) Addr() net.Addr {
	if a.listener == nil {
		return nil
	}
	return a.listener.Addr()
}

// Handler returns the MCP endpoint, to mount at any path of a harness's own HTTP
// server. It needs one of [Config.HTTPToken], [Config.Authenticate] and [Config.NoAuth].
func (a *Agent) Handler() (http.Handler, error) { return a.MCP().Handler(a.cfg.access()) }

// Caller returns who is calling over HTTP: the name that [Config.Authenticate]
// gave, or else the remote address. It is "" on every other interface.
func Caller(ctx context.Context) string { return mcpserver.Caller(ctx) }

// AddTools adds the skill tools to a harness's own MCP server. Call it before
// that server takes requests.
func (a *Agent) AddTools(host *server.MCPServer) {
	added := mcpserver.AddTools(host, a.serverConfig())
	context.AfterFunc(a.closing, func() { added.Close() })
}

// MCP returns the agent's own MCP server, to call in process or to add tools to.
// The agent closes it.
func (a *Agent) MCP() *mcpserver.Server { return a.server() }

func (a *Agent) newServer() *mcpserver.Server {
	made := mcpserver.New(a.serverConfig())
	context.AfterFunc(a.closing, func() { made.Close() })
	return made
}

func (a *Agent) serverConfig() mcpserver.Config {
	cfg := mcpserver.Config{
		Skills: a.Skills(), Renderer: a.renderer(), Startup: startup{a}, HasTool: a.hasTool,
		OnEvent: a.noteUse, Logger: a.cfg.Logger, Version: a.cfg.Version, Note: a.describeRepos,
	}
	mayGainRegistry := a.cfg.Reload != nil && a.cfg.Refresh > 0
	if a.current.Load().catalog.canWrite() || mayGainRegistry {
		cfg.Editor, cfg.CanEdit = editor{a}, editor{a}.canEdit
	}
	return cfg
}

// startup shows the MCP server the whole start, with its report and Strict.
type startup struct{ agent *Agent }

func (s startup) Ready() <-chan struct{}  { return s.agent.ready }
func (s startup) Listed() <-chan struct{} { return s.agent.run.ListedEarly() }
func (s startup) Pending() []string       { return s.agent.run.Pending() }

func (s startup) Err() error {
	select {
	case <-s.agent.ready:
		return s.agent.err
	default:
		return nil
	}
}

func (c Config) access() mcpserver.HTTPConfig {
	access := mcpserver.HTTPConfig{NoAuth: c.NoAuth, Authenticate: c.Authenticate, AllowedHosts: c.AllowHosts}
	if !c.NoAuth && c.Authenticate == nil {
		access.Token = c.HTTPToken.Reveal()
	}
	return access
}

// listen opens the addresses before the slow work begins, so that a mistake shows at once.
func (a *Agent) listen() error {
	if a.cfg.OneShot {
		return nil
	}
	if a.cfg.Webhook != "" && !a.cfg.Offline {
		if err := a.listenForPushes(); err != nil {
			return err
		}
	}
	if a.cfg.HTTP == "" {
		return nil
	}
	access := a.cfg.access()
	if access.Token == "" && !access.NoAuth && access.Authenticate == nil {
		return configErrorf("--http needs a bearer token in SKILLDRIVER_HTTP_TOKEN, or --no-auth on a loopback address")
	}
	listener, err := mcpserver.Listen(a.cfg.HTTP, access)
	if _, isNetwork := errors.AsType[*net.OpError](err); err != nil && !isNetwork {
		return ConfigError{err}
	}
	a.listener = listener
	return err
}

func (a *Agent) closeListeners() error {
	if a.listener != nil {
		_ = a.listener.Close() // Serve may have closed it
	}
	if a.stopWebhook != nil {
		return a.stopWebhook()
	}
	return nil
}
