package mcpserver

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/render"
)

type getArgs struct {
	SkillID   string `json:"skill_id"`
	Arguments string `json:"arguments"`
	Offset    count  `json:"offset"`
}

func (s *service) getSkill(ctx context.Context, args getArgs) (*mcp.CallToolResult, error) {
	skill, err := s.find(ctx, args.SkillID, s.modelView)
	if err != nil {
		return nil, err
	}
	request := s.renderRequest(ctx)
	if args.Arguments != "" {
		request.Arguments = render.Split(args.Arguments)
	}
	text, err := s.renderer.Render(ctx, skill, request)
	if err != nil {
		return nil, err
	}
	if args.Offset == 0 {
		s.emit(ctx, Event{Type: EventLoad, Via: toolGet, Skill: &skill})
	}
	return textResult(text, int(args.Offset), toolGet)
}

func (s *service) renderRequest(ctx context.Context) render.Request {
	return render.Request{Caller: namedCaller(ctx), Visible: s.visible(context.WithoutCancel(ctx)), HasTools: true}
}
