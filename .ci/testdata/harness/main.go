// Harness is a program outside the module. It starts a run from the repos under
// its first argument, and prints a fetched skill as an MCP client gets it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/mcpserver"
)

func main() {
	if err := show(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func show(ctx context.Context, base string) error {
	run, err := driver.Start(ctx, driver.Config{
		Host:           githost.Config{Base: base},
		RequiredSkills: []string{"acme/kit:deploy"},
		Environment:    environment.Config{Repos: []string{"acme/app"}},
	})
	if err != nil {
		return err
	}
	defer run.Close()
	server := mcpserver.New(mcpserver.Config{Skills: run.Skills()})
	defer server.Close()
	client := server.Client()
	defer client.Close()
	if err := client.Start(ctx); err != nil {
		return err
	}
	if _, err := client.Initialize(ctx, mcp.InitializeRequest{}); err != nil {
		return err
	}
	for _, name := range []string{"deploy", "test"} {
		result, err := client.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{
			Name: "get_skill", Arguments: map[string]string{"skill_id": name},
		}})
		if err != nil {
			return err
		}
		fmt.Println(mcp.GetTextFromContent(result.Content[0]))
	}
	return nil
}
