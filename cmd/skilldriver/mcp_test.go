package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpAgent is the official SDK's client, talking to the real program on stdio.
type mcpAgent struct {
	*sdk.ClientSession
	t *testing.T
}

func newMCPAgent(t *testing.T, server *exec.Cmd, options *sdk.ClientOptions) mcpAgent {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "agent", Version: "1"}, options).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return mcpAgent{session, t}
}

// expect calls a tool, and returns the last group of the pattern that its text must match.
func (a mcpAgent) expect(tool, args, pattern string) string {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	if err != nil {
		a.t.Fatal(err)
	}
	text := result.Content[0].(*sdk.TextContent).Text
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		a.t.Fatalf("%s %s: no %q in %s", tool, args, pattern, text)
	}
	return match[len(match)-1]
}

func saveMCPSkill(t *testing.T, dir, name, body string) {
	text := fmt.Sprintf("---\nname: %s\ndescription: Is a test.\n---\n%s\n", name, body)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestMCPClientIsToldOfAnEdit(t *testing.T) {
	t.Parallel()
	server := newCommand(t, "serve", "--exclude", "secret")
	provider := filepath.Join(server.Dir, ".agents", "skills")
	saveMCPSkill(t, filepath.Join(provider, "secret"), "secret", "Hidden.")
	changed := make(chan struct{}, 100)
	agent := newMCPAgent(t, server, &sdk.ClientOptions{PromptListChangedHandler: func(context.Context, *sdk.PromptListChangedRequest) { changed <- struct{}{} }})
	agent.expect("list_skills", `{}`, `"total":0`)

	saveMCPSkill(t, filepath.Join(provider, "fern"), "fern", "Water it.")
	for found := false; !found; {
		select {
		case <-changed:
			_, err := agent.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: "fern"})
			found = err == nil
		case <-time.After(30 * time.Second):
			t.Fatal("no list_changed brought the new skill")
		}
	}
	agent.expect("get_skill", `{"skill_id": "fern"}`, "Water it")
	agent.expect("get_skill", `{"skill_id": "secret"}`, "^skill_not_found: ")
}

// serveMCPRegistry runs a new registry, and returns its address and tokens.
func serveMCPRegistry(t *testing.T) (url, agentToken, humanToken string) {
	db := filepath.Join(t.TempDir(), "registry.db")
	var made struct {
		AgentToken string `json:"agent_token"`
		HumanToken string `json:"human_token"`
	}
	out, err := newCommand(t, "registry", "init", "--db", db, "--json").Output()
	if err != nil || json.Unmarshal(out, &made) != nil {
		t.Fatalf("registry init: %v: %s", err, out)
	}
	registry := newCommand(t, "registry", "serve", "--db", db, "--http", "127.0.0.1:0")
	log, err := registry.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := registry.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = registry.Wait() }) // the test's context has ended it
	for lines := bufio.NewScanner(log); url == "" && lines.Scan(); {
		url = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(lines.Text())
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return "http://" + url, made.AgentToken, made.HumanToken
}

func TestMCPAgentWritesASkill(t *testing.T) {
	t.Parallel()
	url, agentToken, humanToken := serveMCPRegistry(t)
	server := newCommand(t, "serve", "--registry", url)
	server.Env = append(server.Env, "SKILLDRIVER_REGISTRY_TOKEN="+agentToken)
	saveMCPSkill(t, filepath.Join(server.Dir, "draft"), "rotate", "Second draft.")
	agent := newMCPAgent(t, server, nil)

	id := agent.expect("create_skill", `{"name": "rotate", "description": "Rotates keys.", "content": "First draft."}`, `"id":"(.*?)"`)
	agent.expect("list_skills", `{}`, `"id":"catalog:`+id)
	agent.expect("get_skill", `{"skill_id": "rotate"}`, "First draft")
	agent.expect("update_skill", `{"skillId": "catalog:`+id+`", "description": "Replaces credentials."}`, "Replaces")
	agent.expect("search_skills", `{"query": "credentials"}`, `"total":1`)
	agent.expect("import_skill", `{"skillId": "`+id+`", "file": "../SKILL.md"}`, "^invalid_parameter: ")
	agent.expect("import_skill", `{"skillId": "`+id+`", "file": "draft/SKILL.md"}`, id)
	agent.expect("get_skill", `{"skill_id": "rotate"}`, "Second draft")

	request := `{"skillId": "` + id + `", "requestId": "r1"}`
	approval := agent.expect("delete_skill", request, `"status":"pending","approvalId":"(.*?)"`)
	approve := newCommand(t, "registry", "approval", "approve", approval, "--registry", url)
	approve.Env = append(approve.Env, "SKILLDRIVER_REGISTRY_TOKEN="+humanToken)
	if out, err := approve.CombinedOutput(); err != nil {
		t.Fatalf("approve: %v: %s", err, out)
	}
	agent.expect("list_skills", `{}`, `"total":1`)
	agent.expect("delete_skill", request, `"status":"deleted"`)
	agent.expect("list_skills", `{}`, `"total":0`)
}
