package skills

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// entry is the source text of one top-level key of a header.
type entry struct {
	key   string
	line  int
	lines []string // what follows the colon, then each continuation line
}

// cutKey splits an unindented `key: value` line. It also takes the full-width
// colon of East Asian keyboards, and a forgotten space after the two keys that
// every skill has.
func cutKey(line string) (key, rest string, ok bool) {
	end := strings.IndexFunc(line, func(r rune) bool {
		return r != '-' && r != '_' && r != '.' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	if end <= 0 || line[0] == '-' {
		return "", "", false
	}
	key, rest = line[:end], strings.TrimLeft(line[end:], " ")
	required := key == "name" || key == "description"
	if rest, ok = strings.CutPrefix(rest, ":"); !ok && required {
		rest, ok = strings.CutPrefix(rest, "：")
	}
	spaced := rest == "" || rest != strings.TrimLeftFunc(rest, unicode.IsSpace)
	return key, strings.TrimSpace(rest), ok && (spaced || required)
}

func splitEntries(text string) []entry {
	var entries []entry
	margin := strings.Repeat(" ", indentOf(text))
	for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		line = strings.TrimPrefix(line, margin)
		key, rest, ok := cutKey(line)
		if !ok { // a stray indent must not hide the description in the name
			key, rest, ok = cutKey(strings.TrimSpace(line))
			ok = ok && key == "description" && len(entries) > 0 && entries[len(entries)-1].key == "name"
		}
		if ok {
			entries = append(entries, entry{key: key, line: i + 1, lines: []string{rest}})
		} else if len(entries) > 0 && !strings.HasPrefix(line, "#") {
			// A name fits on one line; what follows it unindented is no part of it.
			if last := &entries[len(entries)-1]; last.key != "name" || indentOf(line) > 0 {
				last.lines = append(last.lines, line)
			}
		}
	}
	return entries
}

// literal returns the entry's value as plain text on one line.
func (e entry) literal() string {
	var parts []string
	for i, line := range e.lines {
		line = strings.TrimSpace(line)
		if line == "" || i == 0 && strings.Trim(line, "|>-+") == "" || i > 0 && strings.HasPrefix(line, "# ") {
			continue
		}
		parts = append(parts, line)
	}
	text := strings.Join(parts, " ")
	if len(text) > 1 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : len(text)-1]
	}
	return text
}

// gluedField matches a field that lost the line break before it, as happens to
// translated headers: "…last sentence。license: MIT".
var gluedField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.*[。！？])([a-z][a-z-]*): (\S+)$`)
})

// repairHeader reads a header that is not valid YAML one entry at a time, so
// that a slip in one field costs no other. An entry that still fails is text.
func repairHeader(text string) (fields fieldList, faults []Fault) {
	for _, e := range splitEntries(text) {
		source := e.key + ": " + strings.ReplaceAll(strings.Join(e.lines, "\n"), "\n\t", "\n  ")
		if one, err := decodeHeader(source); err == nil && len(one) == 1 {
			fields = append(fields, field{e.key, e.line, one[0].value})
			continue
		}
		if glued := gluedField().FindStringSubmatch(e.literal()); glued != nil {
			fields = append(fields, field{e.key, e.line, textNode(glued[1])}, field{glued[2], e.line, textNode(glued[3])})
			faults = append(faults, Fault{FaultYAML, e.line, fmt.Sprintf("`%s:` runs on from the value of `%s`, which is not valid YAML; start a new line before it", glued[2], e.key)})
			continue
		}
		fields = append(fields, field{e.key, e.line, textNode(e.literal())})
		faults = append(faults, Fault{FaultYAML, e.line, fmt.Sprintf("the value of `%s` is not valid YAML, so strict parsers refuse the file; put it in quotes or in a `>-` block", e.key)})
	}
	if len(faults) == 0 {
		faults = append(faults, Fault{FaultYAML, 1, "the frontmatter is not valid YAML, so strict parsers refuse the file; write each field as `key: value`, and indent with spaces"})
	}
	return fields, faults
}
