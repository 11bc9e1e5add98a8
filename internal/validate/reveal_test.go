package validate

import (
	"strings"
	"testing"
)

func TestReveal(t *testing.T) {
	for text, want := range map[string]string{
		"plain\n\ttext":                 "plain\n\ttext",
		"👩\u200D💻 ❤\uFE0F":              "👩\u200D💻 ❤\uFE0F",
		"é\u200Bb\nc\u202E\x1bd":        "é[U+200B]b\nc[U+202E U+001B]d",
		"a\U000E0068\U000E0069":         "a[hidden text: hi]",
		regionFlags[0] + "\u200B.":      regionFlags[0] + "[U+200B].",
		strings.Repeat("\u200B", 1_000): "[" + strings.Repeat("U+200B ", 8) + "and 992 more]",
	} {
		if got := Reveal(text, func(words string) string { return "[" + words + "]" }); got != want {
			t.Errorf("%+q gives %+q, want %+q", text, got, want)
		}
	}
}
