package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/registry"
)

// registryAddress is where and how a registry listens.
type registryAddress struct{ addr, cert, key string }

func (a *app) registryServeCommand() *cobra.Command {
	cfg := registry.Config{WebhookSecret: os.Getenv("SKILLDRIVER_WEBHOOK_SECRET")}
	var at registryAddress
	cmd := verb("serve", 0, "Serve the agent commands, the sync feed and the web page")
	cmd.Long = `Serve the agent commands, the sync feed and the web page.

With PostgreSQL, any number of these may share the database. The log, with an audit
line for each change, goes to standard error; --json makes it JSON.`
	cmd.Example = `  skilldriver registry serve --db registry.db
  SKILLDRIVER_DB=postgres://db.internal/skills skilldriver registry serve \
      --http 0.0.0.0:8443 --tls-cert cert.pem --tls-key key.pem`
	flags := cmd.Flags()
	flags.StringVar(&at.addr, "http", "127.0.0.1:8765",
		"the `ADDR` to listen at; without a host it is loopback, and 0.0.0.0 is every interface")
	flags.Var((*pathValue)(&at.cert), "tls-cert", "serve HTTPS with this PEM certificate `FILE`")
	flags.Var((*pathValue)(&at.key), "tls-key", "the certificate's PEM key `FILE`")
	flags.StringArrayVar(&cfg.AllowImportHosts, "allow-import-host", nil,
		"let URL imports reach this `HOST[:PORT]` although it is not public (repeatable)")
	flags.StringArrayVar(&cfg.Webhooks, "notify", nil,
		"POST to this `URL` after every change, signed with SKILLDRIVER_WEBHOOK_SECRET (repeatable)")
	flags.IntVar(&cfg.RateLimit, "rate-limit", registry.DefaultRateLimit,
		"requests a second for each caller; five seconds' worth may come at once")
	fromVariable(cmd, "tls-cert", "tls-key", "allow-import-host", "notify", "rate-limit")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if cfg.RateLimit < 1 {
			return usagef("--rate-limit must be at least 1")
		}
		if (at.cert == "") != (at.key == "") {
			return usagef("--tls-cert and --tls-key go together")
		}
		return nil
	}
	return a.withRegistry(cmd, &cfg, func(ctx context.Context, r *registry.Registry, _ []string) error {
		if all, err := r.Workspaces(ctx); err == nil && len(all) == 0 {
			a.log.Warn("the database has no workspace yet, so no token is valid; `skilldriver registry init` makes one")
		}
		listener, scheme, err := at.listen()
		if err != nil {
			return err
		}
		if scheme == "http" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			a.log.Warn("tokens will cross the network in the clear, unless a proxy in front does TLS; see --tls-cert")
		}
		a.log.Info("the registry is listening", "url", scheme+"://"+listener.Addr().String())
		return r.Serve(ctx, listener)
	})
}

func (at registryAddress) listen() (listener net.Listener, scheme string, err error) {
	host, port, err := net.SplitHostPort(at.addr)
	if err != nil {
		return nil, "", usagef("--http must look like 127.0.0.1:8765, not %q", at.addr)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	addr := net.JoinHostPort(host, port)
	if at.cert == "" {
		listener, err = net.Listen("tcp", addr)
		return listener, "http", err
	}
	pair, err := tls.LoadX509KeyPair(at.cert, at.key)
	if err != nil {
		return nil, "", fmt.Errorf("load --tls-cert and --tls-key: %w", err)
	}
	listener, err = tls.Listen("tcp", addr,
		&tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12})
	return listener, "https", err
}
