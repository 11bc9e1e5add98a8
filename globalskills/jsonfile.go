package globalskills

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/skilldriver/skilldriver/internal/text"
)

// maxLockBytes bounds a lock file, and a list of specs.
const maxLockBytes = 32 << 20

// readJSON returns a file that people keep in their repos, as UTF-8.
func readJSON(name string) ([]byte, error) {
	content, err := text.ReadFile(name, maxLockBytes)
	return []byte(content), err
}

// decodeJSON is json.Unmarshal with errors that give the line.
func decodeJSON[T any](data []byte, value *T) error {
	err := json.Unmarshal(data, value)
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		for _, marker := range []string{"<<<<<<<", "|||||||", "=======", ">>>>>>>"} {
			if at := bytes.Index(append([]byte("\n"), data...), []byte("\n"+marker)); at >= 0 {
				return fmt.Errorf("line %d: it has an unresolved merge conflict", line(int64(at)))
			}
		}
		return fmt.Errorf("line %d: it is not valid JSON: %w", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: a JSON %s is not expected at %q", line(wrong.Offset), wrong.Value, "."+wrong.Field)
	}
	return err
}
