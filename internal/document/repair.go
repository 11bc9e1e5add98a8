package document

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/yamlnode"
)

// rawField is the source text of one top-level key of a header.
type rawField struct {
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

func splitFields(text string) []rawField {
	var fields []rawField
	margin := strings.Repeat(" ", indentOf(text))
	for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		line = strings.TrimPrefix(line, margin)
		key, rest, ok := cutKey(line)
		if !ok { // a stray indent must not hide the description in the name
			key, rest, ok = cutKey(strings.TrimSpace(line))
			ok = ok && key == "description" && len(fields) > 0 && fields[len(fields)-1].key == "name"
		}
		if ok {
			fields = append(fields, rawField{key: key, line: i + 1, lines: []string{rest}})
		} else if len(fields) > 0 && !strings.HasPrefix(line, "#") {
			// A name fits on one line; what follows it unindented is no part of it.
			if last := &fields[len(fields)-1]; last.key != "name" || indentOf(line) > 0 {
				last.lines = append(last.lines, line)
			}
		}
	}
	return fields
}

// literal returns the field's value as plain text on one line.
func (e rawField) literal() string {
	var parts []string
	for i, line := range e.lines {
		line = strings.TrimSpace(line)
		isBlockIndicator := i == 0 && strings.Trim(line, "|>-+") == ""
		isComment := i > 0 && strings.HasPrefix(line, "# ")
		if line != "" && !isBlockIndicator && !isComment {
			parts = append(parts, line)
		}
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

// repairHeader reads a header that is not valid YAML one field at a time, so
// that a slip in one field costs no other. A field that still fails is text.
func repairHeader(text string) (fields yamlnode.Fields, faults []Fault) {
	for _, raw := range splitFields(text) {
		add := func(key string, value *yaml.Node) {
			fields = append(fields, yamlnode.Field{Key: key, Line: raw.line, Value: value})
		}
		source := raw.key + ": " + strings.ReplaceAll(strings.Join(raw.lines, "\n"), "\n\t", "\n  ")
		if one, err := decodeHeader(source); err == nil && len(one) == 1 {
			add(raw.key, one[0].Value)
			continue
		}
		if glued := gluedField().FindStringSubmatch(raw.literal()); glued != nil {
			add(raw.key, yamlnode.Quoted(glued[1]))
			add(glued[2], yamlnode.Quoted(glued[3]))
			faults = append(faults, yamlFault(raw.line, "`%s:` runs on from the value of `%s`, which is not valid YAML; "+
				"start a new line before it", glued[2], raw.key))
			continue
		}
		add(raw.key, yamlnode.Quoted(raw.literal()))
		faults = append(faults, yamlFault(raw.line, "the value of `%s` is not valid YAML, "+
			"so strict parsers refuse the file; put it in quotes or in a `>-` block", raw.key))
	}
	if len(faults) == 0 {
		faults = append(faults, yamlFault(1, "the frontmatter is not valid YAML, so strict parsers refuse the file; "+
			"write each field as `key: value`, and indent with spaces"))
	}
	return fields, faults
}
