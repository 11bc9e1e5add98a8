package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

type resolveArgs struct {
	SkillID string                     `json:"skill_id"`
	Params  map[string]json.RawMessage `json:"params"`
}

func (s *service) resolveFlow(ctx context.Context, args resolveArgs) (*mcp.CallToolResult, error) {
	// The second view finds a template that lacks a tool, and one that a person invoked.
	anyVisible := func(ctx context.Context) *skills.View { return s.view(ctx, skills.Filter{}) }
	skill, err := s.find(ctx, args.SkillID, s.modelView, anyVisible)
	if err != nil {
		return nil, err
	}
	flow, err := skills.LoadFlow(ctx, skill.Content)
	if err != nil {
		return nil, err
	}
	if missing := slices.DeleteFunc(flow.Tools(), s.hasTool(ctx)); len(missing) > 0 {
		return nil, skills.Errorf(skills.CodeInvalidFlowTemplate,
			"the steps of %s need tools that this agent does not have: %s", skill.ID, strings.Join(missing, ", "))
	}
	steps, err := flow.Resolve(args.Params)
	if err != nil {
		return nil, err
	}
	s.emit(ctx, Event{Type: EventResolve, Via: toolResolve, Skill: &skill})
	return jsonResult(struct {
		Steps []skills.Step `json:"steps"`
	}{steps})
}

// describeFlow tells the model how to resolve a template.
func describeFlow(ctx context.Context, b *strings.Builder, skill skills.Skill) {
	flow, err := skills.LoadFlow(ctx, skill.Content)
	if err != nil {
		fmt.Fprintf(b, "\n---\nThe steps of this flow template cannot be read: %s\n", errorText(err))
		return
	}
	b.WriteString("\n---\nThis is a flow template. ")
	fmt.Fprintf(b, "Get its steps from %s, then make each call yourself.\n", toolResolve)
	fmt.Fprintf(b, "Tools: %s\n", oneLine(strings.Join(flow.Tools(), ", ")))
	if len(flow.Parameters) > 0 {
		b.WriteString("Parameters:\n")
	}
	for _, p := range flow.Parameters {
		need := "optional"
		if p.Default != nil {
			need = "default " + string(p.Default)
		} else if p.Required {
			need = "required"
		}
		description := strings.Join(strings.Fields(p.Description), " ")
		line := fmt.Sprintf("- %s (%s, %s) %s", p.Name, cmp.Or(p.Type, "any type"), need, description)
		b.WriteString(strings.TrimSpace(line) + "\n")
	}
}
