package webclient

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/tlsdial"
	"github.com/skilldriver/skilldriver/internal/urlguard"
)

// A network is what the clients of one [New] share.
type network struct {
	Config
	env       gitconfig.Env
	transport *http.Transport
	guard     urlguard.Guard
	tokens    sync.Map // a func() (string, error) for each origin
}

func newNetwork(config Config) *network {
	n := &network{Config: config, guard: urlguard.Guard{Network: config.Network}}
	n.env = gitconfig.Env(config.Host.Env).OrInherited()
	dialer := tlsdial.New(n.guard.Dial, n.readAuthorities)
	n.transport = &http.Transport{
		// net/http asks for the proxy before each dial.
		Proxy: func(req *http.Request) (*url.URL, error) {
			if req.URL.Scheme == "https" {
				dialer.ExpectTLS()
			}
			return n.proxy(req.URL)
		},
		DialContext:         dialer.Dial,
		TLSClientConfig:     &tls.Config{RootCAs: dialer.Roots},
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

// readAuthorities trusts the files that the environment names, beside the system's authorities.
func (n *network) readAuthorities(pool *x509.CertPool) error {
	for _, variable := range []string{"SSL_CERT_FILE", "GIT_SSL_CAINFO"} {
		file := n.env.Get(variable)
		if file == "" {
			continue
		}
		if err := tlsdial.AddFile(pool, file); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
	}
	return nil
}
