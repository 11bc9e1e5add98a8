package mcpserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// count is a whole number from 0 up, which models also write as "10" or 10.0.
type count int

func (c *count) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if text == "null" || text == "" {
		return nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n < 0 || n != math.Trunc(n) {
		return &json.UnmarshalTypeError{Value: skills.Shorten(string(data), 40), Type: reflect.TypeFor[int]()}
	}
	*c = count(min(n, math.MaxInt32))
	return nil
}

// limit returns the count as the size of a page.
func (c count) limit(fallback int) int { return min(cmp.Or(int(c), fallback), maxLimit) }

// argumentError words a failure to decode arguments without Go's type names.
func argumentError(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return skills.Errorf(skills.CodeInvalidParameter, "the arguments cannot be read: %w", err)
	}
	want := "an object"
	switch wrong.Type.Kind() {
	case reflect.String:
		want = "a string"
	case reflect.Int:
		want = "a whole number from 0 up"
	case reflect.Slice:
		want = "a list"
	}
	field := cmp.Or(wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], "the arguments")
	return skills.Errorf(skills.CodeInvalidParameter, "%s must be %s, not %s", field, want, wrong.Value)
}
