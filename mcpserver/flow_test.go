package mcpserver

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

func flowSkills() tree {
	return tree{
		"plain/SKILL.md": skillText("plain", "Has no steps."),
		"login/SKILL.md": skillText("login", "Signs in."),
		"login/SKILL.flow.yaml": `
parameters:
  - {name: user, type: string, required: true, description: Who signs in}
  - {name: x, type: integer, default: 5}
steps:
  - {tool_name: tap, args: {x: "{{x}}"}}
  - {tool_name: input_text, args: {text: "I am {{user}}"}}
`,
	}
}

func TestFlowNeedsItsTools(t *testing.T) {
	t.Parallel()
	s := newServer(t, Config{Skills: flowSkills().manager(t), Tools: []string{"input_text"}})
	p := connect(t, overPipes(t, s.ServeStdio), "", nil)
	lacks(t, p.text(toolList, `{}`)+p.text(toolSearch, `{"query": "login"}`)+p.getSkillDescription(), "login")
	p.fails(toolGet, `{"skill_id": "login"}`, skills.CodeSkillNotFound)
	p.fails(toolRead, `{"skill_id": "login", "path": "SKILL.flow.yaml"}`, skills.CodeSkillNotFound)
	contains(t, p.fails(toolResolve, `{"skill_id": "login"}`, skills.CodeInvalidFlowTemplate), "have: tap")

	var taps atomic.Int32
	s.MCPServer().AddTool(mcp.NewTool("tap"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		taps.Add(1)
		return mcp.NewToolResultText("tapped"), nil
	})
	contains(t, p.text(toolGet, `{"skill_id": "login"}`), toolResolve, "- user (string, required) Who signs in", "- x (integer, default 5)")
	got := p.text(toolResolve, `{"skill_id": "login", "params": {"user": "\"{{x}}\"", "x": 9007199254740993}}`)
	want := `{"steps":[{"tool_name":"tap","args":{"x":9007199254740993}},{"tool_name":"input_text","args":{"text":"I am \"{{x}}\""}}]}`
	if got != want || taps.Load() != 0 {
		t.Errorf("after %d taps, resolved to %s", taps.Load(), got)
	}
}

func TestFlowFailures(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Skills: flowSkills().manager(t), Tools: []string{"tap", "input_text"}})
	p.fails(toolResolve, `{"skill_id": "nothing"}`, skills.CodeSkillNotFound)
	p.fails(toolResolve, `{"skill_id": "plain"}`, skills.CodeInvalidFlowTemplate)
	p.fails(toolResolve, `{"skill_id": "login"}`, skills.CodeMissingParameter)
	p.fails(toolResolve, `{"skill_id": "login", "params": {"user": 1}}`, skills.CodeInvalidParameter)
	p.fails(toolResolve, `{"skill_id": "login", "params": "user=a"}`, skills.CodeInvalidParameter)
	p.fails(toolResolve, `{"skill_id": "login", "params": {"user": "`+strings.Repeat("a", maxResultSize)+`"}}`, skills.CodeTooLarge)
}
