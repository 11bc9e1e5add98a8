// Package jsonc reads JSON as people and agents keep settings in it: with
// comments and trailing commas, and in any encoding that an editor saves.
package jsonc

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/jsonc"

	"github.com/skilldriver/skilldriver/internal/text"
)

// A SyntaxError says where a file is not JSON.
type SyntaxError struct {
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return e.Message }

// Unmarshal is [json.Unmarshal] for such a file. An empty one leaves value as it is.
func Unmarshal(data []byte, value any) error {
	content, err := text.Decode(string(data))
	if err != nil {
		return err
	}
	plain := jsonc.ToJSON([]byte(content)) // every byte keeps its offset
	if strings.TrimSpace(string(plain)) == "" {
		return nil
	}
	err = json.Unmarshal(plain, value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := text.LineAt(content, int(max(0, syntax.Offset-1)))
		return &SyntaxError{line, "it is not valid JSON: " + syntax.Error()}
	}
	return err
}
