package flow

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/yamlnode"
)

// fieldError is a fault in one field of a mapping.
type fieldError struct {
	field string
	error
}

// syntaxError takes the line from the message, as YAML's errors give it.
func syntaxError(err error) error {
	fault := problem.Of(err, problem.InvalidFlowTemplate, problem.SeverityError)
	if _, rest, ok := strings.Cut(fault.Message, "line "); ok {
		_, _ = fmt.Sscanf(rest, "%d:", &fault.Line) // without a number, the line is unknown
	}
	return &problem.Error{Code: fault.Code, Message: fault.Message, Line: fault.Line}
}

// blameNoBreakSpace replaces err if spaces that YAML takes for text, as in a
// paste from a web page, are what caused it.
func blameNoBreakSpace(source string, err error) error {
	isOddSpace := func(r rune) bool { return r != ' ' && unicode.Is(unicode.Zs, r) }
	line := 0
	for content := range strings.Lines(source) {
		line++
		at := strings.IndexFunc(content, isOddSpace)
		if at < 0 {
			continue
		}
		before := strings.TrimRight(content[:at], " ")
		if strings.Trim(before, " -") != "" && !strings.HasSuffix(before, ":") {
			continue // it is part of a value
		}
		space, _ := utf8.DecodeRuneInString(content[at:])
		return &problem.Error{Code: problem.InvalidFlowTemplate, Line: line, Message: fmt.Sprintf(
			"line %d has a no-break or other special space (%U), which YAML takes for text; "+
				"replace each with a plain space", line, space)}
	}
	return err
}

// rootNode returns the top of a flow file with its lines, or an empty node.
func rootNode(text string) *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return &yaml.Node{}
	}
	return document.Content[0]
}

// itemError places err at an item of the list of parameters or of steps.
func itemError(text, item string, index int, err error) error {
	node := &yaml.Node{}
	if list := yamlnode.FieldsOf(rootNode(text)).Value(item + "s"); list != nil && index < len(list.Content) {
		node = list.Content[index]
	}
	return errorAt(node, fmt.Sprintf("%s %d: %v", item, index+1, err), err)
}

// errorAt places a message at the field of node that cause names, or else at node.
func errorAt(node *yaml.Node, message string, cause error) error {
	placed := &problem.Error{Code: problem.InvalidFlowTemplate, Message: message, Line: node.Line}
	if wrong, ok := errors.AsType[fieldError](cause); ok {
		for _, f := range yamlnode.FieldsOf(node) {
			if strings.EqualFold(f.Key, wrong.field) {
				placed.Line = f.Line
			}
		}
	}
	return placed
}
