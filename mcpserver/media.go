package mcpserver

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/internal/text"
)

// asText returns plain UTF-8 unchanged, and decodes text with a byte-order mark.
func asText(data []byte) (string, bool) {
	raw := string(data)
	if text.IsText(raw) && !strings.HasPrefix(raw, "\uFEFF") {
		return raw, true
	}
	decoded, err := text.Decode(raw)
	return decoded, err == nil && text.IsText(decoded)
}

// asImage gives an image that models can see.
func asImage(data []byte) (*mcp.CallToolResult, bool) {
	mimeType := http.DetectContentType(data)
	isImage := slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mimeType)
	if !isImage || len(data) > maxImageSize {
		return nil, false
	}
	image := mcp.NewImageContent(base64.StdEncoding.EncodeToString(data), mimeType)
	return &mcp.CallToolResult{Content: []mcp.Content{image}}, true
}

// maxBlobSize is the bytes that one result holds in base64.
const maxBlobSize = (maxResultSize - 2*noteRoom) / 4 * 3

func pathResult(name string, size int) *mcp.CallToolResult {
	return mcp.NewToolResultText(fmt.Sprintf("The file is not text, and its %d bytes are too many for a result. "+
		"Open it on disk: %s\nIf you cannot reach that path, call %s again with offset 0 for the bytes in pieces.",
		size, text.OneLine(name), toolRead))
}

// blobResult gives as many bytes from offset as one result holds.
func blobResult(data []byte, offset int, uri string) (*mcp.CallToolResult, error) {
	if offset > len(data) {
		return nil, errOffset(offset, len(data))
	}
	end := min(len(data), offset+maxBlobSize)
	note := fmt.Sprintf("The file is not UTF-8 text. This is a blob of its bytes from %d to %d.", offset, end)
	if end < len(data) {
		note += "\n" + continuation(toolRead, end, len(data))
	}
	blob := blobOf(uri, data[offset:end])
	if end-offset < len(data) {
		blob.MIMEType = "application/octet-stream" // a client would hand a piece of a PDF to its model as a whole one
	}
	return mcp.NewToolResultResource(note, blob), nil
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
