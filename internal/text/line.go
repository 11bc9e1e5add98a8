package text

import (
	"strconv"
	"strings"
)

// OneLine quotes a name that could otherwise pass for lines of our own.
func OneLine(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(name)
	}
	return name
}
