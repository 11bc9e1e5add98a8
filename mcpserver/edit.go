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
	skillID := stringArg("skillId", "The name or id of a skill in the registry.", mcp.Required())
	create := newTool(toolCreate, "Create a skill", effects{},
		"Save a new skill in the registry, private to your owner. Search first, so as not to repeat one.",
		stringArg("name", "Best in lower case with hyphens, such as rotate-keys.", mcp.Required()),
		stringArg("description", "What the skill does and when to use it.", mcp.Required()),
		stringArg("content", "The instructions, in Markdown."),
		stringArg("slug", "A fixed handle. By default it is made from the name."),
		mcp.WithArray("tags", mcp.WithStringItems(), mcp.Description("Words to find the skill by.")),
		stringArg("template", "The slug of a starter template to begin from, instead of content."))
	update := newTool(toolUpdate, "Update a skill", effects{destructive: true, idempotent: true},
		"Change the name or description of a skill in the registry. "+
			"To change its instructions or files, use import_skill.",
		skillID,
		stringArg("name", "The new name."),
		stringArg("description", "The new description."))
	replace := newTool(toolImport, "Import a skill's content", effects{destructive: true, openWorld: true},
		"Change a skill in the registry. Give exactly one of content, file and url. "+
			"Content or a SKILL.md replaces only that file; a zip or tar.gz replaces all files.",
		skillID,
		stringArg("content",
			"The whole new SKILL.md. Start from read_skill_file's, not get_skill's, which is filled in."),
		stringArg("file", "A path inside the working directory."),
		stringArg("url", "An address that the registry downloads."))
	remove := newTool(toolDelete, "Ask to delete a skill", effects{destructive: true, idempotent: true},
		"Ask your owner to approve deleting a skill from the registry. While the status is pending, "+
			"nothing is deleted; repeat the same call later, until it is deleted or rejected.",
		skillID,
		stringArg("requestId", "An id that you choose for this request. "+
			"Keep it when you repeat the call; never use it for another skill.", mcp.Required()))
	return []server.ServerTool{
		s.writeTool(create, handle(s.createSkill)),
		s.writeTool(update, handle(s.updateSkill)),
		s.writeTool(replace, handle(s.importSkill)),
		s.writeTool(remove, handle(s.deleteSkill)),
	}
}

func isWriteTool(name string) bool {
	return name == toolCreate || name == toolUpdate || name == toolImport || name == toolDelete
}

func (s *service) canEdit(ctx context.Context) bool {
	return s.cfg.CanEdit == nil || s.cfg.CanEdit(ctx)
}

// hideWriteTools takes the write tools off the list of a caller who may not edit.
func (s *service) hideWriteTools(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
	if !s.canEdit(ctx) {
		result.Tools = slices.DeleteFunc(result.Tools, func(tool mcp.Tool) bool { return isWriteTool(tool.Name) })
	}
}

// writeTool refuses a caller who may not edit. It also holds the call to the
// schema's names, so that no part of a change is dropped without a word.
func (s *service) writeTool(tool mcp.Tool, call server.ToolHandlerFunc) server.ServerTool {
	tool.InputSchema.AdditionalProperties = false
	checked := func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if !s.canEdit(ctx) {
			return failure(skills.Errorf(skills.CodeForbidden,
				"%s is not available, because this caller may not change skills in a registry", tool.Name)), nil
		}
		if err := checkArgumentNames(tool, request.GetArguments()); err != nil {
			return failure(err), nil
		}
		return call(ctx, request)
	}
	return server.ServerTool{Tool: tool, Handler: checked}
}

func checkArgumentNames(tool mcp.Tool, given map[string]any) error {
	known := slices.Sorted(maps.Keys(tool.InputSchema.Properties))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) {
			return skills.Errorf(skills.CodeInvalidParameter,
				"%s has no argument %q; it takes %s", tool.Name, name, strings.Join(known, ", "))
		}
	}
	for _, name := range tool.InputSchema.Required {
		if given[name] == nil || given[name] == "" {
			return skills.Errorf(skills.CodeMissingParameter, "%s is required", name)
		}
	}
	return nil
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
	Content string `json:"content"`
	File    string `json:"file"`
	URL     string `json:"url"`
}

func (s *service) importSkill(ctx context.Context, args importArgs) (*mcp.CallToolResult, error) {
	return s.edit(ctx, args.SkillID, func(id string) (*mcp.CallToolResult, error) {
		request := client.ImportRequest{SkillID: id, Content: args.Content, File: args.File, URL: args.URL}
		return edited(s.cfg.Editor.Import(ctx, request))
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

type editFunc func(id string) (*mcp.CallToolResult, error)

// edit calls change with the registry's id of a skill, unless the skill is
// hidden from the caller. Hidden and missing give the same error.
func (s *service) edit(ctx context.Context, ref string, change editFunc) (*mcp.CallToolResult, error) {
	id, err := s.registryID(ctx, ref)
	if err != nil {
		return nil, err
	}
	notFound := skills.Errorf(skills.CodeSkillNotFound,
		"the registry has no skill with the name or id %q; only a skill whose id starts with %s can be changed",
		id, catalogPrefix)
	if s.hidesSkills() {
		if err := s.startup.await(ctx); err != nil {
			return nil, err
		}
		if s.startup.starting() {
			return nil, skills.Errorf(skills.CodeUnavailable, "skills are still loading; try again shortly")
		}
		why := s.view(ctx, skills.Filter{}).Why(catalogPrefix + id)
		if why.Skill != nil && !why.Found {
			return nil, notFound
		}
	}
	result, err := change(id)
	if err != nil && skills.CodeOf(err) == skills.CodeSkillNotFound {
		return nil, notFound
	}
	return result, err
}

// registryID resolves a name as get_skill does, so that a model changes the skill that it has read.
// What names no skill here may still be an id: the catalog can lag behind the registry.
func (s *service) registryID(ctx context.Context, ref string) (string, error) {
	if id, isID := strings.CutPrefix(ref, catalogPrefix); isID {
		return id, nil
	}
	skill, err := s.find(ctx, ref, s.personView)
	if err != nil {
		return ref, ctx.Err()
	}
	id, inRegistry := strings.CutPrefix(skill.ID, catalogPrefix)
	if !inRegistry {
		return "", skills.Errorf(skills.CodeInvalidParameter,
			"%q means the skill %s, which is not in the registry; only a skill whose id starts with %s can be changed",
			ref, skill.ID, catalogPrefix)
	}
	return id, nil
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
	short.Warnings, short.Removed = abridged(skill.Warnings), abridged(skill.Removed)
	return jsonResult(short)
}
