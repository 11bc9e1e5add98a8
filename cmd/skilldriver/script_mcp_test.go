package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

type serverKey struct{}

// scriptServer is the MCP server that a script started last.
type scriptServer struct {
	env     []string
	session *mcp.ClientSession
}

// scriptServe is "serve ARGS…": it connects to `skilldriver serve`, which runs
// until the script ends, and logs to $WORK/serve.log.
func scriptServe(ts *testscript.TestScript, _ bool, args []string) {
	server := ts.Value(serverKey{}).(*scriptServer)
	log, err := os.Create(ts.Getenv("WORK") + "/serve.log")
	ts.Check(err)
	defer log.Close()
	cmd := exec.Command("skilldriver", append([]string{"serve"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = ts.MkAbs("."), server.env, log
	client := mcp.NewClient(&mcp.Implementation{Name: "script", Version: "1"}, nil)
	session, err := client.Connect(context.Background(), &mcp.CommandTransport{Command: cmd}, nil)
	ts.Check(err)
	ts.Defer(func() { session.Close() })
	server.session = session
}

// scriptCall is "call TOOL [NAME VALUE]…": the tool's text becomes standard output.
func scriptCall(ts *testscript.TestScript, _ bool, args []string) {
	fmt.Fprint(ts.Stdout(), callTool(ts, args))
}

func callTool(ts *testscript.TestScript, args []string) string {
	arguments := map[string]string{}
	for i := 1; i < len(args); i += 2 {
		arguments[args[i]] = args[i+1]
	}
	session := ts.Value(serverKey{}).(*scriptServer).session
	result, err := session.CallTool(context.Background(), &mcp.CallToolParams{Name: args[0], Arguments: arguments})
	ts.Check(err)
	return result.Content[0].(*mcp.TextContent).Text
}

// scriptAwait is "[!] await PATTERN call TOOL…" or "[!] await PATTERN file FILE".
// It waits until the text matches, or no longer does. That text becomes standard output.
func scriptAwait(ts *testscript.TestScript, negated bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	deadline := time.Now().Add(time.Minute)
	for {
		var text string
		if args[1] == "call" {
			text = callTool(ts, args[2:])
		} else {
			data, _ := os.ReadFile(ts.MkAbs(args[2])) // it may not be there yet
			text = string(data)
		}
		if pattern.MatchString(text) != negated {
			fmt.Fprint(ts.Stdout(), text)
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("the text is still:\n%s", text)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
