// Bare is the floor under skilldriver's servers: it gives recorded answers from
// memory, and does nothing else.
//
//	bare stdio|http FILE
//
// FILE is a JSON object of answers. The mcp-go tool get_skill looks up its
// skill_id. Over HTTP, any path but /mcp looks up the request's URI and body.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

type answers map[string]string

func main() {
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(transport, file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var recorded answers
	if err := json.Unmarshal(data, &recorded); err != nil {
		return err
	}
	tools := server.NewMCPServer("bare", "1")
	tools.AddTool(mcp.NewTool("get_skill", mcp.WithString("skill_id")), recorded.getSkill)
	if transport == "stdio" {
		return server.ServeStdio(tools)
	}
	routes := http.NewServeMux()
	routes.Handle("/mcp", server.NewStreamableHTTPServer(tools, server.WithStateful(true)))
	routes.Handle("/", recorded)
	return serve(routes)
}

func serve(handler http.Handler) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	fmt.Fprintf(os.Stderr, "Serving at http://%s/\n", listener.Addr())
	if err := http.Serve(listener, handler); ctx.Err() == nil {
		return err
	}
	return nil
}

func (a answers) getSkill(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return mcp.NewToolResultText(a[request.GetString("skill_id", "")]), nil
}

func (a answers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a cut body finds no answer
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, a[r.RequestURI+string(body)])
}
