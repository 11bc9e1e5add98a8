package githost_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/proc"
)

// A server is a git host with the repository acme/kit.
type server struct {
	base, token string
	env         []string
	// commit adds to acme/kit, and returns the hash.
	commit func(gittest.Commit) string
	// requests is nil if they cannot be counted.
	requests *atomic.Int32
}

// counted puts a proxy that counts requests before an HTTP server.
func counted(t *testing.T, s server) server {
	target, err := url.Parse(s.base)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	s.requests = &atomic.Int32{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	s.base = front.URL
	return s
}

func startGit(t *testing.T, options gittest.Options) server {
	host := gittest.Start(t, options)
	commit := func(c gittest.Commit) string { return host.Push("acme/kit", c) }
	return counted(t, server{base: host.URL, commit: commit})
}

func freePort(t *testing.T) int {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// daemon runs a server until the test ends, and waits for its ports.
func daemon(t *testing.T, cmd *exec.Cmd, ports ...int) {
	var output proc.Tail
	cmd.Stdout, cmd.Stderr = &output, &output
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = proc.Run(cmd) // it ends with the test's context
	}()
	t.Cleanup(func() { <-ended })
	for len(ports) > 0 {
		select {
		case <-ended:
			t.Fatalf("%s did not start: %s", cmd.Path, &output)
		case <-time.After(50 * time.Millisecond):
		}
		if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", ports[0])); err == nil {
			conn.Close()
			ports = ports[1:]
		}
	}
}

func startDulwich(t *testing.T) server {
	dir, port := t.TempDir(), freePort(t)
	commit := func(c gittest.Commit) string {
		hash, err := gittest.Write(filepath.Join(dir, "acme", "kit.git"), c)
		must(t, err)
		return hash
	}
	program := gittest.Need(t, "dulwich")
	cmd := proc.Command(t.Context(), program, "web-daemon", "-l", "127.0.0.1", "-p", fmt.Sprint(port), dir)
	cmd.Env = gittest.Environ()
	daemon(t, cmd, port)
	s := counted(t, server{base: fmt.Sprint("http://127.0.0.1:", port), commit: commit})
	s.base += dir // it takes a URL's path for an absolute one
	return s
}

// needGitea returns the program itself, if PATH has a link to it.
func needGitea(t *testing.T) string {
	program, err := filepath.EvalSymlinks(gittest.Need(t, "gitea"))
	must(t, err)
	return program
}

const giteaConfig = `RUN_USER = %[1]s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_LISTEN_PORT = %[3]d
SSH_SERVER_HOST_KEYS = %[4]s
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
DISABLE_GIT_HOOKS = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Error
`

// A gitea has the users acme, who owns the repositories, and agent, who has a token and an SSH key.
type gitea struct {
	t                 *testing.T
	url, sshBase, dir string
	token, sshCommand string
}

func startGitea(t *testing.T) *gitea {
	program, dir, port, sshPort := needGitea(t), t.TempDir(), freePort(t), freePort(t)
	me, err := user.Current()
	must(t, err)
	for _, key := range []string{"host", "agent"} {
		must(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).Run())
	}
	gittest.WriteFile(t, dir, "known", fmt.Sprintf("[127.0.0.1]:%d %s", sshPort, read(t, dir, "host.pub")))
	config := gittest.WriteFile(t, dir, "app.ini",
		fmt.Sprintf(giteaConfig, me.Username, port, sshPort, filepath.Join(dir, "host")))
	command := func(args ...string) *exec.Cmd {
		cmd := proc.Command(t.Context(), program, append([]string{"--work-path", dir, "--config", config}, args...)...)
		path := filepath.Dir(program) + string(filepath.ListSeparator) + os.Getenv("PATH")
		cmd.Env = []string{"HOME=" + dir, "USER=" + me.Username, "PATH=" + path}
		return cmd
	}
	daemon(t, command("web"), port, sshPort)
	out, err := command("admin", "user", "create", "--admin", "--username", "acme", "--password", usersPassword,
		"--email", "acme@example.com", "--must-change-password=false").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	g := &gitea{
		t: t, dir: dir, url: fmt.Sprint("http://127.0.0.1:", port),
		sshBase: fmt.Sprint("ssh://git@127.0.0.1:", sshPort),
		sshCommand: fmt.Sprintf("ssh -F none -i %s/agent -oIdentitiesOnly=yes -oIdentityAgent=none "+
			"-oUserKnownHostsFile=%[1]s/known -oGlobalKnownHostsFile=none", dir),
	}
	g.call("POST", "/admin/users",
		`{"username": "agent", "email": "agent@example.com", "password": %q, "must_change_password": false}`, token)
	key := strings.TrimSpace(read(t, dir, "agent.pub"))
	g.call("POST", "/admin/users/agent/keys", `{"title": "key", "key": %q}`, key)
	g.token = g.call("POST", "/users/agent/tokens", `{"name": "read", "scopes": ["read:repository"]}`)
	return g
}

// call uses the API as acme, and returns the token in the answer, if there is one.
func (g *gitea) call(method, path, body string, args ...any) string {
	g.t.Helper()
	payload := strings.NewReader(fmt.Sprintf(body, args...))
	req, err := http.NewRequestWithContext(g.t.Context(), method, g.url+"/api/v1"+path, payload)
	must(g.t, err)
	req.SetBasicAuth("acme", usersPassword)
	req.Header.Set("Content-Type", "application/json")
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	must(g.t, err)
	defer resp.Body.Close()
	var answer struct{ Message, SHA1 string }
	_ = json.NewDecoder(resp.Body).Decode(&answer) // some answers are empty
	if resp.StatusCode >= http.StatusMultipleChoices {
		g.t.Fatalf("%s %s: %s %s", method, path, resp.Status, answer.Message)
	}
	return answer.SHA1
}

// newRepo makes a private repository that agent may read, and returns how to commit to it.
func (g *gitea) newRepo(name string) (commit func(gittest.Commit) string) {
	g.call("POST", "/user/repos", `{"name": %q, "private": true, "default_branch": "main"}`, name)
	g.call("PUT", "/repos/acme/"+name+"/collaborators/agent", `{"permission": "read"}`)
	// A push would start Gitea anew for each of its hooks.
	return func(c gittest.Commit) string {
		hash, err := gittest.Write(filepath.Join(g.dir, "data", "gitea-repositories", "acme", name+".git"), c)
		must(g.t, err)
		return hash
	}
}
