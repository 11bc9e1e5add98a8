package mcpserver

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

type getArgs struct {
	SkillID string `json:"skill_id"`
	Offset  count  `json:"offset"`
}

func (s *service) getSkill(ctx context.Context, args getArgs) (*mcp.CallToolResult, error) {
	skill, err := s.find(ctx, args.SkillID, s.modelView)
	if err != nil {
		return nil, err
	}
	doc, err := skill.Content.Document(ctx)
	if err != nil {
		return nil, err
	}
	if args.Offset == 0 {
		s.emit(ctx, Event{Type: EventLoad, Via: toolGet, Skill: &skill})
	}
	return textResult(s.render(ctx, skill, doc.Body), int(args.Offset), toolGet)
}

// render gives a skill as a model reads it: where it is, its instructions, then
// its parameters and files. A fault in those two does not withhold the rest.
func (s *service) render(ctx context.Context, skill skills.Skill, body string) string {
	var b strings.Builder
	b.Grow(len(body) + 1024)
	fmt.Fprintf(&b, "Skill: %s (id: %s)\n", oneLine(skill.Name), oneLine(skill.ID))
	if skill.Dir != "" {
		fmt.Fprintf(&b, "Directory: %s (relative paths in the instructions start here)\n", oneLine(skill.Dir))
	}
	if body = strings.Trim(body, "\n"); strings.TrimSpace(body) == "" {
		body = skill.Description
	}
	b.WriteString("\n")
	b.WriteString(body)
	b.WriteString("\n")
	if skill.Kind == skills.KindFlowTemplate {
		describeFlow(ctx, &b, skill)
	}
	files, err := skill.Content.Files(ctx)
	if err != nil {
		fmt.Fprintf(&b, "\n---\nThe skill's files cannot be listed: %s\n", errorText(err))
	} else if len(files) > 1 {
		fmt.Fprintf(&b, "\n---\nFiles of this skill; read one with %s:\n", toolRead)
	}
	for _, file := range files {
		if file.Path != skills.MainFile {
			b.WriteString("- " + oneLine(file.Path) + "\n")
		}
	}
	return b.String()
}

// oneLine quotes a name that could otherwise pass for lines of our own.
func oneLine(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(name)
	}
	return name
}
