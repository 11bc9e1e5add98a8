package webclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/net/http/httpproxy"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/urlguard"
)

// A network is what the clients of one [New] share.
type network struct {
	Config
	env       gitconfig.Env
	transport *http.Transport
	guard     urlguard.Guard
	tokens    sync.Map // a func() (string, error) for each origin

	needsAuthorities atomic.Bool
	loadAuthorities  func() error
}

func newNetwork(config Config) *network {
	n := &network{Config: config, env: config.Host.Env, guard: urlguard.Guard{Network: config.Network}}
	if n.env == nil {
		n.env = os.Environ()
	}
	roots := x509.NewCertPool()
	n.loadAuthorities = sync.OnceValue(func() error { return n.readAuthorities(roots) })
	n.transport = &http.Transport{
		// net/http asks for the proxy before each dial.
		Proxy: func(req *http.Request) (*url.URL, error) {
			if req.URL.Scheme == "https" {
				n.needsAuthorities.Store(true)
			}
			return n.proxy(req.URL)
		},
		DialContext:         n.dial,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: defaultSilence,
		IdleConnTimeout:     defaultSilence,
		MaxIdleConnsPerHost: MaxParallel,
		ForceAttemptHTTP2:   true,
		ReadBufferSize:      64 << 10,

		MaxResponseHeaderBytes: 256 << 10,
	}
	return n
}

// Close ends the connections, also those of the clients that were made from this one.
func (n *network) Close() { n.transport.CloseIdleConnections() }

// proxy never takes a request to this machine, so no plain HTTP passes through one.
func (n *network) proxy(to *url.URL) (*url.URL, error) {
	if n.PublicOnly || urlguard.IsLoopback(to.Hostname()) {
		return nil, nil
	}
	settings := httpproxy.Config{
		HTTPSProxy: n.env.Get("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"),
		NoProxy:    n.env.Get("no_proxy", "NO_PROXY"),
	}
	return settings.ProxyFunc()(to)
}

// dial reads the certificate authorities, which takes milliseconds, while it connects.
func (n *network) dial(ctx context.Context, network, address string) (net.Conn, error) {
	var loading sync.WaitGroup
	var loadErr error
	if n.needsAuthorities.Load() {
		loading.Go(func() { loadErr = n.loadAuthorities() })
	}
	conn, err := n.guard.Dial(ctx, network, address)
	loading.Wait()
	if err == nil && loadErr != nil {
		conn.Close()
		return nil, giterr.New(giterr.ErrUnreachable, loadErr)
	}
	return conn, err
}

// readAuthorities trusts the files that the environment names, beside the system's authorities.
func (n *network) readAuthorities(pool *x509.CertPool) error {
	if system, err := x509.SystemCertPool(); err == nil {
		*pool = *system
	}
	for _, variable := range []string{"SSL_CERT_FILE", "GIT_SSL_CAINFO"} {
		file := n.env.Get(variable)
		if file == "" {
			continue
		}
		data, err := os.ReadFile(file)
		if err == nil && !pool.AppendCertsFromPEM(data) {
			err = errors.New(file + " holds no PEM certificate")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
	}
	return nil
}
