package mcpserver

import (
	"context"
	"iter"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

// CompletePromptArgument completes the skill of the prompt use_skill.
func (s completer) CompletePromptArgument(
	ctx context.Context, prompt string, argument mcp.CompleteArgument, _ mcp.CompleteContext,
) (*mcp.Completion, error) {
	completion := &mcp.Completion{}
	if prompt != usePrompt || argument.Name != argSkill {
		return completion, nil
	}
	for skill := range startingWith(s.personView(ctx), argument.Value) {
		if !skill.PersonHidden && !offer(completion, commandName(skill)) {
			break
		}
	}
	return completion, nil
}

// CompleteResourceArgument completes a skill's name and, after a slash, its files.
func (s completer) CompleteResourceArgument(
	ctx context.Context, uri string, argument mcp.CompleteArgument, _ mcp.CompleteContext,
) (*mcp.Completion, error) {
	completion := &mcp.Completion{}
	if uri != resourceTemplate {
		return completion, nil
	}
	view := s.modelView(ctx)
	name, start, named := strings.Cut(argument.Value, "/")
	if !named {
		for skill := range startingWith(view, name) {
			main := strings.TrimPrefix(fileURI(rootURI(skill), skills.MainFile), scheme)
			if isExtensionName(skill.Name) && !offer(completion, main) {
				break
			}
		}
		return completion, nil
	}
	skill, found := address{name: name}.find(view)
	if !found {
		return completion, nil
	}
	files, err := skill.Content.Files(ctx)
	for _, file := range files {
		if strings.HasPrefix(file.Path, start) && !offer(completion, fileURI(escape(name), file.Path)) {
			break
		}
	}
	return completion, err
}

// completer keeps the two methods that mcp-go wants off the exported Server.
type completer struct{ *service }

func startingWith(view *skills.View, prefix string) iter.Seq[skills.Skill] {
	prefix = skills.FoldName(prefix)
	return func(yield func(skills.Skill) bool) {
		for skill := range view.After(skills.Key{Name: prefix}) {
			if !strings.HasPrefix(skill.Key().Name, prefix) || !yield(skill) {
				return
			}
		}
	}
}

// offer adds a value, or reports false when the completion is full.
func offer(completion *mcp.Completion, value string) bool {
	completion.HasMore = len(completion.Values) == maxCompletions
	if !completion.HasMore {
		completion.Values = append(completion.Values, value)
	}
	return !completion.HasMore
}
