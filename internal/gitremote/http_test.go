package gitremote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	secret = "s3cr3t"
	lsRefs = "0014command=ls-refs\n0000"
)

// serve starts a host with acme/kit, and returns a Config for it.
func serve(t *testing.T, options gittest.Options, token string) (*gittest.Fixture, Config) {
	t.Parallel()
	server := kit(t, options)
	return server, Config{Base: server.URL, Token: HostTokens(server.URL, token, ""), Env: gittest.Environ()}
}

func kit(t *testing.T, options gittest.Options) *gittest.Fixture {
	server := gittest.Start(t, options)
	server.Push("acme/kit", gittest.Commit{Files: gittest.Files{"a": "b"}})
	return server
}

// reach lists the repository's refs in process, twice at once over one endpoint.
func reach(ctx context.Context, host Config, name string) error {
	repo, err := host.Repo(name)
	if err != nil {
		return err
	}
	e, err := Open(ctx, host, repo)
	if err != nil {
		return err
	}
	defer e.Close()
	var both errgroup.Group
	for range 2 {
		both.Go(func() error {
			return giterr.Retry(ctx, func() error { return giterr.InPlaceOfRefs(listRefs(ctx, e)) })
		})
	}
	return both.Wait()
}

func listRefs(ctx context.Context, e *Endpoint) error {
	var answer io.ReadCloser
	if e.IsHTTP() {
		body, err := e.Do(ctx, Request{})
		if err != nil {
			return err
		}
		defer body.Close()
		answer = body
	} else {
		stream, err := e.Connect(ctx)
		if err != nil {
			return err
		}
		defer stream.Close()
		if _, err := io.WriteString(stream, lsRefs+"0000"); err != nil {
			return err
		}
		answer = stream
	}
	text, err := io.ReadAll(answer)
	if err == nil && !strings.Contains(string(text), " refs/heads/main\n") {
		err = fmt.Errorf("no refs in %q", text)
	}
	return err
}

// expect checks that reaching the repository gives that kind of error, or nil.
func expect(t *testing.T, host Config, name string, want error) error {
	t.Helper()
	err := reach(t.Context(), host, name)
	if !errors.Is(err, want) || err != nil && strings.Contains(err.Error(), secret) {
		t.Fatalf("%s gave %v, want %v", gitsyntax.Redact(name), err, want)
	}
	return err
}

func TestPlainHTTPNeedsNoProcess(t *testing.T) {
	server := kit(t, gittest.Options{Token: secret})
	bin := t.TempDir()
	gittest.WriteFile(t, bin, "git", "#!/bin/sh\n: > "+filepath.Join(bin, "ran"))
	t.Setenv("PATH", bin)
	env := gittest.Configured(t,
		fmt.Sprintf("[url %q]\ninsteadOf = https://git.invalid\n[credential]\nhelper = store", server.URL))
	_ = expect(t, Config{
		Base: "https://git.invalid", Token: HostTokens(server.URL, secret, ""), Env: env,
	}, "acme/kit", nil)
	if _, err := os.Stat(filepath.Join(bin, "ran")); err == nil || server.Stats("").Requests != 2 {
		t.Errorf("git ran, or a token cost a round trip: %+v", server.Stats(""))
	}
}

func TestLogins(t *testing.T) {
	server, host := serve(t, gittest.Options{Token: secret}, "")
	_ = expect(t, host, "acme/kit", giterr.ErrDenied)
	_ = expect(t, host, strings.Replace(server.CloneURL("acme/kit"), "://", "://me:"+secret+"@", 1), nil)

	host.Env = gittest.Configured(t,
		"[http]\nextraHeader = X: y\nextraHeader =\nextraHeader = Authorization: Basic bWU6czNjcjN0")
	server.Reset()
	_ = expect(t, host, "acme/kit", nil)
	if got := server.Requests("")[0].Header.Get("X"); got != "" {
		t.Errorf("a header that was reset was sent: %s", got)
	}

	host.Env = gittest.Environ("GIT_ASKPASS=" + gittest.WriteFile(t, t.TempDir(), "ask", "#!/bin/sh\necho "+secret))
	_ = expect(t, host, "acme/kit", nil)

	calls := filepath.Join(t.TempDir(), "calls")
	host.Env = gittest.Configured(t, `[credential]
helper = "!f() { echo $1 $(grep username) >> `+calls+`; echo password=`+secret+`; }; f"`)
	host.Token = HostTokens(server.URL, "expired", "")
	_ = expect(t, host, strings.Replace(server.CloneURL("acme/kit"), "://", "://me@", 1), nil)
	if got, _ := os.ReadFile(calls); string(got) != "get username=me\n" {
		t.Errorf("the helper was called with %q", got)
	}
}

func TestExpiredTokenDoesNotHideAPublicRepository(t *testing.T) {
	hasLogin := func(r *http.Request) bool { return r.Header.Get("Authorization") != "" }
	_, host := serve(t, gittest.Options{Fault: gittest.Status(http.StatusUnauthorized).When(hasLogin)}, "expired")
	_ = expect(t, host, "acme/kit", nil)
}

func TestTokenFunctionFailsAndOffline(t *testing.T) {
	server, host := serve(t, gittest.Options{}, "")
	host.Token = func(context.Context, Repo) (string, error) { return "", io.ErrClosedPipe }
	_ = expect(t, host, "acme/kit", io.ErrClosedPipe)
	host.Offline = true
	_ = expect(t, host, "acme/kit", giterr.ErrOffline)
	_ = expect(t, host, server.Dir("acme/kit"), nil)
	_, err := OfflineGit(t.Context(), host, Call{Args: []string{"ls-remote", server.CloneURL("acme/kit")}})
	if err == nil || server.Stats("").Requests > 0 {
		t.Errorf("offline, git gave %v after %+v", err, server.Stats(""))
	}
}

func TestRedirects(t *testing.T) {
	server, host := serve(t, gittest.Options{Token: secret}, secret)
	old := func(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/kit.git") }
	server.SetFault(gittest.Redirect(server.URL + "/acme").When(old))
	_ = expect(t, host, server.URL+"/kit.git", nil)

	other := kit(t, gittest.Options{Token: secret})
	server.SetFault(gittest.Redirect(other.URL))
	host.Env = gittest.Configured(t, "[http]\nextraHeader = Private-Token: "+secret)
	host.Token = func(context.Context, Repo) (string, error) { return secret, nil }
	_ = expect(t, host, "acme/kit", giterr.ErrDenied)
	other.Set(func(o *gittest.Options) { o.Token = "" })
	_ = expect(t, host, "acme/kit", nil)
	for _, request := range other.Requests("") {
		if leaked := request.Header.Get("Authorization") + request.Header.Get("Private-Token"); leaked != "" {
			t.Errorf("another host got %s", leaked)
		}
	}

	server.SetFault(gittest.Redirect(server.URL))
	_ = expect(t, host, "acme/kit", giterr.ErrUnreachable)
	server.SetFault(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, "/sign_in", http.StatusFound)
	})
	_ = expect(t, host, "acme/kit", giterr.ErrDenied)
}

func TestTLS(t *testing.T) {
	server, host := serve(t, gittest.Options{TLS: true}, "")
	if err := expect(t, host, "acme/kit", giterr.ErrUnreachable); !strings.Contains(err.Error(), "GIT_SSL_CAINFO") {
		t.Error(err)
	}
	host.Env = gittest.Environ("GIT_SSL_CAINFO=" + os.DevNull)
	err := expect(t, host, "acme/kit", giterr.ErrUnreachable)
	if !strings.Contains(err.Error(), "holds no PEM certificate") {
		t.Error(err)
	}
	// The certificate is trusted here, but is not for this name.
	host.Env = gittest.Environ("GIT_SSL_CAINFO=" + server.CAFile)
	_ = expect(t, host, strings.Replace(server.CloneURL("acme/kit"), "127.0.0.1", "localhost", 1),
		giterr.ErrUnreachable)
	for _, host.Env = range [][]string{
		gittest.Environ("GIT_SSL_NO_VERIFY=1"), gittest.Environ("GIT_SSL_CAINFO=" + server.CAFile),
		gittest.Environ("GIT_SSL_CAPATH=" + server.Root),
		gittest.Configured(t, fmt.Sprintf("[http %q]\nsslCAInfo = %s", server.URL, server.CAFile)),
	} {
		_ = expect(t, host, "acme/kit", nil)
	}
	plain := kit(t, gittest.Options{})
	server.SetFault(gittest.Redirect(plain.URL))
	if err := expect(t, host, "acme/kit", giterr.ErrUnreachable); plain.Stats("").Requests > 0 {
		t.Errorf("a redirect left TLS: %v", err)
	}
}

func TestClientCertificateOverHTTP2(t *testing.T) {
	server, host := serve(t, gittest.Options{}, "")
	front := httptest.NewUnstartedServer(server)
	front.EnableHTTP2, front.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	defer front.Close()
	key, err := x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey)
	must(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := gittest.WriteFile(t, t.TempDir(), "both.pem", string(both))
	host.Base, host.Env = front.URL, gittest.Environ("GIT_SSL_CAINFO="+file)
	_ = expect(t, host, "acme/kit", giterr.ErrUnreachable)
	host.Env = append(host.Env, "GIT_SSL_CERT="+file)
	_ = expect(t, host, "acme/kit", nil)
}

func TestProxy(t *testing.T) {
	server, host := serve(t, gittest.Options{}, "")
	target, _ := url.Parse(server.URL)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{DisableKeepAlives: true}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	host.Env = gittest.Environ("http_proxy=" + proxy.URL)
	_ = expect(t, host, "acme/kit", giterr.ErrUnreachable)
	host.Env = append(host.Env, "no_proxy=127.0.0.0/8")
	_ = expect(t, host, "acme/kit", nil)
	host.Env = gittest.Configured(t, "[http]\nproxy = me:"+secret+"@"+proxy.Listener.Addr().String())
	server.Reset()
	_ = expect(t, host, "acme/kit", nil)
	if server.Requests("")[0].Header.Get("X-Forwarded-For") == "" {
		t.Error("the request went around the proxy")
	}
}

func TestKindsOfFailure(t *testing.T) {
	server, host := serve(t, gittest.Options{}, "")
	for status, want := range map[int]struct {
		kind  error
		tries int
	}{
		403: {giterr.ErrDenied, 1}, 404: {giterr.ErrMissing, 1},
		400: {giterr.ErrUnreachable, 1}, 429: {giterr.ErrUnreachable, 4}, 502: {giterr.ErrUnreachable, 4},
	} {
		server.Reset()
		server.SetFault(gittest.Status(status))
		if err := expect(t, host, "acme/kit", want.kind); server.Stats("").Requests != 2*want.tries {
			t.Errorf("%v came after %+v", err, server.Stats(""))
		}
	}
	server.SetFault(gittest.Status(http.StatusServiceUnavailable).Times(2))
	_ = expect(t, host, "acme/kit", nil)

	server.SetFault(gittest.Stall())
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := reach(ctx, host, "acme/kit"); !errors.Is(err, giterr.ErrTimeout) {
		t.Error(err)
	}
	server.Close()
	_ = expect(t, host, "acme/kit", giterr.ErrUnreachable)
}

func TestRateLimitIsWaitedForAndIsNoRefusal(t *testing.T) {
	for wait, want := range map[string]time.Duration{"2": 6 * time.Second, "6": 0} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := giterr.Retry(t.Context(), func() error {
				return giterr.FromStatus(http.StatusForbidden, http.Header{"Retry-After": {wait}}, io.EOF)
			})
			if !errors.Is(err, giterr.ErrUnreachable) || time.Since(start) != want {
				t.Errorf("Retry-After %s gave %v after %s", wait, err, time.Since(start))
			}
		})
	}
}
