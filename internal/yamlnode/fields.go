// Package yamlnode reads YAML as nodes, because only a node keeps its line, and
// keeps `1.10` and `2026-01-02` as they were written.
package yamlnode

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Field is one entry of a mapping.
type Field struct {
	Key   string
	Line  int
	Value *yaml.Node
}

// Fields are the entries of a mapping, in order. A key may repeat.
type Fields []Field

// FieldsOf returns the entries of a node, or nil if it is no mapping.
func FieldsOf(mapping *yaml.Node) Fields {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	fields := make(Fields, 0, len(mapping.Content)/2)
	for pair := range slices.Chunk(mapping.Content, 2) {
		fields = append(fields, Field{Key: pair[0].Value, Line: pair[0].Line, Value: pair[1]})
	}
	return fields
}

// Value returns the last value of key, in whatever letter case it was typed.
func (fields Fields) Value(key string) *yaml.Node {
	for _, f := range slices.Backward(fields) {
		if strings.EqualFold(f.Key, key) {
			return f.Value
		}
	}
	return nil
}

// Text returns the [Text] of key's value.
func (fields Fields) Text(key string) string { return Text(fields.Value(key)) }

// Mapping returns the fields as a node, with the last value of each key.
func (fields Fields) Mapping() *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	position := make(map[string]int, len(fields))
	for _, f := range fields {
		if i, ok := position[f.Key]; ok {
			node.Content[i] = f.Value
			continue
		}
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: f.Key}, f.Value)
		position[f.Key] = len(node.Content) - 1
	}
	return node
}

// Text returns a scalar without the space around it, or "" for any other node.
func Text(node *yaml.Node) string {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node == nil || node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
		return ""
	}
	return strings.TrimSpace(node.Value)
}

// Quoted returns text as a string in double quotes.
func Quoted(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
}
