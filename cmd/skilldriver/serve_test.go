package main

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// agent is an MCP client of the official SDK.
type agent struct {
	*mcp.ClientSession
	t *testing.T
}

func connect(t *testing.T, transport mcp.Transport) agent {
	t.Helper()
	return connectWith(t, transport, nil)
}

func newClient(options *mcp.ClientOptions) *mcp.Client {
	return mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
}

func connectWith(t *testing.T, transport mcp.Transport, options *mcp.ClientOptions) agent {
	t.Helper()
	session, err := newClient(options).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return agent{session, t}
}

// call calls a tool with pairs of argument names and values, and returns its text.
func (a agent) call(tool string, pairs ...string) string {
	a.t.Helper()
	arguments := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i]] = pairs[i+1]
	}
	result, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		a.t.Fatal(err)
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(got, absent) == negated {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func acmeHost(t *testing.T) *gittest.Fixture {
	host := gittest.Start(t, gittest.Options{})
	host.Push("acme/kit", gittest.Commit{Files: gittest.Files{
		".agents/skills/deploy/SKILL.md": gittest.Skill("deploy", "Ships the app."),
		".agents/skills/deploy/steps.md": "Build, then tag.",
		".agents/skills/other/SKILL.md":  gittest.Skill("other", "Not asked for."),
	}})
	host.Push("acme/app", gittest.Commit{Files: gittest.Files{
		".claude/skills/test/SKILL.md": gittest.Skill("test", "Runs the tests."),
	}})
	return host
}

func TestServeTheMainJob(t *testing.T) {
	t.Parallel()
	host := acmeHost(t)
	// The host answers nothing until the handshake is over.
	shaken := make(chan struct{})
	host.SetFault(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		select {
		case <-shaken:
			git.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	cmd := newCommand(t, "serve", "--git-base", host.URL, "--skill", "acme/kit:deploy",
		"--repo", "acme/app", "--setup", "echo noise")
	a := connect(t, &mcp.CommandTransport{Command: cmd})
	close(shaken)

	wantText(t, a.call("list_skills"), `"acme/kit:deploy"`, `"acme/app:test"`, `"total":2`, "!other")
	wantText(t, a.call("search_skills", "query", "shipping"), "acme/kit:deploy", "!acme/app")
	wantText(t, a.call("get_skill", "skill_id", "deploy"), "Ships the app.", "steps.md")
	wantText(t, a.call("read_skill_file", "skill_id", "deploy", "path", "steps.md"), "Build, then tag.")
	wantText(t, a.call("read_skill_file", "skill_id", "deploy", "path", "../other/SKILL.md"), "file_not_found:")
	if _, err := os.Stat(filepath.Join(cmd.Dir, "app", ".git")); err != nil {
		t.Error(err)
	}
	if err := a.Close(); err != nil {
		t.Errorf("the server did not end well with its input: %v", err)
	}
}

func TestServeEndsWhenTheStartFails(t *testing.T) {
	t.Parallel()
	cmd := newCommand(t, "serve", "--git-base", acmeHost(t).URL, "--require", "acme/kit:absent")
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	output, _ := cmd.CombinedOutput()
	wantText(t, string(output), "required skill acme/kit:absent")
	if cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("exit status %d", cmd.ProcessState.ExitCode())
	}
}

// listening starts a server, and returns the URL that it announces.
func listening(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, rest, ok := strings.Cut(lines.Text(), "http://"); ok {
			go func() { _, _ = io.Copy(io.Discard, stderr) }() // so that logging never blocks
			return "http://" + strings.Fields(rest)[0]
		}
	}
	t.Fatal("the server named no address")
	return ""
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestServeHTTP(t *testing.T) {
	t.Parallel()
	cmd := newCommand(t, "serve", "--http", "127.0.0.1:0", "--git-base", acmeHost(t).URL,
		"--skill", "acme/kit:*", "--exclude", "other")
	cmd.Env = append(cmd.Env, "SKILLDRIVER_HTTP_TOKEN=open-sesame")
	url := listening(t, cmd)

	if _, err := newClient(nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, nil); err == nil {
		t.Error("a client without the token got in")
	}
	withToken := &http.Client{Transport: bearer("open-sesame")}
	a := connect(t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: withToken})
	wantText(t, a.call("list_skills"), "deploy", "!other")
	wantText(t, a.call("get_skill", "skill_id", "other"), "skill_not_found:")
	if runtime.GOOS != "windows" {
		if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
			t.Errorf("the stop was not graceful: %v", err)
		}
	}
}
