package main

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/feed"
)

const teamFeed = `{"active": true, "latest_version": 1, "skills": [
  {"id": "s1", "name": "shop-manners", "description": "How to behave in the shop.", "kind": "knowledge",
   "content": "Never buy anything without asking."},
  {"id": "s2", "name": "search-the-shop", "description": "Search the shop for a product.", "kind": "flow_template",
   "content": "Check the screen after each step.",
   "parameters": [{"name": "query", "type": "string", "required": true},
		{"name": "row", "type": "integer", "default": 80}],
   "steps": [{"tool_name": "tap", "args": {"x": 200, "y": "{{row}}"}},
             {"tool_name": "input_text", "args": {"text": "{{query}}"}},
             {"tool_name": "tap", "args": {"x": 380, "y": "{{row}}"}}]}]}`

func fakeRegistry() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc(feed.SkillsPath("team"), func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, teamFeed)
	})
	return routes
}

// device is a phone that shows a search field, with a button to its right.
type device struct {
	focused bool
	typed   string
}

func (d *device) addTools(to *server.MCPServer) {
	to.AddTool(mcp.NewTool("tap", mcp.WithNumber("x", mcp.Required()), mcp.WithNumber("y", mcp.Required())), d.tap)
	to.AddTool(mcp.NewTool("input_text", mcp.WithString("text", mcp.Required())), d.inputText)
}

func (d *device) tap(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if call.GetInt("y", 0) != 80 {
		return mcp.NewToolResultError("there is nothing there"), nil
	}
	d.focused = call.GetInt("x", 0) < 360
	if d.focused {
		return mcp.NewToolResultText("the search field has the focus"), nil
	}
	return mcp.NewToolResultText(fmt.Sprintf("results for %s", d.typed)), nil
}

func (d *device) inputText(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if !d.focused {
		return mcp.NewToolResultError("no field has the focus"), nil
	}
	d.typed += call.GetString("text", "")
	return mcp.NewToolResultText("the field reads " + d.typed), nil
}
