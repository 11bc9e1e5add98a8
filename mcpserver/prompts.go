package mcpserver

import (
	"context"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/skills"
)

// usePrompt loads any skill by name. It is the only prompt that mcp-go is told
// of, because mcp-go gives every caller the same list. Hooks add each skill's
// prompt to the listing, and turn a request for one into a request for usePrompt.
const (
	usePrompt   = "use_skill"
	argSkill    = "skill"
	argText     = "arguments"
	placeholder = "$ARGUMENTS"
)

func textArgument() mcp.PromptArgument {
	return mcp.PromptArgument{Name: argText, Description: "What to apply the skill to."}
}

func (s *service) addPrompts() {
	prompt := mcp.Prompt{Name: usePrompt, Description: "Use any skill, by name or id.", Arguments: []mcp.PromptArgument{
		{Name: argSkill, Description: "The skill's name or id.", Required: true}, textArgument(),
	}}
	s.host.AddPrompt(prompt, func(ctx context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		result, err := s.getPrompt(ctx, request.Params.Arguments[argSkill], request.Params.Arguments[argText])
		if err != nil {
			return nil, server.NewHandlerError(protocolError{err})
		}
		return result, nil
	})
	s.host.GetHooks().AddAfterListPrompts(s.listPrompts)
	s.host.GetHooks().AddBeforeGetPrompt(func(_ context.Context, _ any, request *mcp.GetPromptRequest) {
		params := &request.Params
		if s.host.ListPrompts()[params.Name] == nil {
			params.Arguments = map[string]string{argSkill: params.Name, argText: params.Arguments[argText]}
			params.Name = usePrompt
		}
	})
}

func (s *service) listPrompts(
	ctx context.Context, _ any, request *mcp.ListPromptsRequest, result *mcp.ListPromptsResult,
) {
	s.startup.awaitBriefly(ctx, listWait)
	if request.Params.Cursor != "" {
		result.Prompts = []mcp.Prompt{}
	}
	taken := s.host.ListPrompts()
	// checkCursor has refused a bad cursor.
	next, _ := page(s.personView(ctx), string(request.Params.Cursor), listPageSize, func(skill skills.Skill) bool {
		name := commandName(skill)
		if taken[name] != nil {
			name = skill.ID
		}
		result.Prompts = append(result.Prompts, mcp.Prompt{
			Name: name, Description: skills.Shorten(skill.Description, maxDescriptionLength),
			Arguments: []mcp.PromptArgument{textArgument()},
		})
		return true
	})
	result.NextCursor = mcp.Cursor(next)
}

// commandName is the shortest way to name a skill in a slash command.
func commandName(skill skills.Skill) string {
	if skill.ShadowedBy != "" {
		return skill.ID
	}
	return skills.FoldName(skill.Name)
}

func (s *service) getPrompt(ctx context.Context, ref, text string) (*mcp.GetPromptResult, error) {
	if ref == "" {
		return nil, skills.Errorf(skills.CodeMissingParameter,
			"the argument %q is required: a skill's name or id", argSkill)
	}
	skill, err := s.find(ctx, ref, s.personView)
	if err != nil {
		return nil, err
	}
	doc, err := skill.Content.Document(ctx)
	if err != nil {
		return nil, err
	}
	uses := strings.Count(doc.Body, placeholder)
	if uses*len(text) > maxMessageSize {
		return nil, skills.Errorf(skills.CodeInvalidParameter,
			"the arguments, which the skill repeats %d times, come to more than %d MiB; shorten them",
			uses, maxMessageSize>>20)
	}
	message := s.render(ctx, skill, strings.ReplaceAll(doc.Body, placeholder, text))
	if uses == 0 && text != "" {
		message += "\n---\nApply the skill to this: " + text + "\n"
	}
	s.emit(ctx, Event{Type: EventLoad, Via: string(mcp.MethodPromptsGet), Skill: &skill})
	return mcp.NewGetPromptResult(skills.Shorten(skill.Description, maxDescriptionLength),
		[]mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(message))}), nil
}
