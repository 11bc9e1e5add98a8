// Package text reads text as people save it, and compares names as they type them.
package text

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of a file that is UTF-8, or UTF-16 with a byte-order
// mark. The mark is dropped and every line ends in "\n".
func Decode(raw string) (string, error) {
	var err error
	text := raw
	if mayHaveMark := raw != "" && raw[0] >= 0xEF; mayHaveMark {
		text, _, err = transform.String(unicode.BOMOverride(transform.Nop), raw)
	}
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	}
	return text, err
}

// ReadFile reads and decodes a file of at most maxBytes, a whole number of MiB.
// The error does not repeat the name. It matches [os.ErrNotExist] for a missing file.
func ReadFile(name string, maxBytes int64) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return "", errors.Unwrap(err)
	}
	if int64(len(data)) > maxBytes {
		return "", fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	}
	return Decode(string(data))
}

// IsText reports whether content is UTF-8 without NUL bytes, and so not binary.
func IsText(content string) bool {
	return utf8.ValidString(content) && !strings.Contains(content, "\x00")
}

// LineAt returns the number of the line that holds the byte at offset.
func LineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }

// Shorten cuts text to at most limit characters, the last of which is then "…".
func Shorten(text string, limit int) string {
	if len(text) <= limit || utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s…", max(limit-1, 0), text)
}
