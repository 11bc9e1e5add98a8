package mcpserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

// errorText starts with the error's code and a colon.
func errorText(err error) string {
	prefix := string(skills.CodeOf(err)) + ": "
	return skills.Shorten(prefix+strings.Replace(err.Error(), prefix, "", 1), maxResultSize/utf8.UTFMax)
}

func failure(err error) *mcp.CallToolResult { return mcp.NewToolResultError(errorText(err)) }

// compactJSON leaves <, > and & as they are: a model reads it, not a browser.
func compactJSON(value any) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(b.Bytes()), err
}

// jsonResult has no structured content, which would double the size and which
// some clients show instead of the text.
func jsonResult(value any) (*mcp.CallToolResult, error) {
	data, err := compactJSON(value)
	if err != nil {
		return nil, err
	}
	if len(data) > maxResultSize {
		return nil, skills.Errorf(skills.CodeTooLarge,
			"the result has %d bytes, and the most is %d; pass shorter values", len(data), maxResultSize)
	}
	return mcp.NewToolResultText(string(data)), nil
}

// textResult returns as much of text from offset, in bytes, as one result holds.
func textResult(text string, offset int, tool string) (*mcp.CallToolResult, error) {
	if offset > len(text) {
		return nil, errOffset(offset, len(text))
	}
	start := characterStart(text, offset)
	if len(text)-start <= maxResultSize {
		return mcp.NewToolResultText(text[start:]), nil
	}
	end := characterStart(text, start+maxResultSize-noteRoom)
	return mcp.NewToolResultText(text[start:end] + "\n\n" + continuation(tool, end, len(text))), nil
}

// noteRoom is more than a continuation needs.
const noteRoom = 200

func continuation(tool string, next, size int) string {
	return fmt.Sprintf("[Cut here. For the rest, call %s again with offset %d. The whole is %d bytes.]",
		tool, next, size)
}

func errOffset(offset, size int) error {
	return skills.Errorf(skills.CodeInvalidParameter,
		"offset %d lies past the end, at %d; start again without it", offset, size)
}

// characterStart moves an offset back to the first byte of its character.
func characterStart(text string, at int) int {
	earliest := max(0, at-utf8.UTFMax+1)
	for at > earliest && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// protocolError is a failure outside a tool, where the client rather than the
// model is told.
type protocolError struct{ cause error }

func (e protocolError) Error() string { return errorText(e.cause) }

// JSONRPCError implements server.JSONRPCErrorProvider.
func (e protocolError) JSONRPCError() mcp.JSONRPCError {
	code := mcp.INTERNAL_ERROR
	switch skills.CodeOf(e.cause) {
	case skills.CodeSkillNotFound, skills.CodeFileNotFound, skills.CodeInvalidSkill,
		skills.CodeMissingParameter, skills.CodeInvalidParameter:
		code = mcp.INVALID_PARAMS
	}
	return mcp.NewJSONRPCError(mcp.RequestId{}, code, e.Error(), nil)
}
