package mcpserver

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

// Some clients show a model only the first 512 characters of the instructions,
// so the guidance comes before the list.
const (
	serverGuide = "Skills are ready-made instructions for particular tasks. " +
		"Before you start a task, check whether a skill covers it, in the list below or with search_skills. " +
		"If one does, load it with get_skill and follow it. " +
		"Read its other files with read_skill_file only when the instructions call for them."
	getSkillGuide = "Load a skill: its instructions, where its files are, and their names. " +
		"When a task matches a skill's description, call this before you begin, and follow what it says."
	loadingNote = "Skills are still loading, so this list may be incomplete; " +
		"search_skills and list_skills wait for the rest."
)

// guideTokens keeps guidance and list together under the 4,096 characters at
// which Claude Code cuts instructions.
const guideTokens = 1200

// guide returns the guidance followed by the caller's skills.
func (s *service) guide(ctx context.Context, guidance string, wait time.Duration) string {
	s.startup.awaitBriefly(ctx, wait)
	if s.startup.starting() {
		guidance += " " + loadingNote
	} else if err := s.startup.err(); err != nil {
		return guidance + "\n\n" + oneLine(skills.Shorten(errorText(err), 500))
	}
	cfg := skills.PromptConfig{MaxTokens: guideTokens, More: "Call search_skills to find the right skill."}
	return guidance + "\n\n" + s.modelView(ctx).Prompt(cfg)
}

// describeTools puts the skills into the description of get_skill, for clients
// that do not show a server's instructions.
func (s *service) describeTools(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
	for i, tool := range result.Tools {
		if tool.Name == toolGet {
			result.Tools[i].Description = s.guide(ctx, tool.Description, toolListWait)
		}
	}
}
