package skills_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	flows "github.com/skilldriver/skilldriver/internal/flow"
	"github.com/skilldriver/skilldriver/skills"
)

const orderFlow = `parameters:
  - {name: item, type: string, required: true}
  - {name: count, type: integer, required: true}
  - {name: gift, type: boolean, default: false}
  - {name: note}
steps:
  - tool_name: tap
  - tool_name: input_text
    args:
      text: "{{count}} × {{ item }}{{note}}"
      count: {{count}}
      note: "{{note}}"
      flags: ["{{gift}}", "{{note}}"]
`

func resolveFlow(template, params string) (string, error) {
	flow, err := skills.ParseFlow([]byte(template))
	if err != nil {
		return "", err
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal([]byte(params), &values); err != nil {
		return "", err
	}
	steps, err := flow.Resolve(values)
	if err != nil {
		return "", err
	}
	return string(steps[len(steps)-1].Args), nil
}

func flowWithArgs(args string) string {
	return "parameters: [{name: a}, {name: b}]\nsteps:\n- tool_name: t\n  args: " + args
}

func ExampleFlow_Resolve() {
	flow, err := skills.ParseFlow([]byte(`
parameters:
  - {name: city, type: string, required: true}
  - {name: days, type: integer, default: 3}
steps:
  - tool_name: forecast
    args: {title: "Weather in {{city}}", days: "{{days}}"}
`))
	if err != nil {
		panic(err)
	}
	steps, _ := flow.Resolve(map[string]json.RawMessage{"city": json.RawMessage(`"Oslo"`)})
	fmt.Println(steps[0].ToolName, string(steps[0].Args))
	// Output: forecast {"days":3,"title":"Weather in Oslo"}
}

func TestFlowResolves(t *testing.T) {
	for _, c := range []struct{ name, flow, params, want string }{
		{"defaults and absent values", orderFlow, `{"item": "tea", "count": 2.0, "gift": null}`,
			`{"count":2,"flags":[false],"text":"2 × tea"}`},
		{"values stay as they are", orderFlow, `{"item": "\"{{count}}\" $1", "count": 9007199254740993, "note": {"a": "<{{item}}>"}}`,
			`{"count":9007199254740993,"flags":[false,{"a":"<{{item}}>"}],"note":{"a":"<{{item}}>"},"text":"9007199254740993 × \"{{count}}\" $1{\"a\":\"<{{item}}>\"}"}`},
		{"scalars as written", flowWithArgs(`{pin: 0123, day: 2027-01-02, v: 1.10, tel: +4712, c: no, t: True, n: ~}`), `{}`,
			`{"c":"no","day":"2027-01-02","n":null,"pin":"0123","t":true,"tel":"+4712","v":1.10}`},
		{"other braces are text", flowWithArgs(`{x: "{{.Go}} {{a + b}} {{{a}}}"}`), `{"a": 1}`, `{"x":"{{.Go}} {{a + b}} {1}"}`},
		{"keys", flowWithArgs(`{"x-{{a}}": 1}`), `{"a": "y"}`, `{"x-y":1}`},
		{"aliases", "steps:\n- {tool_name: t, args: &base {x: 1, y: 2}}\n- {tool_name: t, args: *base}\n---\n", `{}`, `{"x":1,"y":2}`},
		{"JSON", "{\n\t\"steps\": [{\"tool_name\": \"t\", \"args\": {\"x\": \"\\ud83d\\ude00\\/\"}}]}", `{}`, `{"x":"😀/"}`},
	} {
		if got, err := resolveFlow(c.flow, c.params); err != nil || got != c.want {
			t.Errorf("%s:\n got %s, %v\nwant %s", c.name, got, err, c.want)
		}
	}
}

func TestFlowErrorsNameTheCause(t *testing.T) {
	aliases := "{k0: &k0 [x, x, x, x, x, x, x, x]"
	for i := 1; i < 12; i++ {
		aliases += fmt.Sprintf(", k%d: &k%[1]d [%s]", i, strings.Repeat(fmt.Sprintf("*k%d,", i-1), 8))
	}
	for _, c := range []struct{ flow, params, want string }{
		{orderFlow, `{"gift": 1}`, `missing_parameter: give a value for "item" (string), "count" (integer); "gift" must have the type boolean`},
		{orderFlow, `{"item": "tea", "count": 1.5}`, `invalid_parameter: "count" must have the type integer, not number`},
		{orderFlow, `{"item": "tea", "count": 1, "gfit": true}`, `invalid_parameter: unknown parameters ["gfit"]; the flow takes ["item" "count" "gift" "note"]`},
		{flowWithArgs(`{"{{a}}": 1, x: 2}`), `{"a": "x"}`, `two keys of one object become "x"`},
		{flowWithArgs(`{x: "{{a}}{{a}}{{b}}"}`), `{"b": 1, "a": "` + strings.Repeat("x", flows.MaxResolvedSize/2) + `"}`, "more than 4 MiB"},
		{"", `{}`, "invalid_flow_template: it has no steps"},
		{"- tool_name: t", `{}`, "found array in place of a mapping with parameters and steps"},
		{"steps: [{tool_name: t, arg: {}}]", `{}`, `step 1: unknown field "arg"; the fields are tool_name, args`},
		{"steps: [{args: {}}]", `{}`, "step 1: it has no tool_name"},
		{"steps: [{tool_name: t}]\n---\nsteps: []", `{}`, "first YAML document"},
		{"parameters: [{name: a, required: maybe}]", `{}`, "parameter 1: required must be true or false"},
		{"parameters: [{name: a}, {name: a}]", `{}`, `parameter 2: "a" is declared twice`},
		{"parameters: [{name: a b}]", `{}`, `the name "a b" must`},
		{"parameters: [{name: a, type: text}]", `{}`, `has the type "text"`},
		{"parameters: [{name: a, type: string, default: 1}]", `{}`, `the default of "a" must have the type string`},
		{flowWithArgs(`[1]`), `{}`, "args must be a mapping"},
		{flowWithArgs(`{x: "{{c}}"}`), `{}`, "{{c}} names no parameter"},
		{flowWithArgs(`{x: 1, x: 2}`), `{}`, `line 4: the key "x" is given twice`},
		{flowWithArgs("\n    x: {{a}} more"), `{}`, "starts with {{"},
		{flowWithArgs(`&loop {x: *loop}`), `{}`, "64 levels"},
		{flowWithArgs(aliases + "}"), `{}`, "expands to more than 4 MiB"},
		{flowWithArgs(`{<<: {x: 1}}`), `{}`, "<< is not supported"},
		{strings.Repeat("#", flows.MaxSize+1), `{}`, "larger than 1 MiB"},
	} {
		if _, err := resolveFlow(c.flow, c.params); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %s", c.flow, err, c.want)
		}
	}
}

func TestFlowErrorsHaveTheirLine(t *testing.T) {
	const step = "steps:\n  - tool_name: tap\n"
	for text, want := range map[string]int{
		step + "  - tool_name: tap\n    args: {x: '{{gfit}}'}\n":   4,
		step + "  - args: {}\n":                                    3,
		step + "    argz: {}\n":                                    3,
		step + "    args: {x: 1,\n      x: 2}\n":                   4,
		step + "inputs: []\n":                                      3,
		step + "parameters: none\n":                                3,
		step + "parameters:\n  - name: n\n    type: text\n":        5,
		step + "parameters:\n  - name: n\n    required: perhaps\n": 5,
		"{\n\"steps\": [],\n\"more\": 1}":                          3,
	} {
		_, err := skills.ParseFlow([]byte(text))
		if problem := skills.ProblemOf(err, skills.CodeInternal, skills.SeverityError); problem.Line != want {
			t.Errorf("%q: want line %d, got %+v", text, want, problem)
		}
	}
}

func TestFlowDepthLimit(t *testing.T) {
	for _, prefix := range []string{"", "# YAML\n"} {
		for depth, ok := range map[int]bool{flows.MaxDepth: true, flows.MaxDepth + 1: false} {
			lists := strings.Repeat("[", depth-4) + "1" + strings.Repeat("]", depth-4)
			_, err := skills.ParseFlow([]byte(prefix + `{"steps": [{"tool_name": "t", "args": {"x": ` + lists + `}}]}`))
			if (err == nil) != ok {
				t.Errorf("%q at depth %d: %v", prefix, depth, err)
			}
		}
	}
}

func TestFlowAsEditorsSaveIt(t *testing.T) {
	want, _ := skills.ParseFlow([]byte(orderFlow))
	if tools := want.Tools(); !reflect.DeepEqual(tools, []string{"input_text", "tap"}) {
		t.Errorf("tools = %v", tools)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(orderFlow)
	for _, text := range []string{wide, "\ufeff" + strings.ReplaceAll(orderFlow, "\n", "\r\n")} {
		if got, err := skills.ParseFlow([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.20q: %v, %v", text, got, err)
		}
	}
}

func TestFlowNeverRereadsAValue(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"{{a}}", "{{b}}", "{{", "}}", `"`, `\`, "$1"}))
	rapid.Check(t, func(t *rapid.T) {
		a, b := strings.Join(rapid.SliceOf(piece).Draw(t, "a"), ""), piece.Draw(t, "b")
		params, _ := json.Marshal(map[string]string{"a": a, "b": b})
		args, err := resolveFlow(flowWithArgs(`{whole: "{{a}}", mixed: "{{a}}{{b}}!"}`), string(params))
		var got struct{ Whole, Mixed string }
		if err != nil || json.Unmarshal([]byte(args), &got) != nil || got.Whole != a || got.Mixed != a+b+"!" {
			t.Fatalf("got %s, %v", args, err)
		}
	})
}

// A flow that parses must survive the trip through JSON, as it makes through a
// registry, and resolve to JSON objects or fail with a parameter's error.
func FuzzFlow(f *testing.F) {
	f.Add(orderFlow, `{"item": "tea", "count": 2}`)
	f.Add(flowWithArgs(`&a {x: [*a], <<: [{y: !!int z}]}`), `{"a": [1]}`)
	f.Add(`{"steps": [{"tool_name": "t", "args": null}]}`, `{}`)
	f.Fuzz(func(t *testing.T, template, params string) {
		flow, err := skills.ParseFlow([]byte(template))
		if err != nil {
			if skills.CodeOf(err) != skills.CodeInvalidFlowTemplate {
				t.Fatal(err)
			}
			return
		}
		encoded, err := json.Marshal(flow)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := skills.ParseFlow(encoded); err != nil && len(encoded) <= flows.MaxSize {
			t.Fatalf("%s: %v", encoded, err)
		}
		var values map[string]json.RawMessage
		_ = json.Unmarshal([]byte(params), &values) // anything else means no parameters
		steps, err := flow.Resolve(values)
		if code := skills.CodeOf(err); err != nil && code != skills.CodeMissingParameter && code != skills.CodeInvalidParameter {
			t.Fatal(err)
		}
		for _, step := range steps {
			if !json.Valid(step.Args) || step.Args[0] != '{' {
				t.Fatalf("args = %s", step.Args)
			}
		}
	})
}
