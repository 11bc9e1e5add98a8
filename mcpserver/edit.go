package mcpserver

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// Editor changes skills in a registry as one agent. A [*client.Client] is one;
// wrap it to sync the catalog after each change, so that the next listing shows
// it. Import must confine the request's File, which a model chose.
type Editor interface {
	Create(context.Context, client.CreateRequest) (*client.Skill, error)
	Update(context.Context, client.UpdateRequest) (*client.Skill, error)
	Import(context.Context, client.ImportRequest) (*client.Skill, error)
	Delete(context.Context, client.DeleteRequest) (*client.DeleteResult, error)
}

const catalogPrefix = string(skills.SourceCatalog) + ":"

func (s *service) writeTools() []server.ServerTool {
	text := func(name, description string, more ...mcp.PropertyOption) mcp.ToolOption {
		return mcp.WithString(name, append(more, mcp.Description(description))...)
	}
	skillID := text("skillId", "The id of a skill in the registry, with or without \"catalog:\".", mcp.Required())
	return []server.ServerTool{
		strict(handle(s.createSkill), newTool("create_skill", "Create a skill", effects{},
			"Save a new skill in the registry, private to your owner. Search first, so as not to repeat one.",
			text("name", "Best in lower case with hyphens, such as rotate-keys.", mcp.Required()),
			text("description", "What the skill does and when to use it.", mcp.Required()),
			text("content", "The instructions, in Markdown."),
			text("slug", "A fixed handle. By default it is made from the name."),
			mcp.WithArray("tags", mcp.WithStringItems(), mcp.Description("Words to find the skill by.")),
			text("template", "The slug of a starter template to begin from, instead of content."))),
		strict(handle(s.updateSkill), newTool("update_skill", "Update a skill", effects{destructive: true, idempotent: true},
			"Change the name or description of a skill in the registry. To change its instructions or files, use import_skill.",
			skillID, text("name", "The new name."), text("description", "The new description."))),
		strict(handle(s.importSkill), newTool("import_skill", "Import a skill's content", effects{destructive: true, openWorld: true},
			"Replace all the content of a skill in the registry with a SKILL.md, zip or tar.gz. Give exactly one of file and url.",
			skillID, text("file", "A path inside the working directory."), text("url", "An address that the registry downloads."))),
		strict(handle(s.deleteSkill), newTool("delete_skill", "Ask to delete a skill", effects{destructive: true, idempotent: true},
			"Ask your owner to approve deleting a skill from the registry. While the status is pending, nothing is deleted; "+
				"repeat the same call later, until it is deleted or rejected.",
			skillID, text("requestId", "An id that you choose for this request. Keep it when you repeat the call; never use it for another skill.", mcp.Required()))),
	}
}

// withhold returns a hook that applies Config.CanEdit.
func (s *service) withhold(writers []server.ServerTool) server.OnAfterListToolsFunc {
	return func(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		if s.cfg.CanEdit == nil || s.cfg.CanEdit(ctx) {
			return
		}
		result.Tools = slices.DeleteFunc(result.Tools, func(tool mcp.Tool) bool {
			return slices.ContainsFunc(writers, func(writer server.ServerTool) bool { return writer.Tool.Name == tool.Name })
		})
	}
}

// strict holds a tool to its schema's names, so that no part of a change is
// dropped without a word.
func strict(call server.ToolHandlerFunc, tool mcp.Tool) server.ServerTool {
	tool.InputSchema.AdditionalProperties = false
	known := slices.Sorted(maps.Keys(tool.InputSchema.Properties))
	return server.ServerTool{Tool: tool, Handler: func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		given := request.GetArguments()
		for _, name := range slices.Sorted(maps.Keys(given)) {
			if !slices.Contains(known, name) {
				return failure(skills.Errorf(skills.CodeInvalidParameter, "%s has no argument %q; it takes %s", tool.Name, name, strings.Join(known, ", "))), nil
			}
		}
		for _, name := range tool.InputSchema.Required {
			if given[name] == nil || given[name] == "" {
				return failure(skills.Errorf(skills.CodeMissingParameter, "%s is required", name)), nil
			}
		}
		return call(ctx, request)
	}}
}

func (s *service) createSkill(ctx context.Context, args client.CreateRequest) (*mcp.CallToolResult, error) {
	return edited(s.cfg.Editor.Create(ctx, args))
}

func (s *service) updateSkill(ctx context.Context, args client.UpdateRequest) (*mcp.CallToolResult, error) {
	return s.edit(ctx, args.SkillID, func(id string) (*mcp.CallToolResult, error) {
		args.SkillID = id
		return edited(s.cfg.Editor.Update(ctx, args))
	})
}

type importArgs struct {
	SkillID string `json:"skillId"`
	File    string `json:"file"`
	URL     string `json:"url"`
}

func (s *service) importSkill(ctx context.Context, args importArgs) (*mcp.CallToolResult, error) {
	return s.edit(ctx, args.SkillID, func(id string) (*mcp.CallToolResult, error) {
		return edited(s.cfg.Editor.Import(ctx, client.ImportRequest{SkillID: id, File: args.File, URL: args.URL}))
	})
}

func (s *service) deleteSkill(ctx context.Context, args client.DeleteRequest) (*mcp.CallToolResult, error) {
	return s.edit(ctx, args.SkillID, func(id string) (*mcp.CallToolResult, error) {
		args.SkillID = id
		result, err := s.cfg.Editor.Delete(ctx, args)
		if err != nil {
			return nil, err
		}
		return jsonResult(result)
	})
}

// edit calls change with the registry's id of a skill, unless the skill is
// hidden from the caller. Hidden and missing give the same error.
func (s *service) edit(ctx context.Context, ref string, change func(id string) (*mcp.CallToolResult, error)) (*mcp.CallToolResult, error) {
	id := strings.TrimPrefix(ref, catalogPrefix)
	notFound := skills.Errorf(skills.CodeSkillNotFound, "the registry has no skill with the id %q; only a skill whose id starts with %s can be changed", id, catalogPrefix)
	if s.cfg.Visible != nil {
		if err := s.startup.await(ctx); err != nil {
			return nil, err
		}
		if s.startup.starting() {
			return nil, skills.Errorf(skills.CodeUnavailable, "skills are still loading; try again shortly")
		}
		skill, err := s.cfg.Skills.View(ctx, skills.Filter{}).Get(catalogPrefix + id)
		if err == nil && !s.cfg.Visible(ctx, &skill) {
			return nil, notFound
		}
	}
	result, err := change(id)
	if err != nil && skills.CodeOf(err) == skills.CodeSkillNotFound {
		return nil, notFound
	}
	return result, err
}

// edited reports a changed skill without its content and files, which could
// outgrow a result and which get_skill gives.
func edited(skill *client.Skill, err error) (*mcp.CallToolResult, error) {
	if err != nil {
		return nil, err
	}
	short := *skill
	short.Content, short.Files, short.Steps, short.Parameters = "", nil, nil, nil
	short.Description = skills.Shorten(skill.Description, maxDescriptionLength)
	short.Warnings = brief(skill.Warnings)
	return jsonResult(short)
}
