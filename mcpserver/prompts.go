package mcpserver

import (
	"context"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/render"
	"github.com/skilldriver/skilldriver/skills"
)

// usePrompt loads any skill by name. It is the only prompt that mcp-go is told
// of, because mcp-go gives every caller the same list. Hooks add each skill's
// prompt to the listing, and turn a request for one into a request for usePrompt.
const (
	usePrompt = "use_skill"
	argSkill  = "skill"
	argText   = "arguments"
)

// textArguments returns the one argument of a skill's prompt. A client that gives
// each argument one word, and drops the other words, gets many.
func textArguments(splitsWords bool) []mcp.PromptArgument {
	const mostWords = 32
	arguments := []mcp.PromptArgument{{Name: argText, Description: "What to apply the skill to."}}
	for n := 2; splitsWords && n <= mostWords; n++ {
		arguments = append(arguments, mcp.PromptArgument{Name: strconv.Itoa(n)})
	}
	return arguments
}

// textOfArguments joins what textArguments splits.
func textOfArguments(arguments map[string]string) string {
	words := []string{arguments[argText]}
	for n := 2; arguments[strconv.Itoa(n)] != ""; n++ {
		words = append(words, arguments[strconv.Itoa(n)])
	}
	return strings.Join(words, " ")
}

func promptForAny(splitsWords bool) mcp.Prompt {
	skill := mcp.PromptArgument{Name: argSkill, Description: "The skill's name or id.", Required: true}
	return mcp.Prompt{
		Name: usePrompt, Description: "Use any skill, by name or id.",
		Arguments: append([]mcp.PromptArgument{skill}, textArguments(splitsWords)...),
	}
}

func (s *service) addPrompts() {
	prompt := promptForAny(false)
	s.host.AddPrompt(prompt, func(ctx context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		arguments := request.Params.Arguments
		result, err := s.getPrompt(ctx, arguments[argSkill], textOfArguments(arguments))
		if err != nil {
			return nil, server.NewHandlerError(protocolError{err})
		}
		return result, nil
	})
	s.host.GetHooks().AddAfterListPrompts(s.listPrompts)
	s.host.GetHooks().AddBeforeGetPrompt(func(_ context.Context, _ any, request *mcp.GetPromptRequest) {
		params := &request.Params
		if s.host.ListPrompts()[params.Name] == nil {
			params.Arguments = map[string]string{argSkill: params.Name, argText: textOfArguments(params.Arguments)}
			params.Name = usePrompt
		}
	})
}

func (s *service) listPrompts(
	ctx context.Context, _ any, request *mcp.ListPromptsRequest, result *mcp.ListPromptsResult,
) {
	s.startup.awaitBriefly(ctx)
	if request.Params.Cursor != "" {
		result.Prompts = []mcp.Prompt{}
	}
	splitsWords := appOf(ctx).SplitsArguments
	for i, prompt := range result.Prompts {
		if prompt.Name == usePrompt {
			result.Prompts[i] = promptForAny(splitsWords)
		}
	}
	taken, arguments := s.host.ListPrompts(), textArguments(splitsWords)
	// checkCursor has refused a bad cursor.
	next, _ := page(s.personView(ctx), string(request.Params.Cursor), listPageSize, func(skill skills.Skill) bool {
		if skill.PersonHidden {
			return true
		}
		name := commandName(skill)
		if taken[name] != nil {
			name = skill.ID
		}
		result.Prompts = append(result.Prompts, mcp.Prompt{
			Name: name, Description: skills.Shorten(skill.Description, maxDescriptionLength),
			Arguments: arguments,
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
	if skill.PersonHidden {
		return nil, skills.Errorf(skills.CodeSkillNotFound,
			"%s sets user-invocable: false, so it is no prompt; only the model can load it", skill.ID)
	}
	request := s.renderRequest(ctx)
	request.Arguments = render.Split(text)
	message, err := s.renderer.Render(ctx, skill, request)
	if err != nil {
		return nil, err
	}
	s.emit(ctx, Event{Type: EventLoad, Via: string(mcp.MethodPromptsGet), Skill: &skill})
	return mcp.NewGetPromptResult(skills.Shorten(skill.Description, maxDescriptionLength),
		[]mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(message))}), nil
}
