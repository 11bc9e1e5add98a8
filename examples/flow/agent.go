package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/skills"
)

// agent stands in for a model: it sees nothing but MCP tools.
type agent struct{ *client.Client }

func connect(ctx context.Context, tools *server.MCPServer) (agent, error) {
	session, err := client.NewInProcessClient(tools)
	if err == nil {
		err = session.Start(ctx)
	}
	if err == nil {
		_, err = session.Initialize(ctx, mcp.InitializeRequest{})
	}
	return agent{session}, err
}

// follow makes one call for each step, and stops at the first that goes wrong.
func (a agent) follow(ctx context.Context, skill string, params map[string]any, out io.Writer) error {
	answer, err := a.call(ctx, "resolve_flow_template", map[string]any{"skill_id": skill, "params": params})
	if err != nil {
		return err
	}
	var resolved struct{ Steps []skills.Step }
	if err := json.Unmarshal([]byte(answer), &resolved); err != nil {
		return err
	}
	for _, step := range resolved.Steps {
		screen, err := a.call(ctx, step.ToolName, step.Args)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s %s: %s\n", step.ToolName, step.Args, screen)
	}
	return nil
}

func (a agent) call(ctx context.Context, tool string, args any) (string, error) {
	var request mcp.CallToolRequest
	request.Params.Name, request.Params.Arguments = tool, args
	result, err := a.CallTool(ctx, request)
	if err != nil {
		return "", err
	}
	if result.IsError {
		err = fmt.Errorf("%s: %s", tool, mcp.GetTextFromContent(result.Content[0]))
	}
	return mcp.GetTextFromContent(result.Content[0]), err
}
