// Embed adds skills to a harness's own MCP server, which it serves on stdio.
// Its arguments are global skill specs:
//
//	go run ./examples/embed acme/kit:deploy
package main

import (
	"context"
	"log"
	"os"

	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/mcpserver"
)

func main() {
	if err := serve(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, specs []string) error {
	run, err := driver.Start(ctx, driver.Config{GlobalSkills: specs})
	if err != nil {
		return err
	}
	defer run.Close()

	harness := server.NewMCPServer("my-harness", "1.0.0")
	mcpserver.AddTools(harness, mcpserver.Config{Skills: run.Skills()})
	return server.ServeStdio(harness)
}
