package gitremote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// publicNamer is only ever parsed. No test connects to it.
const publicNamer = "https://93.184.216.34/acme/market.git"

func TestAPublicHostLeadsToNothingPrivate(t *testing.T) {
	private, host := serve(t, gittest.Options{}, "")
	moved := gittest.Start(t, gittest.Options{Fault: func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, private.URL+r.URL.RequestURI(), http.StatusFound)
	}})
	host.Env = gittest.Configured(t, fmt.Sprintf("[url %q]\ninsteadOf = https://moved.invalid\n"+
		"[url %q]\ninsteadOf = https://mirrored.invalid\n", moved.URL, private.URL))
	place := strings.TrimPrefix(private.CloneURL("acme/kit"), "http://")
	byName := strings.Replace(private.CloneURL("acme/kit"), "127.0.0.1", "localhost", 1)
	named := host.NamedBy(publicNamer)
	proxied := named
	proxied.Env = gittest.Environ("http_proxy=" + private.URL)
	for _, name := range []string{
		"acme/kit", "http://" + place, "git://" + place, "ssh://" + place, byName, "https://moved.invalid/acme/kit.git",
		private.Dir("acme/kit"), "file://" + private.Dir("acme/kit"), "https://me:pass@mirrored.invalid/acme/kit.git",
	} {
		if err := reach(t.Context(), named, name); !giterr.IsForbidden(err) {
			t.Errorf("%s: got %v, want source_denied", name, err)
		}
	}
	if err := reach(t.Context(), proxied, byName); !giterr.IsForbidden(err) {
		t.Errorf("through a proxy: got %v, want source_denied", err)
	}
	if requests := private.Requests(""); len(requests) > 0 {
		t.Errorf("the private host was asked: %v", requests)
	}

	must(t, reach(t.Context(), named, "https://mirrored.invalid/acme/kit.git"))
	must(t, reach(t.Context(), host.NamedBy(moved.CloneURL("acme/market")), byName))
}

type records map[string][]byte

func (r records) ReadRecord(key string) ([]byte, error) { return r[key], nil }
func (r records) WriteRecord(string, []byte) error      { return errors.ErrUnsupported }

func TestAHostThatWasPublicDoesNotBecomePrivateByItsName(t *testing.T) {
	_, host := serve(t, gittest.Options{}, "")
	host = host.NamedBy("https://localhost/acme/market.git")
	repo, err := host.Repo("acme/kit")
	must(t, err)
	e, err := Open(t.Context(), host, repo)
	must(t, err)
	defer e.Close()
	must(t, listRefs(t.Context(), e))
	e.UseMemory(records{host.namer.habitsKey(): []byte(`{"public": true}`)})
	if err := listRefs(t.Context(), e); !giterr.IsForbidden(err) {
		t.Errorf("got %v, want source_denied", err)
	}
}

func TestAHostThatOnlyDataNamesGetsNoCredential(t *testing.T) {
	own, host := serve(t, gittest.Options{Token: secret}, "")
	other := kit(t, gittest.Options{Token: secret})
	const helper = `helper = "!f() { echo username=u; echo password=` + secret + `; }; f"` + "\n"
	netrc := gittest.WriteFile(t, t.TempDir(), "netrc", "default login u password "+secret)
	host.Token = func(context.Context, Repo) (string, error) { return secret, nil }
	host.Env = gittest.Configured(t, "[http]\nextraHeader = Key: "+secret+"\n[credential]\n"+helper, "NETRC="+netrc)
	host = host.NamedBy(own.CloneURL("acme/market"))

	must(t, reach(t.Context(), host, "acme/kit"))
	if err := reach(t.Context(), host, other.CloneURL("acme/kit")); !errors.Is(err, giterr.ErrDenied) {
		t.Errorf("got %v, want a refusal", err)
	}
	for _, request := range other.Requests("") {
		if sent := request.Header.Get("Authorization") + request.Header.Get("Key"); sent != "" {
			t.Errorf("the other host got %q", sent)
		}
	}

	host.Env = gittest.Configured(t, fmt.Sprintf("[credential %q]\n%s", other.URL, helper))
	must(t, reach(t.Context(), host, other.CloneURL("acme/kit")))
}
