package gitremote

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/tlsdial"
)

const (
	connectTimeout = 30 * time.Second
	// stallTimeout is how long a host may send nothing.
	stallTimeout = 60 * time.Second
)

// newNetwork applies git's proxy and TLS settings.
func newNetwork(e *Endpoint, connect tlsdial.DialFunc) *http.Transport {
	dialer := tlsdial.New(connect, e.readAuthorities)
	version, _ := e.httpSetting("version")
	return &http.Transport{
		// net/http asks for the proxy before each dial.
		Proxy: func(req *http.Request) (*url.URL, error) {
			proxy, err := e.proxy(req)
			if req.URL.Scheme == "https" || proxy != nil && proxy.Scheme == "https" {
				dialer.ExpectTLS()
			}
			return proxy, err
		},
		DialContext:           dialer.Dial,
		TLSClientConfig:       e.tlsConfig(dialer.Roots),
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: stallTimeout,
		IdleConnTimeout:       stallTimeout,
		ForceAttemptHTTP2:     version != "HTTP/1.1",
		// A connection that has died in silence must not take the retries with it.
		HTTP2:          &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second},
		ReadBufferSize: 64 << 10,
	}
}

// proxy chooses as git and curl do, so that skills and clones take one route.
// net/http differs: it exempts loopback, reads HTTP_PROXY and ignores all_proxy.
func (e *Endpoint) proxy(req *http.Request) (*url.URL, error) {
	proxy, configured := e.httpSetting("proxy")
	switch {
	case configured:
	case req.URL.Scheme == "https":
		proxy = e.env.Get("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
	default:
		proxy = e.env.Get("http_proxy", "all_proxy", "ALL_PROXY")
	}
	if proxy == "" || bypasses(e.env.Get("no_proxy", "NO_PROXY"), req.URL.Hostname()) {
		return nil, nil
	}
	if !strings.Contains(proxy, "://") {
		proxy = "http://" + proxy
	}
	u, err := url.Parse(proxy)
	if err != nil { // which would quote the proxy's password
		return nil, permanent(errors.New("the proxy in git's http.proxy or the environment is not a valid URL"))
	}
	return u, nil
}

// bypasses reports whether a no_proxy list names the host, its domain or its network.
func bypasses(list, host string) bool {
	ip, _ := netip.ParseAddr(host)
	for _, pattern := range strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " ")) {
		network, _ := netip.ParsePrefix(pattern)
		inDomain := strings.HasSuffix("."+strings.ToLower(host), "."+strings.Trim(pattern, ".[]"))
		if pattern == "*" || inDomain || network.Contains(ip) {
			return true
		}
	}
	return false
}
