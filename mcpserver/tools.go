package mcpserver

import (
	"context"
	"io"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const (
	toolList    = "list_skills"
	toolSearch  = "search_skills"
	toolGet     = "get_skill"
	toolRead    = "read_skill_file"
	toolResolve = "resolve_flow_template"

	toolCreate = "create_skill"
	toolUpdate = "update_skill"
	toolImport = "import_skill"
	toolDelete = "delete_skill"
)

// ToolNames returns the tools that every server has, which a flow template may name.
func ToolNames() []string { return []string{toolList, toolSearch, toolGet, toolRead, toolResolve} }

// AddTools adds the skill tools to a harness's own server. Call it before the
// server takes requests. The description of get_skill carries the caller's
// skills, and if the server announces changes to its tool list, it does so when
// the skills change. Closing the result ends that, and removes the skills'
// directories; without it, the next start after this process has ended does.
func AddTools(host *server.MCPServer, cfg Config) io.Closer {
	// Adding no tools sends list_changed, if the server declares that it does.
	changed := func() { host.AddTools() }
	s := newService(host, cfg, nil, changed)
	s.addTools()
	return addedTools{s, cfg.Skills.Subscribe(changed)}
}

type addedTools struct {
	service     *service
	unsubscribe func()
}

func (a addedTools) Close() error {
	a.unsubscribe()
	return a.service.closeRenderer()
}

func (s *service) addTools() {
	if s.host.GetHooks() == nil {
		server.WithHooks(&server.Hooks{})(s.host)
	}
	s.host.GetHooks().AddAfterListTools(s.describeTools)
	tools := s.readTools()
	if s.cfg.Editor != nil {
		tools = append(tools, s.writeTools()...)
		s.host.GetHooks().AddAfterListTools(s.hideWriteTools)
	}
	s.host.AddTools(tools...)
}

func (s *service) readTools() []server.ServerTool {
	skillID := stringArg("skill_id", "The skill's name or id.", mcp.Required())
	offset := mcp.WithInteger("offset", mcp.Min(0),
		mcp.Description("Where to continue, as the end of the previous result says."))
	limit := func(byDefault float64) mcp.ToolOption {
		return mcp.WithInteger("limit", mcp.Min(1), mcp.DefaultNumber(byDefault),
			mcp.Description("The most skills to return."))
	}
	return []server.ServerTool{{
		Handler: handle(s.listSkills),
		Tool: newTool(toolList, "List skills", reads,
			"List the available skills by name, a page at a time. To find one for a task, prefer search_skills.",
			stringArg("cursor", "The next_cursor of the previous page."),
			limit(defaultListLimit)),
	}, {
		Handler: handle(s.searchSkills),
		Tool: newTool(toolSearch, "Search skills", reads,
			"Find skills for a task, best first. "+
				"Search before starting work that a skill might cover, then load a match with get_skill.",
			stringArg("query", "Keywords, part of a name, or the task in your own words.", mcp.Required()),
			limit(defaultSearchLimit)),
	}, {
		Handler: handle(s.getSkill),
		Tool: alwaysLoaded(newTool(toolGet, "Load a skill", reads, getSkillGuide, skillID,
			stringArg("arguments", "What the user gave with the skill's name, if anything."), offset)),
	}, {
		Handler: handle(s.readSkillFile),
		Tool: newTool(toolRead, "Read a skill's file", reads,
			"Read one of the files that get_skill lists for a skill, when its instructions call for it.",
			skillID,
			stringArg("path", "As the skill names it, such as references/api.md or ../x.md.", mcp.Required()),
			offset),
	}, {
		Handler: handle(s.resolveFlow),
		Tool: newTool(toolResolve, "Resolve a flow template", reads,
			"Fill in the parameters of a skill of kind flow_template and return its steps. "+
				"Nothing is run: make each tool call yourself, and check its result before the next.",
			skillID,
			mcp.WithObject("params", mcp.Description("A value for each parameter that get_skill lists, by name."))),
	}}
}

// alwaysLoaded keeps Claude Code from hiding a tool behind its tool search, which would cost the model a turn.
func alwaysLoaded(tool mcp.Tool) mcp.Tool {
	tool.Meta = mcp.NewMetaFromMap(map[string]any{"anthropic/alwaysLoad": true})
	return tool
}

func stringArg(name, description string, more ...mcp.PropertyOption) mcp.ToolOption {
	return mcp.WithString(name, append(more, mcp.Description(description))...)
}

// effects is what a tool's annotations promise.
type effects struct{ readOnly, destructive, idempotent, openWorld bool }

var reads = effects{readOnly: true, idempotent: true}

func newTool(name, title string, e effects, description string, arguments ...mcp.ToolOption) mcp.Tool {
	tool := mcp.NewTool(name, arguments...)
	tool.Title, tool.Description = title, description
	tool.Annotations = mcp.ToolAnnotation{
		Title: title, ReadOnlyHint: &e.readOnly, DestructiveHint: &e.destructive,
		IdempotentHint: &e.idempotent, OpenWorldHint: &e.openWorld,
	}
	return tool
}

// handle makes a tool of a function of typed arguments. Its errors become
// results, which the model can read and act on.
func handle[Args any](call func(context.Context, Args) (*mcp.CallToolResult, error)) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var args Args
		if err := request.BindArguments(&args); err != nil {
			return failure(argumentError(err)), nil
		}
		result, err := call(withProgress(ctx, request.Params.Meta), args)
		if err != nil {
			return failure(err), nil
		}
		return result, nil
	}
}
