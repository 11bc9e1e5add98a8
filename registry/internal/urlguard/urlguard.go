// Package urlguard downloads from URLs that an agent chose, without letting it reach the
// registry's own network.
//
// The check is made when dialling, and the address that was checked is the one dialled. So it
// covers redirects, and names whose address changes between two look-ups. No proxy is used,
// since a proxy would do the dialling.
package urlguard

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"code.dny.dev/ssrf"

	"github.com/skilldriver/skilldriver/skills"
)

const (
	maxRedirects    = 10
	dialTimeout     = 10 * time.Second
	answerTimeout   = 30 * time.Second
	downloadTimeout = 5 * time.Minute
)

// Guard downloads. Its zero value allows only public addresses.
type Guard struct {
	// Allow lists the HOST or HOST:PORT values that may have any address.
	Allow []string
	// Lookup and Dial default to the system's. Dial is always given an IP address.
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// Download hands the body at rawURL, and the URL's path, to read.
// Its errors never quote the URL's query or password.
func (g Guard) Download(ctx context.Context, rawURL string, read func(body io.Reader, name string) error) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSpace(rawURL), nil)
	if err != nil || checkScheme(req.URL) != nil {
		return skills.Errorf(skills.CodeURLRefused, "the URL must begin with https:// or http:// and name a host")
	}
	client := http.Client{
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			DialContext: g.dial, DisableKeepAlives: true, DisableCompression: true,
			TLSHandshakeTimeout: dialTimeout, ResponseHeaderTimeout: answerTimeout,
		},
	}
	resp, err := client.Do(req)
	if err != nil {
		return explain(req.URL, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return skills.Errorf(skills.CodeFetchFailed,
			"%s answered HTTP %d; check the URL, or download the file and import that", req.URL.Host, resp.StatusCode)
	}
	return explain(req.URL, read(resp.Body, req.URL.Path))
}

func explain(u *url.URL, err error) error {
	if coded, ok := errors.AsType[*skills.Error](err); ok {
		return coded
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if err == nil {
		return nil
	}
	return skills.Errorf(skills.CodeFetchFailed, "the download from %s failed: %v", u.Host, err)
}

func checkScheme(u *url.URL) error {
	isHTTP := u.Scheme == "https" || u.Scheme == "http"
	if !isHTTP || u.Hostname() == "" {
		return skills.Errorf(skills.CodeURLRefused, "the URL leads to something other than https or http")
	}
	return nil
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // a signed URL is a secret
	switch {
	case len(via) > maxRedirects:
		return skills.Errorf(skills.CodeFetchFailed, "the URL redirects more than %d times", maxRedirects)
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme == "http":
		return skills.Errorf(skills.CodeURLRefused, "the URL redirects from https to plain http")
	}
	return checkScheme(next.URL)
}

func (g Guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addresses, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	allowed := slices.ContainsFunc(g.Allow, func(exempt string) bool {
		return strings.EqualFold(strings.Trim(exempt, "[]"), host) || strings.EqualFold(exempt, address)
	})
	guardian := ssrf.New()
	isPrivate := func(ip netip.Addr) bool { return guardian.SafeAddr(ip.Unmap()) != nil }
	if !allowed && slices.ContainsFunc(addresses, isPrivate) {
		return nil, skills.Errorf(skills.CodeURLRefused,
			"%s is a loopback, private or otherwise non-public address; "+
				"import a file instead, or ask the registry's operator to allow the host", host)
	}
	dial := g.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	err = errors.New("the host has no address")
	for _, ip := range addresses {
		var conn net.Conn
		if conn, err = dial(ctx, network, net.JoinHostPort(ip.Unmap().String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

func (g Guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip}, nil
	}
	lookup := g.Lookup
	if lookup == nil {
		lookup = net.DefaultResolver.LookupNetIP
	}
	addresses, err := lookup(ctx, "ip", host)
	if err != nil {
		// The resolver's own error names the registry's DNS server.
		return nil, skills.Errorf(skills.CodeFetchFailed, "the registry cannot resolve the name %s", host)
	}
	return addresses, nil
}
