package mcpserver

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// Client returns an mcp-go client that calls the server in process. The caller
// starts, initializes and closes it. The context of each call reaches
// [Config.Visible] and [Config.OnEvent]. Send the methods of the Skills
// extension with GetTransport().SendRequest.
func (s *Server) Client() *client.Client {
	return client.NewClient(inProcess{transport.NewInProcessTransport(s.host), s})
}

type inProcess struct {
	*transport.InProcessTransport
	server *Server
}

func (t inProcess) SendRequest(
	ctx context.Context, request transport.JSONRPCRequest,
) (*transport.JSONRPCResponse, error) {
	message, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	var response *transport.JSONRPCResponse
	ours := t.server.extend(ctx, peek(message), func(ctx context.Context) bool {
		response, err = t.InProcessTransport.SendRequest(ctx, request)
		return err == nil && response.Error != nil && response.Error.Code == mcp.METHOD_NOT_FOUND
	})
	if ours == nil {
		return response, err
	}
	if message, err = json.Marshal(ours); err != nil {
		return nil, err
	}
	response = &transport.JSONRPCResponse{}
	return response, json.Unmarshal(message, response)
}
