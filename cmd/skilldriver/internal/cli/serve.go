package cli

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/skills"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Start up and serve the skills over MCP, on stdio or HTTP",
		Long: `Start up and serve the skills over MCP, on stdio or HTTP.

The handshake is answered at once, and tool calls wait for the start-up. The
server follows edits to local skills, and syncs the catalog, until it is stopped.`,
		Example: `  skilldriver serve --skill acme/kit:deploy --repo acme/app
  SKILLDRIVER_HTTP_TOKEN=… skilldriver serve --http 127.0.0.1:8080 --dir ./skills
  skilldriver serve --registry https://skills.example.com --subscription team`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context()) },
	}
	return a.accept(cmd, append(sourceFlags, "http", "no-auth", "allow-host", "no-watch", "refresh")...)
}

func (a *app) serve(ctx context.Context) (err error) {
	a.log = a.logger(slog.LevelInfo)
	listener, access, err := a.listen()
	if err != nil {
		return err
	}
	s, err := a.launch(ctx, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	server := mcpserver.New(a.serverConfig(ctx, s))
	defer server.Close()

	group, serving := errgroup.WithContext(ctx)
	serving, stop := context.WithCancel(serving)
	group.Go(func() error {
		defer stop()
		if listener == nil {
			return server.ServeStdio(serving, a.stdin, a.stdout)
		}
		a.note("Serving MCP at http://%s/mcp", listener.Addr())
		return server.Serve(serving, listener, access)
	})
	group.Go(func() error {
		if !awaitStart(ctx, serving, s) {
			return nil
		}
		return s.announce(ctx)
	})
	return group.Wait()
}

// startGrace is how long a start may go on after the client has left, so that a
// quick failure still gives its message and exit status.
const startGrace = 2 * time.Second

// awaitStart reports whether the start came to its own end.
func awaitStart(ctx, serving context.Context, s *session) bool {
	select {
	case <-s.Ready():
	case <-serving.Done():
	}
	select {
	case <-s.Ready():
		return ctx.Err() == nil
	case <-time.After(startGrace):
		s.app.log.Warn("stopping before the start is over", "pending", s.Pending())
		return false
	}
}

// listen opens the --http address, if there is one, before the slow work begins.
func (a *app) listen() (net.Listener, mcpserver.HTTPConfig, error) {
	access := mcpserver.HTTPConfig{NoAuth: a.settings.noAuth, AllowedHosts: a.settings.allowedHosts}
	if a.settings.http == "" {
		return nil, access, nil
	}
	if !access.NoAuth {
		if access.Token = strings.TrimSpace(os.Getenv("SKILLDRIVER_HTTP_TOKEN")); access.Token == "" {
			return nil, access, usagef("--http needs a bearer token in SKILLDRIVER_HTTP_TOKEN, or --no-auth on a loopback address")
		}
	}
	listener, err := mcpserver.Listen(a.settings.http, access)
	if _, network := errors.AsType[*net.OpError](err); err != nil && !network {
		err = usageError{err}
	}
	return listener, access, err
}

func (a *app) serverConfig(ctx context.Context, s *session) mcpserver.Config {
	cfg := mcpserver.Config{Skills: s.Skills(), Startup: s, Tools: a.settings.tools, Logger: a.log, Version: a.version}
	if visible := s.filter.Visible; visible != nil {
		cfg.Visible = func(_ context.Context, skill *skills.Skill) bool { return visible(skill) }
	}
	if editor := a.newEditor(ctx, s); editor != nil {
		cfg.Editor, cfg.CanEdit = editor, editor.canEdit
	}
	return cfg
}
