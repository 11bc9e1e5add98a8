package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/skills"
)

const public = "93.184.216.34"

// network is a configuration whose resolver is a table, and whose every connection ends at the test's
// own server. No address in this file is ever dialled.
type network struct {
	webclient.Config
	mu      sync.Mutex
	dialled []string
}

func newNetwork(t *testing.T, allow ...string) *network {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Query().Has("to"):
			http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
		case r.URL.Path == "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		default:
			_, _ = io.WriteString(w, "content"+r.Referer())
		}
	}))
	t.Cleanup(server.Close)
	n := &network{Config: importConfig(allow)}
	names := map[string][]string{
		"public.test": {public}, "mapped.test": {"::ffff:" + public}, "inside.test": {"10.0.0.5"}, "mixed.test": {public, "127.0.0.1"}, "fickle.test": {public},
	}
	n.Network.Lookup = func(_ context.Context, _, host string) (list []netip.Addr, _ error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, ip := range names[strings.ToLower(host)] {
			list = append(list, netip.MustParseAddr(ip))
		}
		if host == "fickle.test" {
			names[host] = []string{"127.0.0.1"}
		}
		if list == nil {
			return nil, errors.New("no such host, says 10.0.0.53")
		}
		return list, nil
	}
	n.Network.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.dialled = append(n.dialled, address)
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	return n
}

func (n *network) get(t *testing.T, url string) string {
	upload, err := download(t.Context(), n.Config, url)
	if err == nil {
		defer upload.Close()
		data, _ := io.ReadAll(upload.content)
		return string(data)
	}
	if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "10.0.0.5") {
		t.Errorf("the error tells too much: %v", err)
	}
	return string(skills.CodeOf(err))
}

func TestOnlyPublicAddressesAreDialled(t *testing.T) {
	n := newNetwork(t)
	for _, host := range []string{
		"127.0.0.1", "127.9.9.9:8080", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.10.10", "100.64.0.1", "224.0.0.1",
		"[::1]", "[::]", "[fe80::1]", "[fe80::1%25eth0]", "[fd00::1]", "[::ffff:127.0.0.1]", "[64:ff9b::7f00:1]", "[2002:7f00:1::]",
		"inside.test", "mixed.test", "public.test@inside.test",
	} {
		target := "http://" + host + "/x?key=hunter2"
		for _, u := range []string{target, "http://public.test/?to=" + url.QueryEscape(target)} {
			if got := n.get(t, u); got != "url_refused" {
				t.Errorf("%s: %s", u, got)
			}
		}
	}
	for u, want := range map[string]string{
		"http://public.test/SKILL.md":                              "content",
		"http://mapped.test/":                                      "content",
		"http://public.test/?key=hunter2&to=http://mapped.test/":   "content",
		"http://fickle.test/?to=/again":                            "content",
		"http://public.test/?to=ftp://public.test/":                "url_refused",
		"ftp://public.test/":                                       "url_refused",
		"public.test/x":                                            "url_refused",
		"http://public.test/loop":                                  "fetch_failed",
		"http://me:hunter2@unknown.test/":                          "fetch_failed",
		"https://public.test:80/the-server-has-no-tls?key=hunter2": "fetch_failed",
	} {
		if got := n.get(t, u); got != want {
			t.Errorf("%s: %s, want %s", u, got, want)
		}
	}
	if dialled := slices.Compact(n.dialled); !slices.Equal(dialled, []string{public + ":80"}) {
		t.Errorf("dialled %v", dialled)
	}
}

func TestAllowedHosts(t *testing.T) {
	n := newNetwork(t, "Inside.test", "[::1]", "10.9.9.9:8080")
	for u, want := range map[string]string{
		"http://inside.test:81/":                  "content",
		"http://[::1]/":                           "content",
		"http://10.9.9.9:8080/":                   "content",
		"http://10.9.9.9:8081/":                   "url_refused",
		"http://inside.test/?to=http://10.1.1.1/": "url_refused",
	} {
		if got := n.get(t, u); got != want {
			t.Errorf("%s: %s, want %s", u, got, want)
		}
	}
}
