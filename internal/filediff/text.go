package filediff

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// readText returns a file as UTF-8, with its line endings.
func readText(file File) (text string, isText bool, err error) {
	if file.Path == "" {
		return "", true, nil
	}
	raw, err := file.Read()
	if err != nil {
		return "", false, err
	}
	text, _, err = transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	if IsBinary(file.Path, text) {
		return "", false, err
	}
	return escapeInvalid(text), true, err
}

// IsBinary reports whether a reviewer need not be shown a file, given its decoded content. A stray byte must
// not keep instructions or a script from being reviewed, so those count as text whatever they hold.
func IsBinary(name, text string) bool {
	isReadOrRun := skillfs.IsMarkdown(name) || isScriptSource(name, text)
	return !isReadOrRun && looksBinary(text)
}

// looksBinary lets text in an old encoding pass, such as Latin-1.
func looksBinary(text string) bool {
	invalid := len(text) - len(strings.ToValidUTF8(text, ""))
	return strings.Contains(text, "\x00") || invalid > len(text)/4
}

// escapeInvalid writes each byte that is not UTF-8 as \xNN.
func escapeInvalid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, text[0])
		} else {
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

func isScript(file File, text string) bool { return file.Executable || isScriptSource(file.Path, text) }

func isScriptSource(name, text string) bool {
	return skillfs.HasScriptExtension(name) || strings.HasPrefix(text, "#!")
}
