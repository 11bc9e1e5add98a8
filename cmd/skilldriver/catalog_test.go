package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/internal/registrytoken"
)

const catalogPushSecret = "whsec_c2VjcmV0IGZvciB0ZXN0cw=="

// catalogUser runs the program with one cache, against one feed.
type catalogUser struct {
	*feedtest.Server
	t            *testing.T
	cache, token string
}

func newCatalogUser(t *testing.T) *catalogUser {
	t.Parallel()
	u := &catalogUser{Server: feedtest.NewServer(100), t: t, cache: t.TempDir(), token: registrytoken.New("ag_ant", "first")}
	t.Cleanup(u.Close)
	u.SetAgent(u.token, "ag_ant", "own")
	u.Put("team", feedtest.Skill("refund", "Ask first."))
	u.Put("own", feedtest.Skill("notes", "Mine."))
	return u
}

// command takes TEAM for the flags that name the registry and a subscription.
func (u *catalogUser) command(line string) *exec.Cmd {
	cmd := newCommand(u.t, strings.Fields(strings.ReplaceAll(line, "TEAM", "--registry "+u.URL+" --subscription team"))...)
	cmd.Env = append(cmd.Env, "SKILLDRIVER_CACHE_DIR="+u.cache, "SKILLDRIVER_REGISTRY_TOKEN="+u.token, "SKILLDRIVER_WEBHOOK_SECRET="+catalogPushSecret)
	return cmd
}

// run checks the exit status, and that the output matches each pattern, or with "!" does not.
func (u *catalogUser) run(status int, line string, patterns ...string) {
	u.t.Helper()
	cmd := u.command(line)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		u.t.Fatalf("%s: exit status %d, want %d:\n%s", line, cmd.ProcessState.ExitCode(), status, out)
	}
	for _, pattern := range patterns {
		if bare, absent := strings.CutPrefix(pattern, "!"); regexp.MustCompile(bare).Match(out) == absent {
			u.t.Errorf("%s: want %q in:\n%s", line, pattern, out)
		}
	}
}

func TestCatalogCommands(t *testing.T) {
	u := newCatalogUser(t)
	u.run(1, "catalog status TEAM", "no catalog for this registry and agent")
	u.run(2, "catalog sync", "needs --registry")
	u.run(2, "list --subscription team", "need --registry")
	u.run(2, "list --registry https://user:hunter2@127.0.0.1", "!hunter2")
	u.run(0, "catalog sync TEAM", `own +active +1 +1`, `team +active +1 +1`)
	u.run(0, "list --json TEAM", `"catalog:refund"`, `"catalog:notes"`, `"source": "catalog"`)

	u.token = "" // the cache's only catalog needs no more to be named
	u.run(1, "catalog revoke taem", `no subscription "taem"`)
	u.run(0, "catalog revoke team", "team +revoked locally")
	u.token = registrytoken.New("ag_ant", "second")
	u.SetIntercept(feedtest.Status(http.StatusServiceUnavailable))
	u.run(0, "list TEAM", "notes", "!refund", "revoked on this machine")
	u.run(1, "catalog sync TEAM", "503", "own +failing")
	u.run(0, "catalog status --json TEAM", `"revoked_locally": true`, `"last_error": ".*503`)
	u.run(0, "catalog restore team TEAM --workdir . --no-home --tool tap --webhook 127.0.0.1:0") // the flags of a serve
	u.TakeRequests()
	u.run(0, "show refund --offline TEAM", "Ask first")
	u.run(1, "list --offline --max-stale 1ms --strict TEAM", "older than the allowed 1ms", "!refund")
	if requests := u.TakeRequests(); len(requests) > 0 {
		t.Errorf("offline requests: %v", requests)
	}
	u.token = registrytoken.New("ag_bee", "first")
	u.run(0, "list TEAM", "!refund", "sync_failed")
}

func TestCatalogFaultsDoNotStopAStart(t *testing.T) {
	u := newCatalogUser(t)
	junk := filepath.Join(u.cache, "junk")
	if err := os.WriteFile(junk, bytes.Repeat([]byte("junk\n"), 100), 0o600); err != nil {
		t.Fatal(err)
	}
	u.run(0, "list TEAM --catalog "+junk, "not a database", "!refund")
	u.run(0, "list TEAM --cache-dir "+filepath.Join(junk, "below-a-file"), "temporary copy", "refund")
}

func TestCatalogServedWithWebhook(t *testing.T) {
	u := newCatalogUser(t)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	server := u.command("serve TEAM --verbose --webhook 127.0.0.1:0 --sync-interval 1h")
	server.Stderr = log
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	get := func(name string) string {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "get_skill", Arguments: json.RawMessage(`{"skill_id": "` + name + `"}`)})
		if err != nil {
			t.Fatal(err)
		}
		return result.Content[0].(*sdk.TextContent).Text
	}
	if text := get("refund"); !strings.Contains(text, "Ask first.") {
		t.Fatal(text)
	}

	u.Put("team", feedtest.Skill("exchange", "Swap it."))
	logged, _ := os.ReadFile(log.Name())
	pushToCatalog(t, regexp.MustCompile(`http://\S+/webhooks/skill-sync`).FindString(string(logged)))
	for deadline := time.Now().Add(time.Minute); !strings.Contains(get("exchange"), "Swap it."); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the push caused no sync")
		}
	}
	u.run(0, "catalog revoke team TEAM")
	if text := get("refund"); !strings.HasPrefix(text, "skill_not_found:") {
		t.Errorf("after another process's revocation: %s", text)
	}
}

func pushToCatalog(t *testing.T, url string) {
	signer, _ := webhooks.NewWebhook(catalogPushSecret)
	now := time.Now()
	signature, _ := signer.Sign("1", now, nil)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Webhook-Id": {"1"}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {signature}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	if _ = response.Body.Close(); response.StatusCode != http.StatusAccepted {
		t.Fatal(response.Status)
	}
}
