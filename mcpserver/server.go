package mcpserver

import (
	"cmp"
	"context"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const serverName = "skilldriver"

// Server is a whole MCP server for skills. It is safe for concurrent use, and
// can serve on several transports at once.
type Server struct {
	*service
	version  string
	inFlight inFlight

	// life ends at Close.
	life        context.Context
	end         context.CancelFunc
	unsubscribe func()
	closing     sync.Once
}

// New returns a server, which the caller must close.
func New(cfg Config) *Server {
	s := &Server{version: cmp.Or(cfg.Version, "devel")}
	s.life, s.end = context.WithCancel(context.Background())
	host := server.NewMCPServer(serverName, s.version,
		server.WithHooks(s.hooks()),
		server.WithToolCapabilities(true),
		server.WithPromptCapabilities(true),
		server.WithResourceCapabilities(false, true),
		server.WithCompletions(),
		server.WithExtensions(map[string]any{extensionID: map[string]any{"directoryRead": true}}),
	)
	s.service = newService(host, cfg, s.life.Done(), s.announce)
	server.WithPromptCompletionProvider(completer{s.service})(host)
	server.WithResourceCompletionProvider(completer{s.service})(host)
	s.addTools()
	s.addPrompts()
	s.addResources()
	s.unsubscribe = cfg.Skills.Subscribe(s.announce)
	return s
}

func (s *Server) hooks() *server.Hooks {
	hooks := &server.Hooks{}
	hooks.AddOnRequestInitialization(noteSession)
	hooks.AddBeforeAny(checkCursor)
	hooks.AddBeforeInitialize(trimHandshake)
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, result *mcp.InitializeResult) {
		result.Instructions = s.instructions(ctx)
	})
	hooks.AddAfterDiscover(func(ctx context.Context, _ any, _ *mcp.DiscoverRequest, result *mcp.DiscoverResult) {
		result.Instructions = s.instructions(ctx)
	})
	return hooks
}

func (s *Server) announce() {
	s.host.SendNotificationToAllClients(mcp.MethodNotificationToolsListChanged, nil)
	s.host.SendNotificationToAllClients(mcp.MethodNotificationPromptsListChanged, nil)
	s.host.SendNotificationToAllClients(mcp.MethodNotificationResourcesListChanged, nil)
}

// MCPServer returns the mcp-go server inside, to which a harness can add tools,
// prompts and resources of its own. The Skills extension works only through the
// transports of this Server.
func (s *Server) MCPServer() *server.MCPServer { return s.host }

// Close stops following the skills, makes every transport stop, and removes the
// skills' directories. It can be called more than once, and leaves the Manager as it is.
func (s *Server) Close() error {
	s.closing.Do(s.unsubscribe)
	s.end()
	return s.closeRenderer()
}

// endWith returns a child of ctx that also ends when other does.
func endWith(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() { stop(); cancel() }
}
