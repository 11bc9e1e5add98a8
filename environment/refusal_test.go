package environment_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// expect checks that the wire client, which fetches skills, and a clone agree on the outcome.
// The cache is warm, and the host has a new commit.
func (r *rig) expect(t *testing.T, want freshness.Outcome) {
	t.Helper()
	if err := r.fetchTip(t); giterr.Outcome(err) != want {
		t.Errorf("the fetch gave %v, want the outcome %q", err, want)
	}
	// The second round shows what was remembered.
	for _, r.Host.Offline = range []bool{false, true} {
		checkout, err := r.anew().try("acme/app")
		if want == freshness.Refused && skills.CodeOf(err) != skills.CodeRepoDenied {
			t.Errorf("offline=%t: the clone gave %v, %v, want a refusal", r.Host.Offline, err, checkout.Problems)
		}
		if want == freshness.Outage && (err != nil || len(checkout.Problems) != 1) {
			t.Errorf("offline=%t: the clone gave %v, %v, want a stale copy", r.Host.Offline, err, checkout.Problems)
		}
	}
	r.Host.Offline = false
}

func (r *rig) fetchTip(t *testing.T) error {
	repo, err := r.Host.Repo("acme/app")
	must(t, err)
	remote, err := gitwire.Open(t.Context(), r.Host, repo, nil)
	must(t, err)
	defer remote.Close()
	refs, err := remote.Refs(t.Context(), "HEAD")
	if err != nil {
		return err
	}
	var store gitwire.Store
	defer store.Close()
	tip, _ := refs.Find("")
	_, err = remote.FetchTree(t.Context(), tip, &store)
	return err
}

func errLine(text string) string { return fmt.Sprintf("%04xERR %s", len("0000ERR ")+len(text), text) }

// saying answers any request with the status 200 and an ERR line.
func saying(text string) gittest.Fault {
	return func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		kind := "result"
		if req.Method == http.MethodGet {
			kind = "advertisement"
		}
		w.Header().Set("Content-Type", "application/x-git-upload-pack-"+kind)
		fmt.Fprint(w, errLine(text))
	}
}

func TestOverHTTPOnlyTheAnswerToInfoRefsIsARefusal(t *testing.T) {
	t.Parallel()
	old := gittest.Options{V0Only: true}
	isPost := func(req *http.Request) bool { return req.Method == http.MethodPost }
	asksForPack := func(req *http.Request) bool {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(body))
		return bytes.Contains(body, []byte("want "))
	}
	signIn := func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		if req.URL.Path != "/sign_in" {
			http.Redirect(w, req, "/sign_in", http.StatusFound)
		}
	}
	answer := func(status int, kind, text string) gittest.Fault {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", kind)
			w.WriteHeader(status)
			fmt.Fprint(w, text)
		}
	}
	const line, page = "<html>Sign in</html>", "<html>\n<p>\tSign in\n</html>\n"
	signInAndReturn := func(w http.ResponseWriter, req *http.Request, git http.Handler) {
		if req.URL.Path == "/sign_in" {
			answer(200, "text/html", page)(w, req, git)
			return
		}
		http.Redirect(w, req, "/sign_in?to="+req.URL.RequestURI(), http.StatusFound)
	}
	for name, c := range map[string]struct {
		fault gittest.Fault
		host  gittest.Options
		token string
		want  freshness.Outcome
	}{
		"401":                             {fault: gittest.Status(401), want: freshness.Refused},
		"401 to a token":                  {fault: gittest.Status(401), token: secret, want: freshness.Refused},
		"401, version 0":                  {fault: gittest.Status(401), host: old, want: freshness.Refused},
		"403":                             {fault: gittest.Status(403), want: freshness.Refused},
		"sign-in page":                    {fault: signIn, want: freshness.Refused},
		"sign-in page that keeps the URL": {fault: signInAndReturn, want: freshness.Refused},
		"sign-in page with 203":           {fault: answer(203, "text/html", page), want: freshness.Refused},
		"403 to a token":                  {fault: gittest.Status(403), token: secret, want: freshness.Refused},
		"404 to a token":                  {fault: gittest.Status(404), token: secret, want: freshness.Refused},
		"403 that says busy":              {fault: answer(403, "text/plain", "rate limit exceeded"), token: secret},
		"a web page":                      {fault: answer(200, "text/html", page)},
		"a web page of one line":          {fault: answer(200, "text/html", line)},
		"ERR":                             {fault: saying("your seat has lapsed"), want: freshness.Refused},
		"ERR that says busy":              {fault: saying("we are temporarily limiting anonymous requests")},
		"429":                             {fault: gittest.Status(429)},
		"POST: 401":                       {fault: gittest.Status(401).When(isPost)},
		"POST: 401 to a token":            {fault: gittest.Status(401).When(isPost), token: secret},
		"POST: 401, version 0":            {fault: gittest.Status(401).When(isPost), host: old},
		"POST: 403":                       {fault: gittest.Status(403).When(isPost)},
		"POST: 404":                       {fault: gittest.Status(404).When(isPost)},
		"POST: ERR":                       {fault: saying("access denied").When(isPost)},
		"pack: 401":                       {fault: gittest.Status(401).When(asksForPack)},
		"pack: ERR":                       {fault: saying("repository not found").When(asksForPack)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.host).withToken(c.token)
			r.clone("acme/app", "one")
			r.host.Push("acme/app", version("two"))
			r.host.SetFault(c.fault)
			r.expect(t, c.want)
		})
	}
}

func TestOverSSHAHostThatGivesNoRefsHasRefused(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]freshness.Outcome{
		"echo 'User 2 is not authorized to read acme/maintenance' >&2; exit 1": freshness.Refused,
		"echo 'TF401019: nothing here' >&2; exit 128":                          freshness.Refused,
		"echo 'Your SSO session timed out' >&2; exit 1":                        freshness.Refused,
		"echo 'Account temporarily suspended' >&2":                             freshness.Refused,
		"echo 'This account is currently not available.'; exit 1":              freshness.Refused,
		"printf '" + errLine("your seat has lapsed") + "'":                     freshness.Refused,
		"exit 1":                                freshness.Refused,
		"echo 'The server is busy' >&2; exit 1": freshness.Outage,
		"echo 'Gitea: Internal Server Error' >&2; exit 1": freshness.Outage,
		"printf '" + errLine("try again later") + "'":     freshness.Outage,
		"exit 127":      freshness.Outage,
		"kill -KILL $$": freshness.Outage, // ssh ends with 255, and says nothing
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			ssh := gittest.StartSSH(t)
			r := newRig(t, gittest.Options{}, "GIT_SSH_COMMAND="+ssh.Command)
			r.Host.Base = ssh.Alias + ":" + r.host.Root
			r.clone("acme/app", "one")
			forced := fmt.Sprintf("command=\"exec %s\" ",
				gittest.WriteFile(t, t.TempDir(), "host", "#!/bin/sh\n"+script))
			must(t, os.WriteFile(ssh.AuthorizedKeys, []byte(forced+read(t, ssh.AuthorizedKeys)), 0o600))
			r.expect(t, want)
		})
	}
}

func TestEachTokenKeepsItsOwnAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{Token: secret})
	checkEachWithoutTheHost := func(unjudgedIsServed bool) {
		t.Helper()
		r.host.Close()
		for _, r.Host.Offline = range []bool{true, false} {
			r.withToken(secret).anew().clone("acme/app", "one", skills.CodeStale)
			_ = r.withToken("revoked").fails("acme/app@main", "access denied") // in the checkout that is there now
			_ = r.anew().failsAs("acme/app", githost.ErrDenied)
			_, err := r.withToken("").try("acme/app")
			equal(t, err == nil, unjudgedIsServed)
		}
		must(t, r.host.Reopen())
	}
	r.withToken(secret).clone("acme/app", "one")
	_ = r.withToken("revoked").anew().failsAs("acme/app", githost.ErrDenied)
	checkEachWithoutTheHost(false)

	r.withToken(secret).anew().clone("acme/app", "one")
	checkEachWithoutTheHost(true)

	r.host.Set(func(o *gittest.Options) { o.Token = "revoked" })
	r.withToken("revoked").anew().clone("acme/app", "one")
	r.Host.Offline = true
	r.anew().clone("acme/app", "one", skills.CodeStale)
}

func TestARefusalStandsInAnOutageWithoutACopy(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{Token: secret})
	_ = r.failsAs("acme/app", githost.ErrDenied)
	r.host.Close()
	_ = r.failsAs("acme/app", githost.ErrDenied)
}

func TestATokenFunctionThatFailsIsAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.clone("acme/app", "one")
	calls, cause := 0, fmt.Errorf("the vault says: %w", githost.ErrDenied)
	r.Host.Token = func(context.Context, githost.Repo) (string, error) {
		calls++
		return "", cause
	}
	r.anew().clone("acme/app", "one", skills.CodeStale)
	r.clone("acme/app@main", "one", skills.CodeStale)
	equal(t, skills.CodeOf(r.anew().failsAs("acme/other", cause)), skills.CodeCloneFailed)
	equal(t, r.host.Stats("").Requests, 0)
	equal(t, calls, 3)

	r.Host.Offline = true
	r.clone("acme/app", "one", skills.CodeStale)
	equal(t, calls, 3)
}

func TestADeletedBranchStaysGoneInAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.host.Push("acme/app", on("try", "try"))
	r.clone("acme/app@try", "try")
	used := r.WorkDir
	gittest.MustGit(t, r.host.Dir("acme/app"), "branch", "--delete", "--force", "try")
	_ = r.anew().fails("acme/app@try", "no branch")

	r.Host.Offline = true
	for _, r.WorkDir = range []string{used, t.TempDir()} {
		_ = r.fails("acme/app@try", "when the host last answered it had no such branch")
	}

	r.host.Push("acme/app", on("try", "again"))
	r.Host.Offline = false
	r.anew().clone("acme/app@try", "again")
	r.Host.Offline = true
	r.anew().clone("acme/app@try", "again", skills.CodeStale)
}

func TestACopyFromTheFutureIsTooOld(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.clone("acme/app", "one")
	manifest := filesUnder(t, r.Cache.Path(), "manifest.json")[0]
	postdated := regexp.MustCompile(`"checked":"\d+`).ReplaceAllString(read(t, manifest), `"checked":"2999`)
	gittest.WriteFile(t, manifest, "", postdated)
	r.Host.Offline, r.MaxStale = true, time.Hour
	_ = r.anew().fails("acme/app", "over the limit of 1h")
	r.MaxStale = 0
	r.clone("acme/app", "one", skills.CodeStale)
}
