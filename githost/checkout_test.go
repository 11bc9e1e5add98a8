package githost_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const usersPassword = "the-users-own"

// A checkout is an agent with a private clone of acme/kit, which has two commits.
// The host takes the tokens that were issued, and the user's password.
type checkout struct {
	*skilldriver.Agent
	t         *testing.T
	host      *gittest.Fixture
	dir, home string
	env       []string // of a child
	issued    atomic.Int64
	vaultDown atomic.Bool
	revoked   atomic.Bool
}

func newCheckout(t *testing.T, options gittest.Options, change func(*skilldriver.Config)) *checkout {
	t.Parallel()
	c := &checkout{t: t, home: t.TempDir()}
	options.Fault = c.admit
	c.host = serveKit(t, options)
	c.host.Push("acme/kit", kit("two"))
	c.host.Push("acme/other", kit("other"))
	gittest.MustGit(t, c.host.Dir("acme/kit"), "config", "http.receivepack", "true")
	// As on many machines, a proxy is set, and the git host is exempt from it.
	cfg := settings(t, c.host.URL, "HOME="+c.home, "http_proxy=http://127.0.0.1:1", "no_proxy=127.0.0.1")
	if options.TLS {
		cfg.GitEnv = append(cfg.GitEnv, "GIT_SSL_CAINFO="+c.host.CAFile)
	}
	cfg.WorkDir, cfg.Repos = t.TempDir(), []string{"acme/kit"}
	cfg.GitTokenFunc = func(context.Context, githost.Repo) (string, error) {
		if c.vaultDown.Load() {
			return "", errors.New("the vault turned down " + token)
		}
		return fmt.Sprint(token, c.issued.Add(1)), nil
	}
	if change != nil {
		change(&cfg)
	}
	var err error
	c.Agent, err = skilldriver.Start(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	c.dir, c.env = filepath.Join(cfg.WorkDir, "kit"), slices.Concat(cfg.GitEnv, c.GitEnv(t.Context()))
	return c
}

func (c *checkout) admit(w http.ResponseWriter, r *http.Request, git http.Handler) {
	_, password, _ := r.BasicAuth()
	isToken := strings.HasPrefix(password, token) && !c.revoked.Load()
	if !isToken && password != usersPassword {
		gittest.Status(http.StatusUnauthorized)(w, r, git)
		return
	}
	git.ServeHTTP(w, r)
}

func (c *checkout) run(script string) string {
	c.t.Helper()
	out, err := shell(c.t, c.dir, c.env, script)
	if err != nil {
		c.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return out
}

func (c *checkout) fails(script string) string {
	c.t.Helper()
	out, err := shell(c.t, c.dir, c.env, script)
	if err == nil {
		c.t.Fatalf("%s succeeded: %s", script, out)
	}
	return out
}

func TestAChildFetchesWhatItsCheckoutLacks(t *testing.T) {
	hosts := map[string]gittest.Options{"plain": {}, "TLS": {TLS: true}, "version 0": {V0Only: true}}
	for name, options := range hosts {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, options, nil)
			_, err := shell(t, c.dir, gittest.Environ(), "git show HEAD~1:VERSION")
			equal(t, err != nil, true) // the blob is not there yet

			equal(t, c.run("git show HEAD~1:VERSION"), "one")
			contains(t, c.run("git blame skills/deploy/SKILL.md"), "Ships two.")
			c.host.Push("acme/kit", kit("three"))
			contains(t, c.run("git fetch"), "From "+c.host.URL+"/acme/kit")
			equal(t, c.run("git merge --quiet --ff-only && cat VERSION"), "three")
			remotes := c.run("git remote -v")
			contains(t, remotes, c.host.CloneURL("acme/kit")+" (fetch)")
			contains(t, remotes, c.host.CloneURL("acme/kit")+" (push)")
		})
	}
}

func TestEachFetchOfAChildHasANewToken(t *testing.T) {
	c := newCheckout(t, gittest.Options{}, nil)
	for range 2 {
		before := c.issued.Load()
		c.host.Reset()
		c.run("git ls-remote origin")
		sent := c.host.Requests("")
		last := sent[slices.IndexFunc(sent, func(r gittest.Request) bool { return r.Method == http.MethodGet })]
		_, password, _ := (&http.Request{Header: last.Header}).BasicAuth()
		var number int64
		_, err := fmt.Sscanf(password, token+"%d", &number)
		must(t, err)
		equal(t, number > before, true)
	}
	c.vaultDown.Store(true)
	out := c.fails("git fetch")
	contains(t, out, "cannot get a token")
	lacks(t, out, token)
	c.vaultDown.Store(false)
	c.revoked.Store(true)
	contains(t, c.fails("git fetch"), "access denied")
}

func TestAChildCannotSeeTheTokenOrDoMoreWithIt(t *testing.T) {
	c := newCheckout(t, gittest.Options{}, nil)
	seen := c.run(`env; git config --list; cat "$GIT_EXEC_PATH/git-remote-https" .git/config
		GIT_TRACE=1 GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git fetch`)
	seen += c.fails("echo url=" + c.host.CloneURL("acme/kit") + " | git credential fill")
	contains(t, seen, "Send header")
	lacks(t, seen, token)
	lacks(t, seen, "Authorization")

	contains(t, c.fails("git push origin HEAD:refs/heads/new"), "could not read Username")
	contains(t, c.fails("git ls-remote "+c.host.CloneURL("acme/other")), "could not read Username")

	// Settings that appear after the start do not steer the token.
	c.run(`git config --global "http.` + c.host.URL + `.extraHeader" "Late: yes"`)
	c.host.Reset()
	c.run("git fetch")
	for _, request := range c.host.Requests("") {
		equal(t, request.Header.Get("Late"), "")
	}
}

func TestTheRelayServesOnlyFetchesOfItsReposToItsChildren(t *testing.T) {
	c := newCheckout(t, gittest.Options{}, nil)
	variables := c.GitEnv(t.Context())
	name, key, _ := strings.Cut(variables[1], "=")
	relay := "http://127.0.0.1:" + strings.TrimPrefix(name, "GIT_RELAY_")
	relay += "/" + strings.TrimPrefix(c.host.URL, "http://")
	status := func(method, path, key string) int {
		req, err := http.NewRequestWithContext(t.Context(), method, relay+path, nil)
		must(t, err)
		req.Header.Set("Relay-Key", key)
		req.Close = true
		resp, err := http.DefaultTransport.RoundTrip(req)
		if err != nil {
			return 0
		}
		resp.Body.Close()
		return resp.StatusCode
	}
	const refs = "/info/refs?service=git-upload-pack"
	equal(t, status("GET", "/acme/kit"+refs, key), http.StatusOK)
	equal(t, status("GET", "/acme/kit"+refs, ""), http.StatusForbidden)
	equal(t, status("GET", "/acme/other"+refs, key), http.StatusForbidden)
	equal(t, status("GET", "/acme/kit/../other"+refs, key), http.StatusForbidden)
	equal(t, status("GET", "/acme/kit/info/refs?service=git-receive-pack", key), http.StatusForbidden)
	equal(t, status("POST", "/acme/kit/git-receive-pack", key), http.StatusForbidden)

	// Other users can read the arguments of a process, and maybe these files.
	execPath := strings.TrimPrefix(variables[0], "GIT_EXEC_PATH=")
	lacks(t, c.run("GIT_TRACE=1 git fetch")+read(t, execPath, "git-remote-http"), key)

	must(t, c.Close())
	equal(t, status("GET", "/acme/kit"+refs, key), 0)
	_, err := os.Stat(execPath)
	equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestAChildPushesWithTheUsersOwnCredentials(t *testing.T) {
	header := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+usersPassword))
	for name, login := range map[string]string{
		"helper": `git config --global "credential.$URL.helper" ` +
			`'!f() { echo username=me; echo password=` + usersPassword + `; }; f'`,
		"header": `git config "http.$URL/.extraHeader" "` + header + `"`,
		"netrc":  `echo machine 127.0.0.1 login me password ` + usersPassword + ` > "$HOME/.netrc"`,
		"other":  `git remote set-url --push origin "$DIR"`,
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, gittest.Options{TLS: true}, nil)
			c.env = append(c.env, "URL="+c.host.URL, "DIR="+c.host.Dir("acme/kit"))
			c.run(login)
			commit := c.run("git commit --quiet --allow-empty -m more && git push --quiet && git rev-parse HEAD")
			equal(t, gittest.MustGit(t, c.host.Dir("acme/kit"), "rev-parse", "main"), commit)
			equal(t, c.run("git show HEAD~2:VERSION"), "one")
			if name != "other" {
				c.revoked.Store(true)
				c.run("git fetch")
			}
		})
	}
}

func TestSetupCommandsAndAHandoverCanFetch(t *testing.T) {
	const clean = `env -u http_proxy -u HTTP_PROXY -u all_proxy GIT_CONFIG_GLOBAL=/dev/null `
	c := newCheckout(t, gittest.Options{}, func(cfg *skilldriver.Config) {
		cfg.Setup = []string{clean + "git -C kit show HEAD~1:VERSION > old"}
	})
	equal(t, read(t, c.dir, "..", "old"), "one")

	handover, err := c.HandOver(t.Context(), "claude")
	must(t, err)
	defer handover.Close()
	out, err := handover.Command("sh", "-c", clean+"git show HEAD~1:skills/deploy/go.sh").CombinedOutput()
	equal(t, string(out), "echo one")
	must(t, err)
}

func TestWithoutATokenAChildsGitIsLeftAlone(t *testing.T) {
	t.Parallel()
	cfg := settings(t, serveKit(t, gittest.Options{}).URL)
	cfg.WorkDir, cfg.Repos = t.TempDir(), []string{"acme/kit"}
	agent, err := skilldriver.Start(t.Context(), cfg)
	must(t, err)
	defer agent.Close()
	equal(t, len(agent.GitEnv(t.Context())), 0)
}
