// Command flow shows an agent that follows a flow template from a catalog. It
// resolves the template over MCP, and then makes each step as a tool call of its
// own, so that it can look at the device between two steps.
//
// The registry and the device are fakes within this program:
//
//	go run ./examples/flow
package main

import (
	"context"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/skills"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	registry := httptest.NewServer(fakeRegistry())
	defer registry.Close()
	dir, err := os.MkdirTemp("", "flow-example-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	subscribed, err := subscribe(ctx, registry.URL, dir)
	if err != nil {
		return err
	}
	defer subscribed.Close()
	if err := subscribed.Tick(ctx); err != nil {
		return err
	}
	agent, err := connect(ctx, harness(subscribed, &device{}))
	if err != nil {
		return err
	}
	defer agent.Close()
	return agent.follow(ctx, "search-the-shop", map[string]any{"query": `"green" tea`}, os.Stdout)
}

func subscribe(ctx context.Context, url, dir string) (*catalog.Catalog, error) {
	client, err := catalog.NewHTTPClient(catalog.HTTPConfig{URL: url})
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "catalog.db")
	return catalog.Open(ctx, catalog.Config{Path: path, Client: client, Subscriptions: []string{"team"}})
}

// harness puts the device's tools and the skill tools on one server, which is
// how the template's tools are known to exist.
func harness(subscribed *catalog.Catalog, phone *device) *server.MCPServer {
	tools := server.NewMCPServer("phone", "1")
	phone.addTools(tools)
	mcpserver.AddTools(tools, mcpserver.Config{Skills: skills.NewManager(subscribed)})
	return tools
}
