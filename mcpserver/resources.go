package mcpserver

import (
	"context"
	"path"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

const resourceTemplate = scheme + "{+path}"

// addResources registers one template for all skills, since mcp-go's own list of
// resources is the same for every caller.
func (s *service) addResources() {
	template := mcp.NewResourceTemplate(resourceTemplate, "skill-file",
		mcp.WithTemplateDescription("A file of a skill, such as skill://NAME/SKILL.md."))
	read := func(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		contents, err := s.readResource(ctx, request.Params.URI)
		if err != nil {
			failure := resourceError{protocolError{err}, request.Params.URI, server.IsModernRequest(ctx)}
			return nil, server.NewHandlerError(failure)
		}
		return []mcp.ResourceContents{contents}, nil
	}
	s.host.AddResourceTemplate(template, read)
	s.host.GetHooks().AddAfterListResources(s.listResources)
}

// resourceError names the resource in the error's data, as the protocol asks.
type resourceError struct {
	protocolError
	uri string
	// modern is false before protocol 2026-07-28, when a missing resource had a code of its own.
	modern bool
}

func (e resourceError) JSONRPCError() mcp.JSONRPCError {
	response := e.protocolError.JSONRPCError()
	code := skills.CodeOf(e.cause)
	if !e.modern && (code == skills.CodeSkillNotFound || code == skills.CodeFileNotFound) {
		response.Error.Code = mcp.RESOURCE_NOT_FOUND
	}
	response.Error.Data = struct {
		URI string `json:"uri"`
	}{e.uri}
	return response
}

// listResources lists each SKILL.md. It reads no file, so it may list a skill
// that skills/get refuses; reading the resource works all the same.
func (s *service) listResources(
	ctx context.Context, _ any, request *mcp.ListResourcesRequest, result *mcp.ListResourcesResult,
) {
	s.startup.awaitBriefly(ctx)
	if request.Params.Cursor != "" {
		result.Resources = []mcp.Resource{}
	}
	// checkCursor has refused a bad cursor.
	next, _ := page(s.modelView(ctx), string(request.Params.Cursor), listPageSize, func(skill skills.Skill) bool {
		if isExtensionName(skill.Name) {
			result.Resources = append(result.Resources, fileResource(skill, rootURI(skill), skills.MainFile))
		}
		return true
	})
	result.NextCursor = mcp.Cursor(next)
}

func fileResource(skill skills.Skill, root, file string) mcp.Resource {
	resource := mcp.Resource{URI: fileURI(root, file), Name: path.Base(file), MIMEType: mimeTypeOf(file)}
	if file == skills.MainFile {
		resource.Name, resource.Description = skill.Name, skills.Shorten(skill.Description, maxDescriptionLength)
	}
	return resource
}

// locate finds the skill in a URI, even one that is not offered to the model:
// whoever has the URI was given it.
func (s *service) locate(ctx context.Context, uri string) (skills.Skill, address, error) {
	if err := s.startup.await(ctx); err != nil {
		return skills.Skill{}, address{}, err
	}
	if a, ok := parseURI(uri); ok {
		if skill, found := a.find(s.personView(ctx)); found {
			return skill, a, nil
		}
	}
	return skills.Skill{}, address{}, skills.Errorf(skills.CodeSkillNotFound,
		"no skill is served at %q", skills.Shorten(uri, 300))
}

func (s *service) readResource(ctx context.Context, uri string) (mcp.ResourceContents, error) {
	skill, a, err := s.locate(ctx, uri)
	if err != nil {
		return nil, err
	}
	data, err := readOwn(ctx, skill, a.path)
	if err != nil {
		return nil, err
	}
	if len(data) > extensionMaxSize {
		return nil, skills.Errorf(skills.CodeTooLarge,
			"the file is larger than %d MiB; read it in pieces with the tool %s", extensionMaxSize>>20, toolRead)
	}
	s.emit(ctx, fileEvent(string(mcp.MethodResourcesRead), &skill, a.path))
	data = asServed(a.path, data)
	if content := string(data); text.IsText(content) {
		return mcp.TextResourceContents{URI: uri, MIMEType: mimeTypeOf(a.path), Text: content}, nil
	}
	return blobOf(uri, data), nil
}
