package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/mcpserver"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// An agent writes a skill, sees it at once, and can delete it only with its
// owner's approval: the registry, the catalog and MCP together.
func TestAgentWritesAndAHumanApproves(t *testing.T) {
	t.Parallel()
	run := func(env string, args ...string) string {
		t.Helper()
		cmd := newCommand(t, args...)
		cmd.Env = append(cmd.Env, env)
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%q: %v", args, err)
		}
		return string(output)
	}
	db := filepath.Join(t.TempDir(), "registry.db")
	keys := decode[struct {
		Agent string `json:"agent_token"`
		Human string `json:"human_token"`
	}](t, run("SKILLDRIVER_DB="+db, "registry", "init", "--json"))
	url := listening(t, newCommand(t, "registry", "serve", "--db", db, "--http", "127.0.0.1:0"))

	serve := newCommand(t, "serve", "--registry", url)
	serve.Env = append(serve.Env, "SKILLDRIVER_REGISTRY_TOKEN="+keys.Agent)
	a := connect(t, &mcp.CommandTransport{Command: serve})
	id := decode[struct{ ID string }](t, a.call("create_skill", "name", "refund", "description", "Refunds an order.")).ID
	wantText(t, a.call("list_skills"), "catalog:"+id, "Refunds an order.")

	if err := os.WriteFile(filepath.Join(serve.Dir, "SKILL.md"), []byte(gittest.Skill("refund", "Refunds twice as fast.")), 0o644); err != nil {
		t.Fatal(err)
	}
	a.call("import_skill", "skillId", "catalog:"+id, "file", "SKILL.md")
	wantText(t, a.call("get_skill", "skill_id", "refund"), "Refunds twice as fast.")

	remove := func() string { return a.call("delete_skill", "skillId", id, "requestId", "r1") }
	asked := decode[struct{ Status, ApprovalID string }](t, remove())
	wantText(t, asked.Status+a.call("list_skills"), "pending", id)
	run("SKILLDRIVER_REGISTRY_TOKEN="+keys.Human, "registry", "approval", "approve", asked.ApprovalID, "--registry", url)
	wantText(t, remove(), "deleted")
	wantText(t, a.call("list_skills"), `"total":0`)
}

func TestAFeedAloneOffersNoWriteTools(t *testing.T) {
	t.Parallel()
	// The registry answers nothing until the handshake is over.
	shaken := make(chan struct{})
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-shaken:
			http.NotFound(w, r)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(registry.Close)
	serve := newCommand(t, "serve", "--registry", registry.URL)
	serve.Env = append(serve.Env, "SKILLDRIVER_REGISTRY_TOKEN=token")
	a := connect(t, &mcp.CommandTransport{Command: serve})
	close(shaken)
	// On a busy machine the first listing may come before the registry's answer.
	for deadline := time.Now().Add(30 * time.Second); ; {
		list, err := a.ListTools(t.Context(), nil)
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("got %v, %v", list, err)
		}
		if len(list.Tools) == len(mcpserver.ToolNames()) {
			return
		}
	}
}
