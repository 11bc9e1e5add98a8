package document

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/yamlnode"
)

// Frontmatter returns every field as one JSON object, with the repairs that
// [Parse] made.
func (d *Document) Frontmatter() (json.RawMessage, error) {
	return yamlnode.JSON(Fields(d).Mapping())
}

// StrictFrontmatter returns the JSON object that a strict YAML parser reads
// from the file, or an error if such a parser finds none.
func (d *Document) StrictFrontmatter() (json.RawMessage, error) {
	for _, f := range d.Faults {
		if slices.Contains([]FaultKind{FaultEncoding, FaultNoHeader, FaultFence, FaultUnclosed, FaultYAML}, f.Kind) {
			return nil, &problem.Error{Code: problem.InvalidSkill, Line: f.Line, Message: f.Message}
		}
	}
	fields, err := decodeHeader(d.header.text)
	if err != nil {
		return nil, err
	}
	return yamlnode.JSON(fields.Mapping())
}

// Compose returns a SKILL.md with this name, description and tags. text is its
// Markdown, with or without frontmatter. Other fields of that frontmatter are
// kept, and text that already agrees is returned unchanged.
func Compose(name, description string, tags []string, text string) string {
	var fields yamlnode.Fields
	doc, err := Parse(text, name)
	if err == nil && doc.header.text != "" {
		tagsAgree := len(tags) == 0 || slices.Equal(doc.Tags, tags)
		agrees := doc.Name == name && doc.Description == description && tagsAgree
		if agrees && !doc.HasFault(FaultNoName, FaultNoDescription) {
			return text
		}
		fields = Fields(doc)
		if len(fields) > 0 { // else they were horizontal rules
			text = doc.Body
		}
	}
	if err == nil && doc.HasFault(FaultNoHeader) {
		text = doc.Body // decoded
	}
	ours := yamlnode.Fields{{Key: "name", Value: plainNode(name)}, {Key: "description", Value: plainNode(description)}}
	if len(tags) > 0 {
		list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, tag := range tags {
			list.Content = append(list.Content, plainNode(tag))
		}
		ours = append(ours, yamlnode.Field{Key: "tags", Value: list})
	}
	fields = slices.DeleteFunc(fields, func(f yamlnode.Field) bool { return ours.Value(f.Key) != nil })
	// Marshal fails only on invalid UTF-8, which parse and plainNode replace.
	head, _ := yaml.Marshal(append(ours, fields...).Mapping())
	return fence + "\n" + string(head) + fence + "\n\n" + text
}

// plainNode is text that is quoted only where it has to be.
func plainNode(text string) *yaml.Node {
	node := yamlnode.Quoted(strings.ToValidUTF8(text, "\uFFFD"))
	if !strings.ContainsAny(text, "\n\r\u0085\u2028\u2029") {
		node.Style = 0
	}
	return node
}
