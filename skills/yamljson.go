package skills

import (
	"bytes"
	"encoding/json"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Bounds on what aliases may expand to.
const (
	maxJSONSize  = 4 << 20
	maxJSONDepth = 64
)

// nodeJSON writes a YAML value as JSON, keeping the order of keys and the
// spelling of numbers.
func nodeJSON(node *yaml.Node) (json.RawMessage, error) {
	var out bytes.Buffer
	if !writeNode(&out, node, 0) {
		return nil, Errorf(CodeTooLarge, "the YAML nests deeper than %d levels or expands to more than %d MiB", maxJSONDepth, maxJSONSize>>20)
	}
	return out.Bytes(), nil
}

func writeNode(out *bytes.Buffer, node *yaml.Node, depth int) bool {
	if depth > maxJSONDepth || out.Len() > maxJSONSize {
		return false
	}
	switch node.Kind {
	case yaml.AliasNode:
		return writeNode(out, node.Alias, depth+1)
	case yaml.MappingNode:
		out.WriteByte('{')
		for i, f := range fieldsOf(node) {
			if i > 0 {
				out.WriteByte(',')
			}
			out.Write(quoteJSON(f.key))
			out.WriteByte(':')
			if !writeNode(out, f.value, depth+1) {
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
