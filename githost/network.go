package githost

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	connectTimeout = 30 * time.Second
	// stallTimeout is how long a host may send nothing.
	stallTimeout = 60 * time.Second
)

// newNetwork applies git's proxy and TLS settings.
func newNetwork(e *Endpoint) (*http.Transport, error) {
	tlsConfig, err := e.tlsConfig()
	if err != nil {
		return nil, err
	}
	version, _ := e.settings.http(e.at, "version")
	return &http.Transport{
		Proxy:                 e.proxy,
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:       tlsConfig,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: stallTimeout,
		IdleConnTimeout:       stallTimeout,
		ForceAttemptHTTP2:     version != "HTTP/1.1",
		ReadBufferSize:        64 << 10,
	}, nil
}

// tlsFile returns the path in a variable, or else in one of git's http settings.
func (e *Endpoint) tlsFile(variable, name string) string {
	path, _ := e.settings.http(e.at, name)
	return e.env.expandHome(cmp.Or(e.env.get(variable), path))
}

func (e *Endpoint) tlsConfig() (*tls.Config, error) {
	_, noVerify := e.env.lookup("GIT_SSL_NO_VERIFY")
	verify, set := e.settings.http(e.at, "sslverify")
	config := &tls.Config{InsecureSkipVerify: noVerify || set && !isTrue(verify)}
	var err error
	if config.RootCAs, err = e.authorities(); err != nil {
		return nil, err
	}
	if cert := e.tlsFile("GIT_SSL_CERT", "sslcert"); cert != "" {
		pair, err := tls.LoadX509KeyPair(cert, cmp.Or(e.tlsFile("GIT_SSL_KEY", "sslkey"), cert))
		if err != nil {
			return nil, fmt.Errorf("load the client certificate %s (git's http.sslCert): %w", cert, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// authorities returns nil for the system's. A custom authority is trusted beside
// those, as it is by a git whose curl has a certificate directory.
func (e *Endpoint) authorities() (*x509.CertPool, error) {
	file, dir := e.tlsFile("GIT_SSL_CAINFO", "sslcainfo"), e.tlsFile("GIT_SSL_CAPATH", "sslcapath")
	if file == "" && dir == "" {
		return nil, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if file != "" {
		if err := addCertificates(pool, file); err != nil {
			return nil, fmt.Errorf("GIT_SSL_CAINFO or git's http.sslCAInfo: %w", err)
		}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_ = addCertificates(pool, filepath.Join(dir, entry.Name())) // such directories hold other files too
	}
	return pool, nil
}

func addCertificates(pool *x509.CertPool, file string) error {
	data, err := os.ReadFile(file)
	if err == nil && !pool.AppendCertsFromPEM(data) {
		err = errors.New(file + " holds no PEM certificate")
	}
	return err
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
