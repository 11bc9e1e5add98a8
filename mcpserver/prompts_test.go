package mcpserver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

func (p peer) prompt(name string, arguments map[string]string) (string, error) {
	result, err := p.GetPrompt(p.t.Context(), &sdk.GetPromptParams{Name: name, Arguments: arguments})
	if err != nil {
		return "", err
	}
	return result.Messages[0].Content.(*sdk.TextContent).Text, nil
}

// complete completes the argument of use_skill or of the resource template.
func (p peer) complete(of, value string) sdk.CompletionResultDetails {
	params := &sdk.CompleteParams{Ref: &sdk.CompleteReference{Type: "ref/prompt", Name: of}, Argument: sdk.CompleteParamsArgument{Name: argSkill, Value: value}}
	if of == resourceTemplate {
		params.Ref, params.Argument.Name = &sdk.CompleteReference{Type: "ref/resource", URI: of}, "path"
	}
	result, err := p.Complete(p.t.Context(), params)
	check(p.t, err)
	return result.Completion
}

func TestPrompts(t *testing.T) {
	everywhere(t, func(t *testing.T, dial dialer) {
		files := basicSkills()
		files["pdf/SKILL.md"] = skillText("PDF Tools", "Edits documents.") + "Open $ARGUMENTS, then save $ARGUMENTS."
		files["clash/SKILL.md"] = skillText(usePrompt, "Has the name of the server's own prompt.")
		files["old/refund/SKILL.md"] = skillText("refund", "Is shadowed.")
		p := dial(newServer(t, Config{Skills: files.manager(t)}), nil)

		loaded := map[string]bool{}
		for prompt, err := range p.Prompts(t.Context(), nil) {
			check(t, err)
			text, err := p.prompt(prompt.Name, map[string]string{argSkill: "deploy"})
			check(t, err)
			loaded[text] = true
		}
		if len(loaded) != 5 {
			t.Errorf("the prompts reach %d of 5 skills", len(loaded))
		}
		for name, want := range map[string]string{"pdf-tools": "Open a.pdf, then save a.pdf.", "deploy": "ARGUMENTS: a.pdf"} {
			text, err := p.prompt(name, map[string]string{argText: "a.pdf"})
			check(t, err)
			contains(t, text, want)
		}
		for _, name := range []string{"nothing", usePrompt} {
			_, err := p.prompt(name, nil)
			wantCode(t, err, mcp.INVALID_PARAMS)
		}
		got := fmt.Sprint(p.complete(usePrompt, "PD").Values, p.complete(resourceTemplate, "de").Values, p.complete(resourceTemplate, "deploy/l").Values)
		if got != "[pdf-tools] [deploy/SKILL.md] [deploy/logo.png]" {
			t.Errorf("completions: %s", got)
		}
	})
}

func TestRepeatedArgumentsAreBounded(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Skills: tree{"echo/SKILL.md": skillText("echo", "Repeats.") + strings.Repeat("$ARGUMENTS ", 1024)}.manager(t)})
	_, err := p.prompt("echo", map[string]string{argText: strings.Repeat("x", maxMessageSize/1024+100)})
	wantCode(t, err, mcp.INVALID_PARAMS)
}

func TestOnlyAPersonInvokesADisabledSkill(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Skills: tree{
		"wipe/SKILL.md": "---\nname: wipe\ndescription: Erases.\ndisable-model-invocation: true\n---\nSee list.txt.\n",
		"wipe/list.txt": "disks",
	}.manager(t)})
	lacks(t, everyListing(p, "wipe", "prompts"), "wipe", "Erases")
	p.fails(toolGet, `{"skill_id": "wipe"}`, skills.CodeSkillNotFound)
	p.fails(toolRead, `{"skill_id": "wipe", "path": "./SKILL.md"}`, skills.CodeSkillNotFound)
	// Where letter case is ignored, this is the same file.
	p.fails(toolRead, `{"skill_id": "wipe", "path": "skill.md"}`, skills.CodeSkillNotFound)
	lacks(t, p.fails(toolRead, `{"skill_id": "wip", "path": "list.txt"}`, skills.CodeSkillNotFound), "wipe")

	text, err := p.prompt("wipe", nil)
	check(t, err)
	contains(t, text, "See list.txt.")
	contains(t, p.text(toolRead, `{"skill_id": "wipe", "path": "list.txt"}`), "disks")
}
