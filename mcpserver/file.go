package mcpserver

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

type readArgs struct {
	SkillID string `json:"skill_id"`
	Path    string `json:"path"`
	Offset  count  `json:"offset"`
}

func (s *service) readSkillFile(ctx context.Context, args readArgs) (*mcp.CallToolResult, error) {
	if args.Path == "" {
		return nil, skills.Errorf(skills.CodeMissingParameter,
			"path is required: one of the files that %s lists", toolGet)
	}
	// Once a person has invoked a skill that the model is not offered, the model
	// needs its files. It never gets the instructions this way.
	views := []viewFunc{s.modelView, s.personView}
	name := path.Clean(filepath.ToSlash(args.Path))
	if path.Base(name) == skills.MainFile {
		views = views[:1]
	}
	skill, err := s.find(ctx, args.SkillID, views...)
	if err != nil {
		return nil, err
	}
	if skill.Dir != "" {
		name = strings.TrimPrefix(name, filepath.ToSlash(skill.Dir)+"/")
	}
	data, err := readListed(ctx, skill, name)
	if err != nil {
		return nil, err
	}
	if args.Offset == 0 {
		s.emit(ctx, fileEvent(toolRead, &skill, name))
	}
	if decoded, ok := asText(data); ok {
		return textResult(decoded, int(args.Offset), toolRead)
	}
	return binaryResult(data, int(args.Offset), fileURI(rootURI(skill), name))
}

// readListed reads one of the files that the skill lists, or suggests near names.
func readListed(ctx context.Context, skill skills.Skill, name string) ([]byte, error) {
	files, err := skill.Content.Files(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range files {
		if file.Path == name {
			return readFile(ctx, skill, name)
		}
		names = append(names, file.Path)
	}
	hint := text.DidYouMean(text.NearNames(name, slices.Values(names)))
	if !filepath.IsLocal(name) {
		hint = "; only paths inside the skill's directory can be read"
	}
	return nil, skills.Errorf(skills.CodeFileNotFound,
		"the skill %s has no file %q%s", skill.ID, skills.Shorten(name, 300), hint)
}

func readFile(ctx context.Context, skill skills.Skill, name string) ([]byte, error) {
	file, err := skill.Content.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, skills.MaxSkillSize+1))
	if len(data) > skills.MaxSkillSize {
		return nil, skills.Errorf(skills.CodeTooLarge, "%q is larger than %d MiB", name, skills.MaxSkillSize>>20)
	}
	return data, err
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// asText returns plain UTF-8 unchanged, and decodes text with a byte-order mark.
func asText(data []byte) (string, bool) {
	raw := string(data)
	if isText(raw) && !strings.HasPrefix(raw, "\uFEFF") {
		return raw, true
	}
	decoded, err := text.Decode(raw)
	return decoded, err == nil && isText(decoded)
}

// binaryResult gives an image that models can see whole, and anything else in pieces.
func binaryResult(data []byte, offset int, uri string) (*mcp.CallToolResult, error) {
	if offset > len(data) {
		return nil, errOffset(offset, len(data))
	}
	mimeType := http.DetectContentType(data)
	isImage := slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mimeType)
	if isImage && len(data) <= maxImageSize {
		image := mcp.NewImageContent(base64.StdEncoding.EncodeToString(data), mimeType)
		return &mcp.CallToolResult{Content: []mcp.Content{image}}, nil
	}
	end := min(len(data), offset+base64.StdEncoding.DecodedLen(maxResultSize-2*noteRoom))
	note := fmt.Sprintf("The file is not UTF-8 text. This is a blob of its bytes from %d to %d.", offset, end)
	if end < len(data) {
		note += "\n" + continuation(toolRead, end, len(data))
	}
	return mcp.NewToolResultResource(note, blobOf(uri, data[offset:end])), nil
}

func blobOf(uri string, data []byte) mcp.BlobResourceContents {
	return mcp.BlobResourceContents{URI: uri, MIMEType: mimeTypeOf(uri), Blob: base64.StdEncoding.EncodeToString(data)}
}

// mimeTypeOf goes by the name alone, and returns "" if that does not tell.
// Package mime would answer differently from one machine to the next.
func mimeTypeOf(name string) string {
	return map[string]string{
		".md": "text/markdown", ".txt": "text/plain", ".csv": "text/csv", ".html": "text/html", ".css": "text/css",
		".js": "text/javascript", ".mjs": "text/javascript", ".py": "text/x-python", ".sh": "text/x-shellscript",
		".json": "application/json", ".yaml": "application/yaml", ".yml": "application/yaml", ".xml": "application/xml",
		".pdf": "application/pdf", ".zip": "application/zip", ".svg": "image/svg+xml",
		".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp",
	}[strings.ToLower(path.Ext(name))]
}
