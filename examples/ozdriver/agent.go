package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/skills"
)

// playAgent lists the skills over MCP, and loads the first few.
func playAgent(ctx context.Context, agent *skilldriver.Agent, out io.Writer) error {
	session := agent.MCP().Client()
	defer session.Close()
	if err := session.Start(ctx); err != nil {
		return err
	}
	hello := mcp.InitializeParams{
		ProtocolVersion: mcp.LATEST_PROTOCOL_VERSION,
		ClientInfo:      mcp.Implementation{Name: "ozdriver", Version: "1"},
	}
	if _, err := session.Initialize(ctx, mcp.InitializeRequest{Params: hello}); err != nil {
		return err
	}

	text, err := call(ctx, session, "list_skills", nil)
	if err != nil {
		return err
	}
	var page struct {
		Skills []skills.Skill
		Total  int
	}
	if err := json.Unmarshal([]byte(text), &page); err != nil {
		return err
	}
	fmt.Fprintf(out, "list_skills: %d in all\n", page.Total)
	for _, skill := range page.Skills {
		fmt.Fprintf(out, "  %-20s %q\n", skill.ID, skills.Shorten(skill.Description, 70))
	}
	for _, skill := range page.Skills[:min(len(page.Skills), 2)] {
		if text, err = call(ctx, session, "get_skill", map[string]any{"skill_id": skill.ID}); err != nil {
			return err
		}
		indented := strings.ReplaceAll(strings.TrimSpace(skills.Shorten(text, 600)), "\n", "\n  ")
		fmt.Fprintf(out, "\nget_skill %s:\n  %s\n", skill.ID, indented)
	}
	return nil
}

func call(ctx context.Context, session *client.Client, tool string, arguments map[string]any) (string, error) {
	request := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: arguments}}
	result, err := session.CallTool(ctx, request)
	if err != nil {
		return "", err
	}
	text := mcp.GetTextFromContent(result.Content[0])
	if result.IsError {
		return "", errors.New(text)
	}
	return text, nil
}
