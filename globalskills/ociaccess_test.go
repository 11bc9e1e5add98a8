package globalskills

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
)

func sourcePolicy(t *testing.T, allowed ...string) *githost.SourcePolicy {
	policy, err := githost.NewSourcePolicy([][]string{allowed}, nil)
	must(t, err)
	return policy
}

func TestARealRegistryWithAPassword(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	must(t, o.serveReal(true).Push(t.Context(), kit, "v1", agentSkill("deploy")))
	o.fetch(o.at(":v1")).has("", "repo_denied").says("docker login " + o.host)
	o.logIn(ocitest.Password)
	o.fetch(o.at(":v1")).has("deploy", "").took(3)
	o.fetch(o.at(":v1")).has("deploy", "").took(1)
	if o.cacheHolds(ocitest.Password) {
		t.Error("the cache holds the password")
	}
	o.logIn("wrong")
	o.fetch(o.at(":v1")).has("", "repo_denied").says("may pull").took(1)
}

// askForToken makes the registry take only what the token service at realm issues.
func (o *ociWorld) askForToken(realm string) {
	o.serve(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case o.URL+r.URL.Path == realm:
			issueToken(w, r)
		case r.URL.Path == "/token":
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer issued":
			challenge := `Bearer realm=%q,service="test",scope="repository:%s:pull"`
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(challenge, realm, kit))
			ocitest.Fail(w, http.StatusUnauthorized, "UNAUTHORIZED")
		default:
			o.ServeHTTP(w, r)
		}
	})
}

func issueToken(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	switch {
	case r.FormValue("scope") != "repository:"+kit+":pull" || r.FormValue("service") != "test":
		w.WriteHeader(http.StatusTeapot)
	case password == "good" || r.PostFormValue("refresh_token") == "good":
		_, _ = fmt.Fprint(w, `{"access_token": "issued"}`)
	case r.Method == http.MethodPost:
		w.WriteHeader(http.StatusBadRequest)
	default:
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprintf(w, `{"errors": [{"code": "DENIED", "message": "no login has the password %s"}]}`, password)
	}
}

func TestARegistryWithATokenService(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	o.cfg.Host.Sources = sourcePolicy(t, o.host+"/acme/*")
	o.askForToken(o.URL + "/token")
	o.logIn("good")
	o.fetch(o.at(":v1")).has("deploy", "").took(4)
	o.fetch(o.at(":v1")).has("deploy", "").took(2)

	o.askForToken(o.URL + "/moved")
	o.fetch(o.at(":v1")).has("deploy", "")
	o.fetch(o.at(":v1")).has("deploy", "").took(2)

	o.logIn("s3cret")
	if got := o.fetch(o.at(":v1")).has("", "repo_denied"); strings.Contains(got.Err().Error(), "s3cret") {
		t.Errorf("the error shows the password: %v", got.Err())
	}
	const identityToken = `{"auths": {%q: {"identitytoken": %q}}}`
	o.configure(fmt.Sprintf(identityToken, o.host, "good"))
	o.fetch(o.at(":v1")).has("deploy", "")
	o.configure(fmt.Sprintf(identityToken, o.host, "expired"))
	o.fetch(o.at(":v1")).has("", "repo_denied")
}

func TestThePolicyJudgesTokenServicesAndBlobStores(t *testing.T) {
	t.Parallel()
	o, other := newOCIWorld(t), newOCIWorld(t)
	o.logIn("good")
	deniedAndAllowed := func() {
		t.Helper()
		o.emptyCache()
		other.Reset()
		o.cfg.Host.Sources = sourcePolicy(t, o.host+"/"+kit)
		o.fetch(o.at(":v1")).has("", "source_denied").says(other.host)
		if asked := other.Stats("").Requests; asked > 0 {
			t.Errorf("the other host got %d requests", asked)
		}
		o.cfg.Host.Sources = sourcePolicy(t, o.host+"/"+kit, other.host)
		o.fetch(o.at(":v1")).has("deploy", "")
	}
	other.serve(issueToken)
	o.askForToken(other.URL + "/token")
	deniedAndAllowed()

	other.serve(other.ServeHTTP)
	o.redirectBlobs(func(path string) string { return other.URL + path })
	deniedAndAllowed()
	if sent := other.Requests("")[0].Header.Get("Authorization"); sent != "" {
		t.Errorf("the store got the login %q", sent)
	}

	o.emptyCache()
	o.redirectBlobs(func(path string) string { return strings.Replace(path, kit, "other/kit", 1) })
	o.fetch(o.at(":v1")).has("", "source_denied").says("other/kit")
}

// redirectBlobs makes the registry ask for a password, and send each request for a blob on.
func (o *ociWorld) redirectBlobs(to func(path string) string) {
	o.serve(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") == "":
			ocitest.Fail(w, http.StatusUnauthorized, "UNAUTHORIZED")
		case strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, to(r.URL.Path)+"?signature=s3cret", http.StatusTemporaryRedirect)
		default:
			o.ServeHTTP(w, r)
		}
	})
}

func TestABlobStoreRefusesNobody(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	o.logIn("good")
	o.fetch(o.at(":v1")).has("deploy", "")
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	defer store.Close()
	o.Put(kit, "v1", agentSkill("deploy"))
	o.redirectBlobs(func(path string) string { return store.URL + path })
	got := o.fetch(o.at(":v1")).has("deploy", "stale").says("403")
	if message := got.Set.Problems()[0].Message; strings.Contains(message, "s3cret") {
		t.Errorf("the message shows the signature: %s", message)
	}
}

func TestWhatARegistrysErrorsMean(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	for _, c := range []struct {
		status int
		code   string
		want   Status
	}{
		{http.StatusTooManyRequests, "TOOMANYREQUESTS", Stale},
		{http.StatusForbidden, "TOOMANYREQUESTS", Stale},
		{http.StatusBadGateway, "", Stale},
		{http.StatusUnauthorized, "UNAUTHORIZED", Denied},
		{http.StatusForbidden, "DENIED", Denied},
		{http.StatusNotFound, "NAME_UNKNOWN", Denied},
		{http.StatusNotFound, "MANIFEST_UNKNOWN", Removed},
	} {
		o.serve(o.ServeHTTP)
		o.fetch(o.at(":v1")).has("deploy", "")
		o.serve(func(w http.ResponseWriter, _ *http.Request) { ocitest.Fail(w, c.status, c.code) })
		if got := o.fetch(o.at(":v1")).Specs[0]; got.Status != c.want {
			t.Errorf("%d %s gives %s, want %s: %v", c.status, c.code, got.Status, c.want, got.Problems)
		}
	}
}

func TestARegistryOnThisMachineMaySpeakTLS(t *testing.T) {
	t.Parallel()
	o := asRegistry(newWorld(t, gittest.Options{TLS: true}))
	o.Put(kit, "v1", agentSkill("deploy"))
	o.fetch(o.at(":v1")).has("", "fetch_failed").says("SSL_CERT_FILE")
	o.cfg.Host.Env = append(o.cfg.Host.Env, "SSL_CERT_FILE="+o.CAFile)
	o.fetch(o.at(":v1")).has("deploy", "")
}

func TestDockersCredentialHelpers(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helper is a shell script")
	}
	o := newOCIWorld(t)
	dir := t.TempDir()
	script := "#!/bin/sh\necho asked >> \"$0.log\"\n[ \"$1 $(cat)\" = 'get " + o.host + `' ] && echo '{"Username": "me", "Secret": "good"}'`
	must(t, os.WriteFile(filepath.Join(dir, "docker-credential-vault"), []byte(script), 0o755))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))

	o.configure(missingHelper)
	o.fetch(o.at(":v1")).has("deploy", "") // it is public
	o.askForToken(o.URL + "/token")
	o.fetch(o.at(":v1")).has("deploy", "stale").says("docker-credential-that-nobody-has")
	o.configure(`{"credsStore": "vault"}`)
	o.fetch(o.at(":v1")).has("deploy", "")
	o.configure(fmt.Sprintf(`{"credsStore": "that-nobody-has", "credHelpers": {%q: "vault"}}`, o.host))
	o.fetch(o.at(":v1")).has("deploy", "")

	o.serve(o.ServeHTTP)
	o.withMembers("deploy", "review")
	o.fetch(o.at(":v1")).has("deploy review", "")
	if log, _ := os.ReadFile(filepath.Join(dir, "docker-credential-vault.log")); strings.Count(string(log), "asked") != 3 {
		t.Errorf("in three starts the helper was %q", log)
	}
}
