// Package terminal makes other people's text safe to show. It leaves no
// character with which a text could command a terminal or reorder what it shows.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// Escape shows control characters as Go would quote them. Tabs and line feeds stay.
func Escape(text string) string {
	return escapeControls(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// JSON encodes a value with indentation, and starts each line but the first with prefix.
func JSON(value any, prefix string) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	err := encoder.Encode(value)
	text := strings.TrimSuffix(out.String(), "\n")
	return escapeControls(text, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }), err
}

// NewWriter is for the output of a repo's commands. It shows ESC as ␛, and so
// on, but keeps the carriage returns with which commands redraw a line.
func NewWriter(w io.Writer) io.Writer {
	const firstPicture = '␀'
	return transform.NewWriter(w, runes.Map(func(r rune) rune {
		switch {
		case r == '\r' || !isControl(r):
			return r
		case r < ' ':
			return firstPicture + r
		}
		return utf8.RuneError
	}))
}

func isControl(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\n' && r != '\t'
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

func escapeControls(text string, escape func(rune) string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	var out strings.Builder
	for {
		at := strings.IndexFunc(text, isControl)
		if at < 0 {
			return out.String() + text
		}
		out.WriteString(text[:at])
		r, size := utf8.DecodeRuneInString(text[at:])
		out.WriteString(escape(r))
		text = text[at+size:]
	}
}
