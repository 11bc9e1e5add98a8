package skills

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Frontmatter returns every field as one JSON object, with the repairs that
// [Parse] made.
func (d *Document) Frontmatter() (json.RawMessage, error) {
	fields, _ := d.header.fields()
	return nodeJSON(fields.mapping())
}

// StrictFrontmatter returns the JSON object that a strict YAML parser reads
// from the file, or an error if such a parser finds none.
func (d *Document) StrictFrontmatter() (json.RawMessage, error) {
	for _, f := range d.Faults {
		if slices.Contains([]FaultKind{FaultEncoding, FaultNoHeader, FaultFence, FaultUnclosed, FaultYAML}, f.Kind) {
			return nil, &Error{Code: CodeInvalidSkill, Line: f.Line, Message: f.Message}
		}
	}
	fields, err := decodeHeader(d.header.text)
	if err != nil {
		return nil, err
	}
	return nodeJSON(fields.mapping())
}

// mapping returns the fields as a node, with the last of each key.
func (fields fieldList) mapping() *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	at := make(map[string]int, len(fields))
	for _, f := range fields {
		if i, ok := at[f.key]; ok {
			node.Content[i] = f.value
			continue
		}
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: f.key}, f.value)
		at[f.key] = len(node.Content) - 1
	}
	return node
}

// Compose returns a SKILL.md with this name, description and tags. text is its
// Markdown, with or without frontmatter. Other fields of that frontmatter are
// kept, and text that already agrees is returned unchanged.
func Compose(name, description string, tags []string, text string) string {
	var fields fieldList
	doc, err := parse(text, name)
	if err == nil && doc.header.text != "" {
		if doc.Name == name && doc.Description == description && (len(tags) == 0 || slices.Equal(doc.Tags, tags)) &&
			!doc.HasFault(FaultNoName, FaultNoDescription) {
			return text
		}
		if fields, _ = doc.header.fields(); len(fields) > 0 { // else they were horizontal rules
			text = doc.Body
		}
	}
	if err == nil && doc.HasFault(FaultNoHeader) {
		text = doc.Body // decoded
	}
	ours := fieldList{{key: "name", value: plainNode(name)}, {key: "description", value: plainNode(description)}}
	if len(tags) > 0 {
		list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, tag := range tags {
			list.Content = append(list.Content, plainNode(tag))
		}
		ours = append(ours, field{key: "tags", value: list})
	}
	fields = slices.DeleteFunc(fields, func(f field) bool { return ours.value(f.key) != nil })
	// Marshal fails only on invalid UTF-8, which parse and plainNode replace.
	head, _ := yaml.Marshal(append(ours, fields...).mapping())
	return fence + "\n" + string(head) + fence + "\n\n" + text
}

// plainNode is text that is quoted only where it has to be.
func plainNode(text string) *yaml.Node {
	node := textNode(strings.ToValidUTF8(text, "\uFFFD"))
	if !strings.ContainsAny(text, "\n\r\u0085\u2028\u2029") {
		node.Style = 0
	}
	return node
}
