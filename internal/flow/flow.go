// Package flow parses and resolves flow templates: lists of tool calls with
// parameters. It executes nothing.
package flow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/internal/yamlnode"
)

// FileName is the file in a skill's directory that holds its flow.
const FileName = "SKILL.flow.yaml"

// Limits on a flow template.
const (
	// MaxSize bounds a flow file, in bytes.
	MaxSize = 1 << 20
	// MaxDepth bounds the nesting of a flow file.
	MaxDepth = yamlnode.MaxDepth
	// MaxResolvedSize bounds the text that one Resolve substitutes.
	MaxResolvedSize = 4 << 20
)

// Flow is the two lists of a flow template.
type Flow struct {
	Parameters []Parameter `json:"parameters"`
	Steps      []Step      `json:"steps"`
}

// Parameter is a value that the caller of a flow template supplies.
type Parameter struct {
	Name string `json:"name"`
	// Type is string, number, integer, boolean, array or object. Empty takes any value.
	Type        string          `json:"type,omitempty"`
	Required    bool            `json:"required,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Description string          `json:"description,omitempty"`
}

// Step is one tool call. In a template, {{name}} in any string of Args stands
// for a parameter.
type Step struct {
	ToolName string `json:"tool_name"`
	// Args is a JSON object.
	Args        json.RawMessage `json:"args"`
	Description string          `json:"description,omitempty"`
}

// Read is [Parse] for an open file.
func Read(file io.Reader) (*Flow, error) {
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Parse reads a flow file, YAML or JSON, and checks that it can be
// resolved. Its errors have the code problem.InvalidFlowTemplate.
func Parse(data []byte) (*Flow, error) {
	flow, err := parse(data)
	if err != nil {
		fault := problem.Of(err, problem.InvalidFlowTemplate, problem.SeverityError)
		return nil, &problem.Error{Code: problem.InvalidFlowTemplate, Message: fault.Message, Line: fault.Line}
	}
	return flow, nil
}

func parse(data []byte) (*Flow, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the flow is larger than %d MiB; split it into several templates", MaxSize>>20)
	}
	source, err := text.Decode(string(data))
	if err != nil {
		return nil, err
	}
	flow, err := parseText(source)
	if err != nil {
		return nil, blameNoBreakSpace(source, err)
	}
	return flow, nil
}

func parseText(source string) (*Flow, error) {
	data, err := toJSON(source)
	if err != nil {
		return nil, syntaxError(err)
	}
	var lists struct {
		Parameters []json.RawMessage `json:"parameters"`
		Steps      []json.RawMessage `json:"steps"`
	}
	if err := decodeFields(data, &lists, "parameters and steps"); err != nil {
		return nil, errorAt(rootNode(source), err.Error(), err)
	}
	flow := &Flow{Parameters: make([]Parameter, len(lists.Parameters)), Steps: make([]Step, len(lists.Steps))}
	declared := map[string]bool{}
	for i, raw := range lists.Parameters {
		if err := flow.Parameters[i].parse(raw, declared); err != nil {
			return nil, itemError(source, "parameter", i, err)
		}
	}
	for i, raw := range lists.Steps {
		if err := flow.Steps[i].parse(raw, declared); err != nil {
			return nil, itemError(source, "step", i, err)
		}
	}
	if len(flow.Steps) == 0 {
		return nil, errors.New("it has no steps; list at least one under steps")
	}
	return flow, nil
}

// decodeFields refuses unknown fields, because a misspelt "args" or
// "required" would otherwise change the flow without a word.
func decodeFields(data []byte, into any, fields string) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return nil
	case !isWrongType:
		_, name, _ := strings.Cut(err.Error(), "unknown field ")
		cause := strings.TrimPrefix(err.Error(), "json: ")
		return fieldError{strings.Trim(name, `"`), fmt.Errorf("%s; the fields are %s", cause, fields)}
	case wrong.Field == "":
		return fmt.Errorf("found %s in place of a mapping with %s", wrong.Value, fields)
	}
	want := map[string]string{"bool": "true or false", "slice": "a list", "string": "text"}[wrong.Type.Kind().String()]
	return fieldError{wrong.Field, fmt.Errorf("%s must be %s, found %s", wrong.Field, want, wrong.Value)}
}

// parse reads one parameter and adds its name to declared.
func (p *Parameter) parse(raw []byte, declared map[string]bool) error {
	if err := decodeFields(raw, p, "name, type, required, default and description"); err != nil {
		return err
	}
	if !isParameterName(p.Name) {
		return fmt.Errorf("the name %q must start with a letter, digit or underscore, "+
			"and hold only those, dots and hyphens", p.Name)
	}
	if declared[p.Name] {
		return fmt.Errorf("%q is declared twice", p.Name)
	}
	declared[p.Name] = true
	if !slices.Contains([]string{"", "string", "number", "integer", "boolean", "array", "object"}, p.Type) {
		const advice = "use string, number, integer, boolean, array or object"
		return fieldError{"type", fmt.Errorf("%q has the type %q; %s", p.Name, p.Type, advice)}
	}
	if isAbsent(p.Default) {
		p.Default = nil
	} else if _, err := p.decode(p.Default); err != nil {
		return fieldError{"default", fmt.Errorf("the default of %w", err)}
	}
	return nil
}

func (s *Step) parse(raw []byte, declared map[string]bool) error {
	if err := decodeFields(raw, s, "tool_name, args and description"); err != nil {
		return err
	}
	if strings.TrimSpace(s.ToolName) == "" {
		return errors.New("it has no tool_name")
	}
	if isAbsent(s.Args) {
		s.Args = json.RawMessage("{}")
	}
	if s.Args[0] != '{' {
		return fieldError{"args", errors.New("args must be a mapping from argument names to values")}
	}
	var undeclared string
	check := substitution{value: func(name string) (parameterValue, bool) {
		if !declared[name] && (undeclared == "" || name < undeclared) {
			undeclared = name
		}
		return parameterValue{text: "{{" + name + "}}"}, true
	}}
	if _, err := check.args(s.Args); err != nil {
		return err
	}
	if undeclared != "" {
		return fieldError{"args", fmt.Errorf("{{%s}} names no parameter; declare it under parameters", undeclared)}
	}
	return nil
}

// isAbsent reports a value that was left out or is null.
func isAbsent(raw json.RawMessage) bool {
	return len(raw) == 0 || string(bytes.TrimSpace(raw)) == "null"
}

// Tools returns the names of the tools that the steps call, sorted, each once.
func (f *Flow) Tools() []string {
	tools := make([]string, len(f.Steps))
	for i, step := range f.Steps {
		tools[i] = step.ToolName
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}
