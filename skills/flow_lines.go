package skills

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// fieldError is a fault in one field of a mapping.
type fieldError struct {
	field string
	error
}

// flowSyntaxError takes the line from the message, as YAML's errors give it.
func flowSyntaxError(err error) error {
	problem := ProblemOf(err, CodeInvalidFlowTemplate, SeverityError)
	if _, rest, ok := strings.Cut(problem.Message, "line "); ok {
		_, _ = fmt.Sscanf(rest, "%d:", &problem.Line) // without a number, the line is unknown
	}
	return &Error{Code: problem.Code, Message: problem.Message, Line: problem.Line}
}

// flowRoot returns the top of a flow file with its lines, or an empty node.
func flowRoot(text string) *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return &yaml.Node{}
	}
	return document.Content[0]
}

// flowItemError places err at an item of the list of parameters or of steps.
func flowItemError(text, item string, index int, err error) error {
	node := &yaml.Node{}
	if list := fieldsOf(flowRoot(text)).value(item + "s"); list != nil && index < len(list.Content) {
		node = list.Content[index]
	}
	return flowErrorAt(node, fmt.Sprintf("%s %d: %v", item, index+1, err), err)
}

// flowErrorAt places a message at the field of node that cause names, or else at node.
func flowErrorAt(node *yaml.Node, message string, cause error) error {
	placed := &Error{Code: CodeInvalidFlowTemplate, Message: message, Line: node.Line}
	if wrong, ok := errors.AsType[fieldError](cause); ok {
		for _, f := range fieldsOf(node) {
			if strings.EqualFold(f.key, wrong.field) {
				placed.Line = f.line
			}
		}
	}
	return placed
}
