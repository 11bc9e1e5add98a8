package gitremote

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/urlguard"
)

// Hosted services keep the files in object storage, and lead there by a link or by a redirect.
func TestAnLFSDownloadKeepsEachSecretToItsOrigin(t *testing.T) {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "login=%s signature=%s", r.Header.Get("Authorization"), r.Header.Get("Signature"))
	}))
	t.Cleanup(storage.Close)
	server, host := serve(t, gittest.Options{Token: secret}, secret)
	server.SetFault(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		const object = `{"oid": %q, "actions": {"download": {"href": %q, "header": {"Signature": "signed"}}}}`
		if r.URL.Path != "/acme/kit.git"+LFSBatch {
			http.Redirect(w, r, storage.URL, http.StatusFound)
			return
		}
		fmt.Fprintf(w, `{"objects": [`+object+`,`+object+`]}`, "linked", storage.URL, "redirected", server.URL+"/file")
	})
	repo, err := host.Repo(server.URL + "/acme/kit")
	must(t, err)
	e, err := Open(t.Context(), host, repo)
	must(t, err)
	defer e.Close()
	located, err := e.LocateLFS(t.Context(), Batch{})
	must(t, err)
	for i, want := range []string{"login= signature=signed", "login= signature="} {
		resp, err := e.DownloadLFS(t.Context(), located.Objects[i])
		must(t, err)
		got, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		must(t, err)
		if string(got) != want {
			t.Errorf("%s: the storage saw %q, want %q", located.Objects[i].ID, got, want)
		}
	}
}

func TestAPublicHostCannotSendAnLFSDownloadIntoThisMachine(t *testing.T) {
	store := gittest.Start(t, gittest.Options{})
	server, host := serve(t, gittest.Options{Fault: gittest.Redirect(store.URL)}, "")
	byName := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	e, err := Open(t.Context(), host, Repo{URL: byName + "/acme/kit"})
	must(t, err)
	defer e.Close()
	// The guard takes the git host for a public one. It dials nothing here.
	e.host.guard.Network = urlguard.Network{
		Lookup: func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
		},
		Dial: func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed },
	}
	for _, link := range []string{store.URL, byName + "/redirected"} {
		var object LFSObject
		object.Actions.Download = &LFSDownload{URL: link}
		resp, err := e.DownloadLFS(t.Context(), object)
		if err == nil {
			resp.Body.Close()
		}
		if !IsBarred(err) || len(store.Requests("")) > 0 {
			t.Errorf("%s: got %v after %d requests to the store", link, err, len(store.Requests("")))
		}
	}
}
