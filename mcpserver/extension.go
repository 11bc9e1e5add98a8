package mcpserver

import (
	"context"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

// The Skills extension, SEP-2640.
const (
	extensionID       = "io.modelcontextprotocol/skills"
	directoryMIMEType = "inode/directory"
)

type extensionParams struct {
	URI    string    `json:"uri"`
	Cursor string    `json:"cursor"`
	Meta   *mcp.Meta `json:"_meta"`
}

// extensionResult is the result of any of the three methods.
type extensionResult struct {
	mcp.CacheableResult
	Skills     []skillEntry   `json:"skills,omitzero"`
	Skill      *skillEntry    `json:"skill,omitempty"`
	Resources  []mcp.Resource `json:"resources,omitzero"`
	NextCursor string         `json:"nextCursor,omitempty"`
}

type extensionMethod func(*service, context.Context, extensionParams) (extensionResult, error)

// extensionMethodOf returns nil for a method that is not the extension's.
func extensionMethodOf(name string) extensionMethod {
	switch name {
	case "skills/list":
		return (*service).listEntries
	case "skills/get":
		return (*service).getEntry
	case "resources/directory/read":
		return (*service).readDirectory
	}
	return nil
}

func (s *service) listEntries(ctx context.Context, params extensionParams) (extensionResult, error) {
	const filesPerPage = 4 * extensionMaxFiles
	result := extensionResult{Skills: []skillEntry{}}
	err := s.startup.await(ctx)
	if err != nil {
		return result, err
	}
	files := 0
	result.NextCursor, err = page(s.modelView(ctx), params.Cursor, extensionPageSize, func(skill skills.Skill) bool {
		if files >= filesPerPage {
			return false
		}
		if e, err := newEntry(ctx, skill, rootURI(skill)); err == nil {
			result.Skills = append(result.Skills, e)
			files += len(e.Resources)
		}
		return true
	})
	if err == nil {
		// A page that was cut short must not pass for a whole one.
		err = ctx.Err()
	}
	return result, err
}

func (s *service) getEntry(ctx context.Context, params extensionParams) (extensionResult, error) {
	skill, a, err := s.locate(ctx, params.URI)
	if err != nil {
		return extensionResult{}, err
	}
	if a.path != skills.MainFile {
		return extensionResult{}, skills.Errorf(skills.CodeInvalidParameter,
			"the uri must be that of the skill's SKILL.md: %s", fileURI(a.root(), skills.MainFile))
	}
	e, err := newEntry(ctx, skill, a.root())
	if err != nil {
		return extensionResult{}, skills.Errorf(skills.CodeInvalidSkill, "%s: %s", skill.ID, notExpressible(err))
	}
	return extensionResult{Skill: &e}, nil
}

// readDirectory answers in one page, since the number of a skill's files is bounded.
func (s *service) readDirectory(ctx context.Context, params extensionParams) (extensionResult, error) {
	var result extensionResult
	if params.Cursor != "" {
		return result, errBadCursor()
	}
	skill, a, err := s.locate(ctx, params.URI)
	if err != nil {
		return result, err
	}
	files, err := skill.Content.Files(ctx)
	if err != nil {
		return result, err
	}
	prefix, lastDir := strings.TrimPrefix(a.path+"/", "/"), ""
	for _, file := range files {
		below, inside := strings.CutPrefix(file.Path, prefix)
		child, _, isDir := strings.Cut(below, "/")
		switch {
		case inside && !isDir:
			result.Resources = append(result.Resources, fileResource(skill, a.root(), file.Path))
		case inside && child != lastDir:
			dir := mcp.Resource{URI: fileURI(a.root(), prefix+child), Name: child, MIMEType: directoryMIMEType}
			result.Resources = append(result.Resources, dir)
			lastDir = child
		}
	}
	if result.Resources == nil {
		return result, skills.Errorf(skills.CodeFileNotFound,
			"the skill %s has no directory %q", skill.ID, skills.Shorten(a.path, 300))
	}
	return result, nil
}
