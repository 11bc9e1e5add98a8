package skills

import (
	"context"

	"github.com/skilldriver/skilldriver/internal/flow"
)

// Flow is the Parameters and Steps of a flow template. Its method Resolve takes
// JSON values by parameter name, and returns the steps with them filled in.
type Flow = flow.Flow

// Parameter is a value that the caller of a flow template supplies.
type Parameter = flow.Parameter

// Step is one tool call: a ToolName, and Args, which is a JSON object.
type Step = flow.Step

// LoadFlow reads and parses the flow file of a skill. A skill without one gives
// CodeInvalidFlowTemplate.
func LoadFlow(ctx context.Context, content Content) (*Flow, error) {
	file, err := content.Open(ctx, FlowFile)
	if CodeOf(err) == CodeFileNotFound {
		return nil, Errorf(CodeInvalidFlowTemplate,
			"the skill has no %s, so it has no steps; read its instructions instead", FlowFile)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return flow.Read(file)
}

// ParseFlow reads a flow file, YAML or JSON, and checks that it can be
// resolved. Its errors have the code CodeInvalidFlowTemplate.
func ParseFlow(data []byte) (*Flow, error) { return flow.Parse(data) }
