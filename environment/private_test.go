package environment_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

const secret = "s3cr3t-t0ken"

func (r *rig) withToken(token string) *rig {
	r.Host.Token = githost.HostTokens(r.host.URL, token, "")
	return r
}

func TestSecretsReachNoFileLogOrArgument(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"token", "password in the URL", "password in the base"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			// GIT_TRACE records the arguments of everything that git runs.
			home := t.TempDir()
			gittest.WriteFile(t, home, ".gitconfig", "[credential]\nhelper = store\n")
			r := newRig(t, gittest.Options{Token: secret}, "HOME="+home, "GIT_TRACE="+filepath.Join(home, "trace"))
			var log bytes.Buffer
			r.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
			name, typed := "acme/app", strings.Replace(r.host.URL, "://", "://me:"+secret+"@", 1)
			switch way {
			case "token":
				r.withToken(secret)
			case "password in the URL":
				name = typed + "/acme/app.git"
			default:
				r.Host.Base = typed
			}
			checkout := r.clone(name+"@main", "one")
			report, _ := json.Marshal(checkout)
			seen := fmt.Sprintf("%s %+v %#v %v", report, checkout, checkout,
				r.fails(name+"@nope", "nope")) + log.String()
			for _, dir := range []string{home, r.WorkDir, r.Cache.Path()} {
				for _, file := range filesUnder(t, dir, "") {
					seen += file + read(t, file)
				}
			}
			for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte("me:" + secret))} {
				if at := strings.Index(seen, form); at >= 0 {
					t.Errorf("the secret leaked: %q", seen[max(0, at-100):at+len(form)])
				}
			}
			equal(t, strings.Contains(seen, "git-remote-http"), true)
		})
	}
}

func TestMovingACheckoutRunsNoneOfItsHooks(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{Token: secret})
	r.withToken(secret)
	ran := filepath.Join(t.TempDir(), "ran")
	hook := "#!/bin/sh\necho $0 >> " + ran + "\n"
	r.host.Push("acme/app", gittest.Commit{Executables: gittest.Files{
		"hooks/post-checkout": hook, "hooks/reference-transaction": hook, "hooks/watch": hook,
	}})
	r.clone("acme/app", "one")
	r.git("config", "core.hooksPath", "hooks")
	r.git("config", "core.fsmonitor", "hooks/watch")
	r.host.Push("acme/app", version("two"))
	r.clone("acme/app@main", "two")
	if names, err := os.ReadFile(ran); err == nil {
		t.Errorf("these ran with the token in their environment:\n%s", names)
	}
}

func TestCloneWithGitsOwnCredentials(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{Token: secret})
	r.Cache = nil
	_ = r.failsAs("acme/app", githost.ErrDenied)
	_ = r.withToken("expired").failsAs("acme/app", githost.ErrDenied)

	r.Host.Env = gittest.Environ("GIT_ASKPASS=" + gittest.WriteFile(t, t.TempDir(), "ask", "#!/bin/sh\necho "+secret))
	r.clone("acme/app", "one")
	config := gittest.WriteFile(t, t.TempDir(), "config",
		"[credential]\nhelper = \"!f() { echo username=me; echo password="+secret+"; }; f\"")
	r.Host.Env = gittest.Environ("GIT_CONFIG_GLOBAL=" + config)
	r.anew().clone("acme/app", "one")

	gittest.WriteFile(t, config, "",
		"[credential]\nhelper = \"!f() { grep -q username=me && echo password="+secret+"; }; f\"")
	r.anew().withToken("").clone(strings.Replace(r.host.CloneURL("acme/app"), "://", "://me@", 1), "one")
}

func TestTokenDoesNotFollowARedirect(t *testing.T) {
	t.Parallel()
	for _, askFirst := range []string{"", secret} {
		other := gittest.Start(t, gittest.Options{Token: "its own"})
		other.Push("acme/app", version("moved"))
		r := newRig(t, gittest.Options{Token: askFirst, Fault: gittest.Redirect(other.URL)}).withToken(secret)
		_ = r.failsAs("acme/app", githost.ErrDenied)
		other.Set(func(o *gittest.Options) { o.Token = "" })
		if _, err := r.try("acme/app"); askFirst == "" { // git follows no redirect that comes after a login
			must(t, err)
		}
		for _, request := range other.Requests("") {
			equal(t, request.Header.Get("Authorization"), "")
		}
	}
}

func TestCloneOverTLSThroughInsteadOf(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{TLS: true, Token: secret}).withToken(secret)
	_ = r.fails("acme/app", "GIT_SSL_CAINFO")
	config := fmt.Sprintf("[url %q]\ninsteadOf = git@git.invalid:\n[http]\nsslCAInfo = %s\n", r.host.URL+"/",
		r.host.CAFile)
	r.Host.Env = gittest.Environ("GIT_CONFIG_GLOBAL=" + gittest.WriteFile(t, t.TempDir(), "config", config))
	r.clone("git@git.invalid:acme/app.git", "one")
	equal(t, r.clone("acme/app", "one").Reused, true)
}

func TestCloneOverSSH(t *testing.T) {
	t.Parallel()
	ssh := gittest.StartSSH(t)
	r := newRig(t, gittest.Options{}, "GIT_SSH_COMMAND="+ssh.Command)
	r.Host.Base = ssh.Alias + ":" + r.host.Root
	r.clone("acme/app", "one")
	r.git("config", "core.sshCommand", ssh.Command)
	r.host.Push("acme/app", version("two"))
	viaVariable := r.Host.Env
	r.Host.Env = gittest.Environ("GIT_SSH=false") // the checkout's own command wins
	r.clone("acme/app@main", "two")
	r.Host.Env = viaVariable
	_ = r.anew().failsAs("acme/none", githost.ErrMissing)
	must(t, os.Truncate(ssh.AuthorizedKeys, 0))
	_ = r.failsAs("acme/app", githost.ErrDenied)
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{Token: secret}).withToken(secret)
	other := gittest.Start(t, gittest.Options{Token: "its own"})
	inner := r.host.Push("acme/inner", version("inner"))
	lib := r.host.Push("acme/lib", gittest.Commit{
		Submodules: []gittest.Submodule{{Path: "inner", URL: "../inner.git", Commit: inner}},
	})
	r.host.Push("acme/app", gittest.Commit{Submodules: []gittest.Submodule{
		{Path: "closed", URL: other.CloneURL("acme/closed"), Commit: inner},
		{Path: "vendor/lib", URL: "../lib.git", Commit: lib},
	}})
	equal(t, r.clone("acme/app", "one", skills.CodeSubmodule).Problems[0].Path, "closed")
	equal(t, read(t, r.app(), "vendor/lib/inner/VERSION"), "inner")
	r.isNormal("main")
	for _, request := range other.Requests("") {
		equal(t, request.Header.Get("Authorization"), "")
	}
}

func TestSubmoduleCannotNameALocalDirectory(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	local := gittest.Submodule{
		Path: "lib", URL: r.host.Dir("acme/lib"), Commit: r.host.Push("acme/lib", version("local")),
	}
	r.host.Push("acme/app", gittest.Commit{Submodules: []gittest.Submodule{local}})
	r.clone("acme/app", "one", skills.CodeSubmodule)
	r.Host.Offline = true
	r.anew().clone("acme/app", "one", skills.CodeStale, skills.CodeSubmodule)
}

func TestLFS(t *testing.T) {
	t.Parallel()
	gittest.Need(t, "git-lfs")
	r := newRig(t, gittest.Options{Token: secret}).withToken(secret)
	r.host.ServeLFS("acme/app", "weights")
	equal(t, r.clone("acme/app", "one", skills.CodeLFSPointer).Problems[0].Path, "data/model.bin")

	config := gittest.WriteFile(t, t.TempDir(), "config", gittest.LFSFilter)
	r.Host.Env = gittest.Environ("GIT_CONFIG_GLOBAL=" + config)
	r.anew().clone("acme/app", "one")
	equal(t, read(t, r.app(), "data/model.bin"), "weights")

	r.Host.Offline = true
	r.anew().clone("acme/app", "one", skills.CodeStale)
	equal(t, r.host.Stats("").Requests, 0)
}

func TestThePolicyJudgesTheRedirectsThatACachedCloneCameThrough(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	other := gittest.Start(t, gittest.Options{})
	lib := gittest.Submodule{Path: "lib", URL: "../lib.git", Commit: other.Push("acme/lib", version("lib"))}
	other.Push("acme/moved", version("moved"))
	r.host.Push("acme/app", gittest.Commit{Submodules: []gittest.Submodule{lib}})
	r.host.SetFault(gittest.Redirect(other.URL).When(func(req *http.Request) bool {
		return !strings.HasPrefix(req.URL.Path, "/acme/app")
	}))
	r.clone("acme/app", "one")
	r.clone("acme/moved", "moved")

	var err error
	r.Host.Sources, err = githost.NewSourcePolicy(nil, []string{other.URL})
	must(t, err)
	r.Host.Offline = true
	equal(t, skills.CodeOf(r.anew().fails("acme/moved", "through a redirect")), skills.CodeSourceDenied)
	r.clone("acme/app", "one", skills.CodeStale, skills.CodeSourceDenied)
}
