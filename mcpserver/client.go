package mcpserver

import (
	"context"
	"net/netip"
	"sync"

	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/mcpserver/internal/agentapp"
)

// clientName returns the name that the MCP client gave itself.
func clientName(ctx context.Context) string {
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.ClientInfo != nil {
		return info.ClientInfo.Name
	}
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		return session.GetClientInfo().Name
	}
	return ""
}

func appOf(ctx context.Context) agentapp.App { return agentapp.Named(clientName(ctx)) }

// namedCaller is [Caller] without the address of an HTTP client, which changes with each connection.
func namedCaller(ctx context.Context) string {
	caller := Caller(ctx)
	if _, err := netip.ParseAddrPort(caller); err == nil {
		return ""
	}
	return caller
}

// A localClient runs on this machine, so that its own skills and settings can be read.
type localClient struct {
	dir  string
	once sync.Once
	own  *agentapp.Own
}

type localClientKey struct{}

// ownSkills returns what the client has without this server, as of its first request, or nil if that is unknown.
func ownSkills(ctx context.Context) *agentapp.Own {
	client, _ := ctx.Value(localClientKey{}).(*localClient)
	if client == nil || client.dir == "" {
		return nil
	}
	app := appOf(ctx)
	if app.Name == "" {
		return nil
	}
	client.once.Do(func() { client.own = app.OwnSkills(client.dir) })
	return client.own
}
