package mcpserver

import (
	"context"
	"encoding/json"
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
