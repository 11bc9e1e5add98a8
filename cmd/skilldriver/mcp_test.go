package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// expect calls a tool, and returns the last group of the pattern that its text must match.
func (a agent) expect(tool, args, pattern string) string {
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

func saveSkill(t *testing.T, dir, name, body string) {
	gittest.WriteFile(t, dir, "SKILL.md", fmt.Sprintf("---\nname: %s\ndescription: Is a test.\n---\n%s\n", name, body))
}

func TestMCPClientIsToldOfAnEdit(t *testing.T) {
	t.Parallel()
	server := newCommand(t, "serve", "--exclude", "secret")
	provider := filepath.Join(server.Dir, ".agents", "skills")
	saveSkill(t, filepath.Join(provider, "secret"), "secret", "Hidden.")
	changed := make(chan struct{}, 100)
	onChange := func(context.Context, *sdk.PromptListChangedRequest) { changed <- struct{}{} }
	agent := connectWith(t, &sdk.CommandTransport{Command: server}, &sdk.ClientOptions{PromptListChangedHandler: onChange})
	agent.expect("list_skills", `{}`, `"total":0`)

	saveSkill(t, filepath.Join(provider, "fern"), "fern", "Water it.")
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
	return serveMCPRegistryAt(t, filepath.Join(t.TempDir(), "registry.db"))
}

func serveMCPRegistryAt(t *testing.T, db string) (url, agentToken, humanToken string) {
	var made struct {
		AgentToken string `json:"agent_token"`
		HumanToken string `json:"human_token"`
	}
	out, err := newCommand(t, "registry", "init", "--db", db, "--json").Output()
	if err != nil || json.Unmarshal(out, &made) != nil {
		t.Fatalf("registry init: %v: %s", err, out)
	}
	url = listening(t, newCommand(t, "registry", "serve", "--db", db, "--http", "127.0.0.1:0"))
	return url, made.AgentToken, made.HumanToken
}

// An agent writes a skill, sees it at once, and can delete it only with its
// owner's approval: the registry, the catalog and MCP together.
func TestMCPAgentWritesASkill(t *testing.T) {
	t.Parallel()
	url, agentToken, humanToken := serveMCPRegistry(t)
	server := newCommand(t, "serve", "--registry", url)
	server.Env = append(server.Env, "SKILLDRIVER_REGISTRY_TOKEN="+agentToken)
	saveSkill(t, filepath.Join(server.Dir, "draft"), "rotate", "Second draft.")
	agent := connect(t, &sdk.CommandTransport{Command: server})

	draft := `{"name": "rotate", "description": "Rotates keys.", "content": "First draft."}`
	id := agent.expect("create_skill", draft, `"id":"(.*?)"`)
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
