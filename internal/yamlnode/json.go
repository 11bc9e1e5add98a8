package yamlnode

import (
	"bytes"
	"encoding/json"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/problem"
)

// Bounds on what aliases may expand to.
const (
	maxSize  = 4 << 20
	MaxDepth = 64
)

// JSON writes a YAML value as JSON, keeping the order of keys and the
// spelling of numbers.
func JSON(node *yaml.Node) (json.RawMessage, error) {
	var out bytes.Buffer
	if !writeNode(&out, node, 0) {
		return nil, problem.Errorf(problem.TooLarge,
			"the YAML nests deeper than %d levels or expands to more than %d MiB", MaxDepth, maxSize>>20)
	}
	return out.Bytes(), nil
}

func writeNode(out *bytes.Buffer, node *yaml.Node, depth int) bool {
	if depth > MaxDepth || out.Len() > maxSize {
		return false
	}
	switch node.Kind {
	case yaml.AliasNode:
		return writeNode(out, node.Alias, depth+1)
	case yaml.MappingNode:
		out.WriteByte('{')
		for i, f := range FieldsOf(node) {
			if i > 0 {
				out.WriteByte(',')
			}
			out.Write(quoteJSON(f.Key))
			out.WriteByte(':')
			if !writeNode(out, f.Value, depth+1) {
				return false
			}
		}
		out.WriteByte('}')
	case yaml.SequenceNode:
		out.WriteByte('[')
		for i, item := range node.Content {
			if i > 0 {
				out.WriteByte(',')
			}
			if !writeNode(out, item, depth+1) {
				return false
			}
		}
		out.WriteByte(']')
	default:
		out.Write(scalarJSON(node))
	}
	return true
}

func scalarJSON(node *yaml.Node) []byte {
	switch node.ShortTag() {
	case "!!null":
		return []byte("null")
	case "!!bool":
		if truth, err := strconv.ParseBool(node.Value); err == nil {
			return strconv.AppendBool(nil, truth)
		}
	case "!!int", "!!float":
		if json.Valid([]byte(node.Value)) {
			return []byte(node.Value)
		}
	}
	return quoteJSON(node.Value)
}

func quoteJSON(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
