package flow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/yamlnode"
)

// toJSON returns the text of a flow file as JSON. JSON does not go through
// the YAML parser, which refuses the escapes that JSON writes an emoji with.
func toJSON(text string) ([]byte, error) {
	if data := []byte(text); json.Valid(data) {
		return data, nil
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return []byte("{}"), nil
	} else if err != nil {
		return nil, fmt.Errorf("%w; indent with spaces, and quote text that holds \": \" or starts with {{", err)
	}
	err := decoder.Decode(&second)
	nothingFollows := errors.Is(err, io.EOF) || err == nil && second.Content[0].Tag == "!!null"
	if !nothingFollows {
		return nil, errors.New("more text follows the first YAML document; remove the --- between them")
	}
	if err := prepareNode(&document); err != nil {
		return nil, err
	}
	return yamlnode.JSON(document.Content[0])
}

// prepareNode makes text of unquoted placeholders, and refuses the keys
// whose meaning would be lost in JSON.
func prepareNode(node *yaml.Node) error {
	if name, ok := unquotedPlaceholder(node); ok {
		*node = *yamlnode.Quoted("{{" + name + "}}")
	}
	seen := map[string]bool{}
	for i, child := range node.Content {
		if err := prepareNode(child); err != nil {
			return err
		}
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			continue
		}
		switch {
		case child.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: a key must be text; quote text that starts with {{", child.Line)
		case child.Tag == "!!merge":
			return fmt.Errorf("line %d: the merge key << is not supported; write the fields out", child.Line)
		case seen[child.Value]:
			return fmt.Errorf("line %d: the key %q is given twice", child.Line, child.Value)
		}
		seen[child.Value] = true
	}
	return nil
}

// unquotedPlaceholder recognises {{name}} without quotes, which YAML reads as a
// mapping whose one key is a mapping.
func unquotedPlaceholder(node *yaml.Node) (name string, ok bool) {
	for range 2 {
		if node.Kind != yaml.MappingNode || len(node.Content) != 2 || node.Content[1].Tag != "!!null" {
			return "", false
		}
		node = node.Content[0]
	}
	return node.Value, node.Kind == yaml.ScalarNode
}

// decodeValue decodes JSON and keeps every digit of its numbers.
func decodeValue(raw []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// encodeValue leaves <, > and & unescaped, since the result may become text.
func encodeValue(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}
