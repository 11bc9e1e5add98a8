package web

import (
	"encoding/json"

	"github.com/skilldriver/skilldriver/internal/flow"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// flowView is a flow template as a list of steps.
type flowView struct {
	Parameters []flow.Parameter
	Steps      []stepView
	// Fault says why a flow that an earlier release accepted cannot be read now.
	Fault string
}

type stepView struct {
	flow.Step
	// Arguments has a string as its text, and any other value as JSON.
	Arguments map[string]string
}

func readFlow(tx *store.Tx, file store.File) (*flowView, error) {
	data, err := tx.ReadFile(file)
	if err != nil {
		return nil, err
	}
	parsed, err := flow.Parse(data)
	if err != nil {
		return &flowView{Fault: skills.FlowFile + ": " + err.Error()}, nil
	}
	view := &flowView{Parameters: parsed.Parameters}
	for _, step := range parsed.Steps {
		var values map[string]json.RawMessage
		if err := json.Unmarshal(step.Args, &values); err != nil {
			return nil, err
		}
		arguments := make(map[string]string, len(values))
		for name, value := range values {
			shown := string(value)
			_ = json.Unmarshal(value, &shown) // it changes nothing unless the value is a string
			arguments[name] = shown
		}
		view.Steps = append(view.Steps, stepView{step, arguments})
	}
	return view, nil
}
