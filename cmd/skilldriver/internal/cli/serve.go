package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Start up and serve the skills over MCP, on stdio or HTTP",
		Long: `Start up and serve the skills over MCP, on stdio or HTTP.

The handshake is answered at once, and tool calls wait for the start-up. The
server follows edits to local skills, and syncs the catalog, until it is stopped.
Its log goes to standard error; --json makes that JSON.`,
		Example: `  skilldriver serve --skill acme/kit:deploy --repo acme/app
  SKILLDRIVER_HTTP_TOKEN=… skilldriver serve --http 127.0.0.1:8080 --dir ./skills
  skilldriver serve --registry https://skills.example.com --subscription team`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context()) },
	}
	return a.acceptAllBut(cmd)
}

func (a *app) serve(ctx context.Context) error {
	a.logAsServer()
	agent, hideProgress, err := a.beginAgent(ctx)
	if err != nil {
		return err
	}
	defer hideProgress()
	go func() {
		err := agent.Wait()
		hideProgress()
		if err == nil {
			limitHeap(ctx, agent)
		}
	}()
	if address := agent.Addr(); address != nil {
		a.note("Serving MCP at http://%s/mcp", address)
	}
	err = agent.Serve(ctx, a.stdin, os.Stdout) // it stops without waiting for a write
	if isClosedStream(err) {
		err = nil // the client has left
	}
	return errors.Join(err, agent.Close())
}
