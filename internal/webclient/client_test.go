package webclient

import (
	"context"
	"errors"
	"fmt"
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
	"time"

	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/problem"
)

const publicAddress = "93.184.216.34"

// A lab has a table for a resolver, and every connection ends at its own
// servers. No address in this file is ever dialled.
type lab struct {
	Config
	server *gittest.Fixture
	proxy  string

	mu      sync.Mutex
	dialled []string
}

// answer redirects to the parameter "to", or else tells the secrets that it was sent.
func answer(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
		return
	}
	fmt.Fprint(w, "content", r.Header.Get("Authorization"), r.Referer())
}

// newLab's server has a certificate for example.com and the names below it.
func newLab(t *testing.T) *lab {
	t.Parallel()
	l := &lab{server: gittest.Start(t, gittest.Options{TLS: true, Fault: answer})}
	l.Host = gitremote.Config{Env: []string{"SSL_CERT_FILE=" + l.server.CAFile}}
	names := map[string][]string{
		"www": {publicAddress}, "cdn": {publicAddress}, "fickle": {publicAddress}, "mixed": {publicAddress, "10.0.0.7"},
		"wiki": {"10.0.0.5"}, "files": {"10.0.0.6"}, "self": {"127.0.0.1"}, "link": {"169.254.10.10"}, "proxy": {"10.0.0.8"},
	}
	l.Network.Lookup = func(_ context.Context, _, host string) (list []netip.Addr, _ error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, ip := range names[strings.TrimSuffix(host, ".example.com")] {
			list = append(list, netip.MustParseAddr(ip))
		}
		if host == "fickle.example.com" {
			names["fickle"] = []string{"10.0.0.9"}
		}
		return list, nil
	}
	l.Network.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.dialled = append(l.dialled, address)
		if address == "10.0.0.8:3128" {
			return net.Dial("tcp", l.proxy)
		}
		return net.Dial("tcp", strings.TrimPrefix(l.server.URL, "https://"))
	}
	return l
}

// via returns a URL that redirects through hosts, each a name below example.com or a URL.
func via(hosts ...string) string {
	first := hosts[0]
	if !strings.Contains(first, "/") {
		first = "https://" + strings.Replace(first+":443", ":", ".example.com:", 1)
		first = strings.TrimSuffix(first, ":443") + "/"
	}
	if len(hosts) == 1 {
		return first + "?key=hush"
	}
	return first + "?key=hush&to=" + url.QueryEscape(via(hosts[1:]...))
}

func (l *lab) fetch(t *testing.T, rawURL string) (text string, err error) {
	client := New(l.Config)
	defer client.Close()
	u, _ := url.Parse(rawURL)
	err = client.Get(t.Context(), Request{URL: u, MaxBytes: 100}, func(resp *http.Response) error {
		data, err := io.ReadAll(resp.Body)
		text = string(data)
		return err
	})
	if err != nil && strings.Contains(err.Error(), "hush") {
		t.Errorf("the error tells too much: %v", err)
	}
	return text, err
}

// get returns the body, or the error's code.
func (l *lab) get(t *testing.T, hosts ...string) string {
	text, err := l.fetch(t, via(hosts...))
	if err != nil {
		return string(problem.Of(err, problem.FetchFailed, "").Code)
	}
	return text
}

func TestAHostLeadsToNothingMorePrivate(t *testing.T) {
	l := newLab(t)
	for _, chain := range []string{
		"www wiki", "www self", "www link", "www mixed", "www https://10.1.2.3/", "www https://[::ffff:127.0.0.1]/",
		"www http://127.0.0.1/", "www http://cdn.example.com/", "www ftp://cdn.example.com/", "http://www.example.com/",
	} {
		if got := l.get(t, strings.Fields(chain)...); got != "url_refused" {
			t.Errorf("%s: %s", chain, got)
		}
	}
	if got := l.get(t, "www", "fickle", "fickle:8443"); got != "content" {
		t.Errorf("a name that changes its address: %s", got)
	}
	if slices.ContainsFunc(l.dialled, func(address string) bool { return !strings.HasPrefix(address, publicAddress) }) {
		t.Errorf("dialled %v", l.dialled)
	}
	for chain, want := range map[string]string{
		"wiki files": "content", "wiki www": "content", "self wiki": "content",
		"wiki www wiki": "url_refused", "wiki self": "url_refused", "self link": "url_refused", "mixed wiki": "url_refused",
	} {
		if got := l.get(t, strings.Fields(chain)...); got != want {
			t.Errorf("%s: %s, want %s", chain, got, want)
		}
	}
}

func TestAURLThatARepoNamesIsJudgedAsARedirect(t *testing.T) {
	l := newLab(t)
	l.Host = l.Host.NamedBy("https://www.example.com/acme/market.git")
	if public, private := l.get(t, "cdn"), l.get(t, "wiki"); public != "content" || private != "url_refused" {
		t.Errorf("got %s and %s", public, private)
	}
}

func TestATokenGoesOnlyToItsOrigin(t *testing.T) {
	l := newLab(t)
	var err error
	if l.Token, err = ParseTokens("WWW.example.com:443/=abc==,\n https://cdn.example.com:8443=def"); err != nil {
		t.Fatal(err)
	}
	for chain, want := range map[string]string{
		"www": "Bearer abc==", "www www": "Bearer abc==", "www cdn": "", "www www:8443": "", "www cdn:8443": "Bearer def",
	} {
		if got := l.get(t, strings.Fields(chain)...); got != "content"+want {
			t.Errorf("%s: %s", chain, got)
		}
	}
	for _, list := range []string{"hush", "hush==", "https://example.com/docs=hush", "example.com=Bearer hush", "=hush"} {
		if _, err := ParseTokens(list); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", list, err)
		}
	}
}

func TestAProxyFromTheEnvironment(t *testing.T) {
	l := newLab(t)
	tunnels := make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tunnels <- r.Host
		server, err := net.Dial("tcp", strings.TrimPrefix(l.server.URL, "https://"))
		if err != nil {
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client)
			server.Close()
		}()
		_, _ = io.Copy(client, server)
		client.Close()
	}))
	defer proxy.Close()
	l.proxy = proxy.Listener.Addr().String()
	l.Host.Env = append(l.Host.Env, "HTTPS_PROXY=proxy.example.com:3128", "no_proxy=cdn.example.com")
	if got := l.get(t, "unresolved", "cdn"); got != "content" || len(tunnels) != 1 {
		t.Fatalf("got %s through %d tunnels", got, len(tunnels))
	}
	if got := l.get(t, "unresolved", "wiki"); got != "url_refused" {
		t.Errorf("a private address behind the proxy: %s", got)
	}
}

func TestAnUnknownAuthorityIsNamed(t *testing.T) {
	l := newLab(t)
	l.Host.Env = []string{}
	if _, err := l.fetch(t, via("www")); err == nil || !strings.Contains(err.Error(), "SSL_CERT_FILE") {
		t.Errorf("got %v", err)
	}
}

func TestOutcomes(t *testing.T) {
	l := newLab(t)
	for status, want := range map[int]freshness.Outcome{
		401: freshness.Refused, 403: freshness.Refused, 404: freshness.Gone, 410: freshness.Gone,
		400: freshness.Outage, 204: freshness.Outage, 304: freshness.Outage, 429: freshness.Answered, 502: freshness.Answered,
	} {
		once := gittest.Status(status).Times(1)
		l.server.SetFault(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			once(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer(w, r, nil) }))
		})
		if _, err := l.fetch(t, via("www")); Outcome(err) != want {
			t.Errorf("one answer of %d: %s (%v), want %s", status, Outcome(err), err, want)
		}
	}
	l.Token = func(context.Context, string) (string, error) { return "", errors.Join(ErrNotFound) }
	if _, err := l.fetch(t, via("www")); Outcome(err) != freshness.Outage {
		t.Errorf("a failing token function: %v", err)
	}
}

func TestAThrottleIsNoRefusal(t *testing.T) {
	for _, wait := range []string{"0", "60", "99999999999", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		err := StatusError(&url.URL{}, http.StatusForbidden, http.Header{"Retry-After": {wait}})
		if got := Outcome(err); got != freshness.Outage {
			t.Errorf("403 with Retry-After %s is %v", wait, got)
		}
	}
}
