package main

import (
	"archive/zip"
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
)

// registryUser has a registry's database, and a working directory.
type registryUser struct {
	t        *testing.T
	dir, url string
	registry.Setup
}

func newRegistryUser(t *testing.T) *registryUser {
	u := &registryUser{t: t, dir: t.TempDir()}
	u.Setup = decode[registry.Setup](t, u.run("", "", "registry", "init", "--json"))
	return u
}

func (u *registryUser) ok(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *registryUser) command(token string, args ...string) *exec.Cmd {
	cmd := newCommand(u.t, args...)
	cmd.Dir = u.dir
	cmd.Env = append(cmd.Env, "SKILLDRIVER_DB=registry.db", "SKILLDRIVER_REGISTRY="+u.url, "SKILLDRIVER_REGISTRY_TOKEN="+token)
	return cmd
}

// run returns standard output, which with standard error and the exit status must match pattern.
func (u *registryUser) run(token, pattern string, args ...string) string {
	u.t.Helper()
	cmd := u.command(token, args...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader("\uFEFFFrom \x1b[2Jstdin.\r\n"), &stderr
	stdout, err := cmd.Output()
	if all := fmt.Sprint(string(stdout), stderr.String(), err); !regexp.MustCompile("(?s)"+pattern).MatchString(all) || err != nil && !strings.Contains(pattern, "status") {
		u.t.Fatalf("%q gave\n%s\nwant %s", args, all, pattern)
	}
	return string(stdout)
}

// writeZip saves a skill with a script and many files, all of which hold the stamp.
func (u *registryUser) writeZip(stamp string, files int) {
	tree := fstest.MapFS{
		"fig/SKILL.md": {Data: []byte("---\nname: fig\ndescription: " + stamp + "\n---\n")},
		"fig/go.sh":    {Data: []byte(stamp), Mode: 0o755},
	}
	for i := range files {
		tree[fmt.Sprint("fig/", i)] = &fstest.MapFile{Data: []byte(strings.Repeat(stamp, 2000))}
	}
	file, err := os.Create(filepath.Join(u.dir, "fig.zip"))
	u.ok(err)
	defer file.Close()
	archive := zip.NewWriter(file)
	u.ok(archive.AddFS(tree))
	u.ok(archive.Close())
}

func TestARevokedAgentIsServedNothing(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"agent remove", "token revoke"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			u := newRegistryUser(t)
			u.url = listening(t, u.command("", "registry", "serve", "--http", ":0"))
			token := decode[registry.Token](t, u.run("", "", "registry", "token", "issue", "agent", "--json"))
			u.run(token.Secret, "", "skill", "create", "--name", "draft", "--description", "A draft")
			list := []string{"list", "--strict", "--no-home", "--catalog", "catalog.db"}
			u.run(token.Secret, "draft", list...)

			target := map[string]string{"agent remove": "agent", "token revoke": token.ID}[command]
			u.run("", "", append(strings.Fields("registry "+command), target)...)
			for _, args := range [][]string{list, append(list, "--offline")} {
				if listed := u.run(token.Secret, "revoked.*exit status 1", args...); strings.Contains(listed, "draft") {
					t.Errorf("%q lists %s", args, listed)
				}
			}
		})
	}
}

func TestSkillCommands(t *testing.T) {
	t.Parallel()
	u := newRegistryUser(t)
	u.url = listening(t, u.command("", "registry", "serve", "--http", ":0"))
	if !strings.HasPrefix(u.url, "http://127.0.0.1:") {
		t.Errorf("an address without a host listens at %s", u.url)
	}
	agent, human := u.AgentToken, u.HumanToken
	id := decode[client.Skill](t, u.run(agent, "", "skill", "create", "--name", "Draft", "--description", "First", "--content", "-", "--json")).ID
	u.run(agent, `description: First\n---\n\nFrom \\x1b\[2Jstdin\.\n`, "skill", "get", id)
	u.run(agent, `Name: +Draft\n.*Second`, "skill", "update", id, "--description", "Second")
	u.run(agent, id+` +Draft +manage +Second`, "skill", "list", "-q", "second")
	u.run(agent, `how-to-zh`, "skill", "list", "--view", "templates", "--template-locale", "zh")
	u.run(agent, `skill_not_found.*status 1`, "skill", "get", "sk_none")
	u.run(human, `agent's token.*status 1`, "skill", "list")
	u.run(agent, `status 2`, "skill", "import", id, "--file", "a", "--url", "b")
	u.run(agent, `outside the working directory.*status 1`, "skill", "import", id, "--file", "../fig.zip")

	u.writeZip("Third", 0)
	u.run(agent, `Third.*go\.sh`, "skill", "import", id, "--file", "fig.zip")
	if runtime.GOOS != "windows" {
		u.run(agent, `^executable`, "run", "--harness", "claude", "--no-home", "--", "sh", "-c", `test -x .claude/skills/fig/go.sh && echo executable`)
	}

	remove := []string{"skill", "delete", id, "--request-id", "r1"}
	approval := decode[client.DeleteResult](t, u.run(agent, `"pending"`, append(remove, "--json")...)).ApprovalID
	u.run(human, approval+` +pending +agent .*Delete “fig”`, "registry", "approval", "list")
	u.run(agent, `only a human.*status 1`, "registry", "approval", "approve", approval)
	u.run(human, `^approved`, "registry", "approval", "approve", approval)
	u.run(human, `final.*status 1`, "registry", "approval", "reject", approval)
	u.run(agent, `^deleted`, remove...)
	u.run(human, approval+` +approved`, "registry", "approval", "list", "--history")

	for _, token := range decode[struct{ Tokens []registry.Token }](t, u.run("", "", "registry", "token", "list", "--json")).Tokens {
		u.run("", "", "registry", "token", "revoke", token.ID)
	}
	u.run(agent, `revoked.*status 1`, "skill", "list")
}

func TestRegistryServesTLSAndLogsJSON(t *testing.T) {
	t.Parallel()
	u := newRegistryUser(t)
	donor := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	u.ok(err)
	u.ok(os.WriteFile(filepath.Join(u.dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	u.ok(os.WriteFile(filepath.Join(u.dir, "cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), 0o600))

	server := u.command("", "registry", "serve", "--http", "127.0.0.1:0", "--tls-cert", "cert.pem", "--tls-key", "key.pem", "--json")
	stderr, err := server.StderrPipe()
	u.ok(err)
	u.ok(server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
	line, err := bufio.NewReader(stderr).ReadString('\n')
	u.ok(err)
	web := donor.Client()
	web.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := web.Post(decode[struct{ URL string }](t, line).URL+"/signin", "application/x-www-form-urlencoded", strings.NewReader("token="+u.HumanToken))
	u.ok(err)
	defer resp.Body.Close()
	if resp.TLS == nil || len(resp.Cookies()) != 1 || !resp.Cookies()[0].Secure {
		t.Errorf("a sign-in over TLS gave %+v", resp)
	}
}

// After a kill at any moment, the skill is wholly the old one or wholly the new one, and the new
// one if the import was acknowledged. FAULT_CAMPAIGN asks for many more rounds.
func TestRegistryKilledDuringAnImport(t *testing.T) {
	t.Parallel()
	rounds, files := 4, 60
	if os.Getenv("FAULT_CAMPAIGN") != "" {
		rounds = 40
	}
	u := newRegistryUser(t)
	spool := t.TempDir()
	start := func() (*exec.Cmd, *client.Client) {
		server := u.command("", "registry", "serve", "--http", "127.0.0.1:0")
		server.Env = append(server.Env, "TMPDIR="+spool)
		u.url = listening(t, server)
		agent, err := client.New(client.Config{URL: u.url, Token: u.AgentToken, WorkDir: u.dir})
		u.ok(err)
		return server, agent
	}
	server, agent := start()
	skill, err := agent.Create(t.Context(), client.CreateRequest{Name: "fig", Description: "empty"})
	u.ok(err)
	load := func() error {
		_, err := agent.Import(t.Context(), client.ImportRequest{SkillID: skill.ID, File: "fig.zip"})
		return err
	}
	last := "first"
	u.writeZip(last, files)
	began := time.Now()
	u.ok(load())
	usual, random, cut := time.Since(began), rand.New(rand.NewPCG(1, 1)), 0

	for round := range rounds {
		stamp := fmt.Sprint("round", round)
		u.writeZip(stamp, files)
		result := make(chan error)
		go func() { result <- load() }()
		time.Sleep(time.Duration(random.Float64() * 1.3 * float64(usual)))
		u.ok(server.Process.Kill())
		acknowledged := <-result == nil
		server, agent = start()
		now := u.wholeStamp(files)
		if now != stamp && (acknowledged || now != last) {
			t.Fatalf("%s over %s left %s; acknowledged: %v", stamp, last, now, acknowledged)
		}
		if last = now; !acknowledged {
			cut++
		}
	}
	u.ok(load())
	t.Logf("%d of %d imports were cut short", cut, rounds)
	// Only a kill between a file's creation and its unlinking can leave one, and that is empty.
	left, err := os.ReadDir(spool)
	u.ok(err)
	for _, entry := range left {
		if info, err := entry.Info(); err == nil && info.Size() > 0 && runtime.GOOS != "windows" {
			t.Errorf("%s was left behind", entry.Name())
		}
	}
}

// wholeStamp returns the stamp of the one skill in the agent's feed, which all its files must share.
func (u *registryUser) wholeStamp(files int) string {
	web := http.Client{Transport: bearer(u.AgentToken)}
	resp, err := web.Get(u.url + feed.SkillsPath(u.AgentID))
	u.ok(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	u.ok(err)
	var page feed.Page
	u.ok(json.Unmarshal(body, &page))
	if len(page.Skills) != 1 || len(page.Skills[0].Files) != files+1 {
		u.t.Fatalf("the feed has %.300s", body)
	}
	s := page.Skills[0]
	for _, f := range s.Files {
		if len(f.Data) == 0 || strings.ReplaceAll(string(f.Data), s.Description, "") != "" || !strings.Contains(s.Content, s.Description) {
			u.t.Fatalf("the skill is of %s, but its file %s holds %.20q", s.Description, f.Path, f.Data)
		}
	}
	return s.Description
}
