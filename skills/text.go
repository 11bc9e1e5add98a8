package skills

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DecodeText returns the text of a file that is UTF-8, or UTF-16 with a
// byte-order mark. The mark is dropped and every line ends in "\n".
func DecodeText(data []byte) (string, error) { return decodeText(string(data)) }

func decodeText(raw string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), raw)
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	}
	return text, err
}

// lineAt returns the number of the line that holds the byte at offset.
func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }
