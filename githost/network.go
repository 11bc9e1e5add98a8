package githost

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	connectTimeout = 30 * time.Second
	// stallTimeout is how long a host may send nothing.
	stallTimeout = 60 * time.Second
)

// newNetwork applies git's proxy and TLS settings.
func newNetwork(e *Endpoint) *http.Transport {
	trust := newTrust(e)
	version, _ := e.settings.http(e.at, "version")
	return &http.Transport{
		// net/http asks for the proxy before each dial.
		Proxy: func(req *http.Request) (*url.URL, error) {
			proxy, err := e.proxy(req)
			if req.URL.Scheme == "https" || proxy != nil && proxy.Scheme == "https" {
				trust.needed.Store(true)
			}
			return proxy, err
		},
		DialContext:           trust.dial,
		TLSClientConfig:       trust.config,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: stallTimeout,
		IdleConnTimeout:       stallTimeout,
		ForceAttemptHTTP2:     version != "HTTP/1.1",
		ReadBufferSize:        64 << 10,
	}
}

// proxy chooses as git and curl do, so that skills and clones take one route.
// net/http differs: it exempts loopback, reads HTTP_PROXY and ignores all_proxy.
func (e *Endpoint) proxy(req *http.Request) (*url.URL, error) {
	proxy, configured := e.settings.http(e.at, "proxy")
	switch {
	case configured:
	case req.URL.Scheme == "https":
		proxy = e.env.get("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
	default:
		proxy = e.env.get("http_proxy", "all_proxy", "ALL_PROXY")
	}
	if proxy == "" || bypasses(e.env.get("no_proxy", "NO_PROXY"), req.URL.Hostname()) {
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
	for _, entry := range strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " ")) {
		network, _ := netip.ParsePrefix(entry)
		if entry == "*" || network.Contains(ip) || strings.HasSuffix("."+strings.ToLower(host), "."+strings.Trim(entry, ".[]")) {
			return true
		}
	}
	return false
}
