package mcpserver

import (
	"encoding/base64"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// A cursor is the key of the last skill of a page, so it keeps its meaning when
// skills come and go. mcp-go refuses any cursor that is not standard base64.
const cursorVersion = "1\x00"

func encodeCursor(key skills.Key) string {
	return base64.StdEncoding.EncodeToString([]byte(cursorVersion + key.Name + "\x00" + key.ID))
}

// decodeCursor gives the zero key, which comes before every skill, for "".
func decodeCursor(cursor string) (skills.Key, error) {
	if cursor == "" {
		return skills.Key{}, nil
	}
	data, err := base64.StdEncoding.DecodeString(cursor)
	rest, known := strings.CutPrefix(string(data), cursorVersion)
	name, id, whole := strings.Cut(rest, "\x00")
	if err != nil || !known || !whole {
		return skills.Key{}, errBadCursor()
	}
	return skills.Key{Name: name, ID: id}, nil
}

func errBadCursor() error {
	return skills.Errorf(skills.CodeInvalidParameter,
		"the cursor is not one that this server gave out; pass it unchanged, or leave it out to start again")
}

// page offers take up to limit skills after the cursor, and returns the cursor
// of the next page, or "". take refuses a skill when the page is full, and must
// accept the first.
func page(view *skills.View, cursor string, limit int, take func(skills.Skill) bool) (next string, err error) {
	last, err := decodeCursor(cursor)
	if err != nil {
		return "", err
	}
	for skill := range view.After(last) {
		if limit == 0 || !take(skill) {
			return encodeCursor(last), nil
		}
		limit--
		last = skill.Key()
	}
	return "", nil
}
