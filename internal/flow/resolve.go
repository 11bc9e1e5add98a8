package flow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/problem"
)

var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{\s*([\pL\pN_][\pL\pM\pN_.-]*)\s*\}\}`)
})

// placeholderName returns the name in a string that is exactly one placeholder.
func placeholderName(text string) (string, bool) {
	if !strings.HasPrefix(text, "{{") {
		return "", false
	}
	match := placeholderPattern().FindStringSubmatch(text)
	if match == nil || match[0] != text {
		return "", false
	}
	return match[1], true
}

func isParameterName(name string) bool {
	found, ok := placeholderName("{{" + name + "}}")
	return ok && found == name
}

// Resolve checks params and returns the steps with the placeholders replaced.
// It executes nothing.
//
// A string that is exactly one placeholder becomes the parameter's JSON value.
// Values are never searched for placeholders. A null counts as not given. Where
// an optional parameter has no value, an argument or list item that is exactly
// its placeholder is left out, and within other text it is empty.
//
// One error names every parameter at fault. Its code is problem.MissingParameter if
// any is missing, and else problem.InvalidParameter.
func (f *Flow) Resolve(params map[string]json.RawMessage) ([]Step, error) {
	values, err := f.bind(params)
	if err != nil {
		return nil, err
	}
	fill := substitution{value: func(name string) (parameterValue, bool) {
		value, ok := values[name]
		return value, ok
	}}
	steps := slices.Clone(f.Steps)
	for i := range steps {
		if steps[i].Args, err = fill.args(steps[i].Args); err != nil {
			return nil, problem.Errorf(problem.InvalidParameter, "step %d: %v", i+1, err)
		}
	}
	return steps, nil
}

// parameterValue is a value by itself, and as it reads within other text.
type parameterValue struct {
	decoded any
	text    string
}

func (f *Flow) bind(params map[string]json.RawMessage) (map[string]parameterValue, error) {
	values := map[string]parameterValue{}
	unknown := maps.Clone(params)
	var names, missing, faults []string
	for _, p := range f.Parameters {
		names = append(names, p.Name)
		delete(unknown, p.Name)
		raw := params[p.Name]
		if isAbsent(raw) {
			raw = p.Default
		}
		if isAbsent(raw) {
			if p.Required {
				missing = append(missing, fmt.Sprintf("%q (%s)", p.Name, cmp.Or(p.Type, "any type")))
			}
			continue
		}
		value, err := p.decode(raw)
		if err != nil {
			faults = append(faults, err.Error())
		}
		values[p.Name] = value
	}
	if len(unknown) > 0 {
		given := slices.Sorted(maps.Keys(unknown))
		faults = append(faults, fmt.Sprintf("unknown parameters %.64q; the flow takes %q", given, names))
	}
	if len(missing) > 0 {
		faults = slices.Insert(faults, 0, "give a value for "+strings.Join(missing, ", "))
		return nil, problem.Errorf(problem.MissingParameter, "%s", strings.Join(faults, "; "))
	}
	if len(faults) > 0 {
		return nil, problem.Errorf(problem.InvalidParameter, "%s", strings.Join(faults, "; "))
	}
	return values, nil
}

// decode checks raw against the parameter's type.
func (p Parameter) decode(raw json.RawMessage) (parameterValue, error) {
	decoded, err := decodeValue(raw)
	if err != nil {
		return parameterValue{}, fmt.Errorf("%q is not JSON: %w", p.Name, err)
	}
	if number, ok := decoded.(json.Number); ok && p.Type == "integer" {
		// Many clients hold all numbers as floats, and write 3 as 3.0.
		if whole, fraction, _ := strings.Cut(number.String(), "."); strings.Trim(fraction, "0") == "" {
			decoded = json.Number(whole)
		}
	}
	found := typeOf(decoded)
	if p.Type != "" && p.Type != found && (p.Type != "number" || found != "integer") {
		return parameterValue{}, fmt.Errorf("%q must have the type %s, not %s", p.Name, p.Type, found)
	}
	if text, ok := decoded.(string); ok {
		return parameterValue{decoded, text}, nil
	}
	text, err := encodeValue(decoded)
	return parameterValue{decoded, string(text)}, err
}

func typeOf(value any) string {
	switch value := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case json.Number:
		if strings.ContainsAny(value.String(), ".eE") {
			return "number"
		}
		return "integer"
	}
	return "object"
}

// substitution replaces placeholders in decoded values. It keeps its first error.
type substitution struct {
	value func(name string) (parameterValue, bool)
	size  int
	err   error
}

func (s *substitution) args(raw json.RawMessage) (json.RawMessage, error) {
	template, err := decodeValue(raw)
	if err != nil {
		return nil, err
	}
	const depthOfArgs = 3 // in the file, in steps, in a step
	args, _ := s.fill(template, depthOfArgs)
	if s.err != nil {
		return nil, s.err
	}
	return encodeValue(args)
}

// fill reports false for a lone placeholder whose parameter has no value.
func (s *substitution) fill(template any, depth int) (any, bool) {
	if depth > MaxDepth {
		s.err = cmp.Or(s.err, fmt.Errorf("args nests deeper than %d levels", MaxDepth))
		return nil, false
	}
	switch template := template.(type) {
	case string:
		if name, ok := placeholderName(template); ok {
			value, ok := s.lookUp(name)
			return value.decoded, ok
		}
		return s.text(template), true
	case []any:
		list := make([]any, 0, len(template))
		for _, item := range template {
			if value, ok := s.fill(item, depth+1); ok {
				list = append(list, value)
			}
		}
		return list, true
	case map[string]any:
		return s.object(template, depth), true
	}
	return template, true
}

func (s *substitution) object(template map[string]any, depth int) map[string]any {
	object := make(map[string]any, len(template))
	for key, item := range template {
		key = s.text(key)
		value, ok := s.fill(item, depth+1)
		if !ok {
			continue
		}
		if _, twice := object[key]; twice {
			s.err = cmp.Or(s.err, fmt.Errorf("two keys of one object become %.64q", key))
		}
		object[key] = value
	}
	return object
}

func (s *substitution) text(template string) string {
	if !strings.Contains(template, "{{") {
		return template
	}
	return placeholderPattern().ReplaceAllStringFunc(template, func(placeholder string) string {
		value, _ := s.lookUp(strings.TrimSpace(strings.Trim(placeholder, "{}")))
		return value.text
	})
}

func (s *substitution) lookUp(name string) (parameterValue, bool) {
	value, ok := s.value(name)
	s.size += len(value.text)
	if s.size > MaxResolvedSize {
		tooLarge := fmt.Errorf("the substituted values come to more than %d MiB; pass smaller ones", MaxResolvedSize>>20)
		s.err = cmp.Or(s.err, tooLarge)
		return parameterValue{}, false
	}
	return value, ok
}
