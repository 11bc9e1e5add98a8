package environment_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

func lacksToken(t *testing.T, text string) {
	t.Helper()
	for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte("x-access-token:" + secret))} {
		if at := strings.Index(text, form); at >= 0 {
			t.Errorf("the token leaked: %q", text[max(0, at-60):at+len(form)])
		}
	}
}

func TestAFilterOfAnExistingCheckoutDoesNotGetTheToken(t *testing.T) {
	t.Parallel()
	gittest.Need(t, "git-lfs")
	config := gittest.WriteFile(t, t.TempDir(), "config", gittest.LFSFilter)
	r := newRig(t, gittest.Options{Token: secret}, "GIT_CONFIG_GLOBAL="+config, "GITHUB_TOKEN="+secret,
		"http_proxy=http://127.0.0.1:1", "no_proxy=127.0.0.1").withToken(secret)
	push := func(text string, names ...string) {
		files := gittest.Files{"VERSION": text, ".gitattributes": "VERSION filter=own\n"}
		commit := gittest.Commit{Files: files}
		for _, name := range names {
			id := r.host.Push("acme/"+name, gittest.Commit{Files: files})
			submodule := gittest.Submodule{Path: name, URL: "../" + name + ".git", Commit: id}
			commit.Submodules = append(commit.Submodules, submodule)
		}
		r.host.Push("acme/app", commit)
	}
	push("one", "lib")
	r.clone("acme/app", "one")
	seen := filepath.Join(t.TempDir(), "seen")
	for _, dir := range []string{".", "lib"} {
		for _, way := range []string{"clean", "smudge"} {
			r.git("-C", dir, "config", "filter.own."+way, "env >> "+seen+"; cat")
		}
	}

	push("two", "lib", "added")
	r.host.ServeLFS("acme/app", "weights")
	r.clone("acme/app@main", "two")
	equal(t, read(t, r.app(), "lib/VERSION")+read(t, r.app(), "added/VERSION"), "twotwo")
	equal(t, read(t, r.app(), "data/model.bin"), "weights")
	equal(t, r.git("-C", "added", "remote", "get-url", "origin"), r.host.CloneURL("acme/added"))
	r.Host.Offline = true
	r.clone("acme/app@"+r.git("rev-parse", "HEAD~2"), "one", skills.CodeStale)
	lacksToken(t, read(t, seen))
}

func TestAProxyOfAnExistingCheckoutDoesNotGetTheToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{Token: secret}, "no_proxy=", "NO_PROXY=").withToken(secret)
	proxy := gittest.Start(t, gittest.Options{Fault: gittest.Status(http.StatusBadGateway)})
	r.clone("acme/app", "one")
	r.git("config", "http.proxy", proxy.URL)
	r.host.Push("acme/app", version("two"))
	r.clone("acme/app@main", "two")
	equal(t, len(proxy.Requests("")), 0)
}

func TestAMoveWithATokenFollowsTheRulesForOutagesAndRefusals(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{Token: secret}).withToken(secret)
	r.clone("acme/app", "one")
	r.host.Push("acme/app", version("two"))
	r.host.SetFault(gittest.Status(http.StatusServiceUnavailable))
	stale := r.clone("acme/app@main", "one", skills.CodeStale).Problems[0]
	equal(t, strings.Contains(stale.Message, strings.TrimPrefix(r.host.URL, "http://")+" answered 503"), true)
	r.host.SetFault(nil)
	equal(t, skills.CodeOf(r.withToken("expired").fails("acme/app@main", "access denied")), skills.CodeRepoDenied)

	login := base64.StdEncoding.EncodeToString([]byte("me:" + secret))
	r.git("config", "http.extraHeader", "Authorization: Basic "+login)
	r.clone("acme/app@main", "two")
}

func TestAMoveHasTheTokenWhereInsteadOfNamesTheWholeURL(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{Token: secret}).withToken(secret)
	old := r.host.CloneURL("old/app")
	r.Host.Env = gittest.Configured(t, fmt.Sprintf("[url %q]\ninsteadOf = %s\n", r.host.CloneURL("acme/app"), old))
	r.clone("old/app", "one")
	r.host.Push("acme/app", version("two"))
	r.clone("old/app@main", "two")
}

func TestADenyPatternHoldsForTheStoreOfLFSFiles(t *testing.T) {
	t.Parallel()
	gittest.Need(t, "git-lfs")
	for _, lfsConfig := range []string{"", "[lfs]\nurl = %s/acme/files\n"} {
		r := newRig(t, gittest.Options{Token: secret}).withToken(secret)
		r.Host.Env = gittest.Configured(t, gittest.LFSFilter)
		store := gittest.Start(t, gittest.Options{Fault: func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			fmt.Fprint(w, "weights")
		}})
		if lfsConfig != "" {
			files := gittest.Files{".lfsconfig": fmt.Sprintf(lfsConfig, r.host.URL)}
			r.host.Push("acme/app", gittest.Commit{Files: files})
		}
		r.host.ServeLFS("acme/app", "weights")
		r.host.Set(func(o *gittest.Options) {
			lfs := o.Fault
			o.Fault = func(w http.ResponseWriter, req *http.Request, git http.Handler) {
				if path.Dir(req.URL.Path) == "/" {
					gittest.Redirect(store.URL)(w, req, git)
				} else {
					lfs(w, req, git)
				}
			}
		})

		var err error
		r.Host.Sources, err = githost.NewSourcePolicy(nil, []string{store.URL})
		must(t, err)
		r.clone("acme/app", "one", skills.CodeSourceDenied, skills.CodeLFSPointer)
		equal(t, len(store.Requests("")), 0)
		_, err = os.Stat(filepath.Join(r.app(), "data/model.bin"))
		must(t, err)

		r.Host.Sources, err = githost.NewSourcePolicy([][]string{{"acme/*"}}, nil)
		must(t, err)
		r.anew().clone("acme/app", "one")
		equal(t, read(t, r.app(), "data/model.bin"), "weights")
	}
}
