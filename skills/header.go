package skills

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/adrg/frontmatter"
	"go.yaml.in/yaml/v3"
)

// header is the text between the fences, and the line on which it starts.
type header struct {
	text string
	line int
}

// field is one top-level entry of a header. Its value is a node, because only
// a node keeps `1.10` and `2026-01-02` as they were written.
type field struct {
	key   string
	line  int
	value *yaml.Node
}

type fieldList []field

// value returns the last value of key, in whatever letter case it was typed.
func (fields fieldList) value(key string) *yaml.Node {
	for _, f := range slices.Backward(fields) {
		if strings.EqualFold(f.key, key) {
			return f.value
		}
	}
	return nil
}

func (fields fieldList) text(key string) string { return textOf(fields.value(key)) }

func textOf(node *yaml.Node) string {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node == nil || node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
		return ""
	}
	return strings.TrimSpace(node.Value)
}

func fieldsOf(mapping *yaml.Node) fieldList {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	fields := make(fieldList, 0, len(mapping.Content)/2)
	for pair := range slices.Chunk(mapping.Content, 2) {
		fields = append(fields, field{key: pair[0].Value, line: pair[0].Line, value: pair[1]})
	}
	return fields
}

// headerEnd closes the header for the frontmatter package, which would take an
// indented `---` inside a block scalar for the end. YAML cannot hold a NUL.
const headerEnd = "\x00"

// decodeHeader reads a header strictly. Lines count from its start.
func decodeHeader(text string) (fieldList, error) {
	var root yaml.Node
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	framed := strings.NewReader(fence + "\n" + text + headerEnd)
	if _, err := frontmatter.MustParse(framed, &root, frontmatter.NewFormat(fence, headerEnd, yaml.Unmarshal)); err != nil {
		return nil, err
	}
	if len(root.Content) == 0 {
		return nil, nil
	}
	if root.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("it is not a list of `key: value` lines")
	}
	return fieldsOf(root.Content[0]), nil
}

// fields reads the header as its author meant it. Lines count from the start
// of the file.
func (h header) fields() (fieldList, []Fault) {
	fields, err := decodeHeader(h.text)
	var faults []Fault
	if err != nil {
		fields, faults = repairHeader(h.text)
	}
	seen := make(map[string]bool, len(fields))
	for i := range fields {
		f := &fields[i]
		if seen[f.key] {
			faults = append(faults, Fault{FaultYAML, f.line, fmt.Sprintf("`%s` is set twice, and the last value is used; remove one", f.key)})
		}
		seen[f.key] = true
		if f.key == "description" || f.key == "name" {
			faults = append(faults, h.restoreText(f)...)
		}
		f.line += h.line - 1
	}
	for i := range faults {
		faults[i].Line += h.line - 1
	}
	return fields, faults
}

// restoreText gives a name or description back the text that valid YAML reads
// as something else: a comment, a list or a mapping.
func (h header) restoreText(f *field) []Fault {
	scalar := f.value.Kind == yaml.ScalarNode
	mayBeCut := scalar && f.value.Style == 0 && f.key == "description" && strings.Contains(h.text, " #")
	if f.value.Kind == yaml.AliasNode || scalar && !mayBeCut {
		return nil
	}
	entries := splitEntries(h.text)
	at := slices.IndexFunc(entries, func(e entry) bool { return e.line == f.line })
	if at < 0 {
		return nil
	}
	whole := entries[at].literal()
	fault := Fault{FaultYAML, f.line, fmt.Sprintf("YAML reads `%s` as a list or mapping, not as text; put the value in quotes", f.key)}
	if scalar {
		if whole == f.value.Value || !strings.Contains(" "+whole, " #") {
			return nil
		}
		fault = Fault{FaultComment, f.line, "strict parsers cut the description at ` #`, which starts a YAML comment; put the value in quotes"}
	}
	f.value = textNode(whole)
	return []Fault{fault}
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
}
