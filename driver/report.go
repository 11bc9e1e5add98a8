package driver

import (
	"context"
	"slices"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/skills"
)

// ReportVersion is the version of a [Report]'s JSON form.
const ReportVersion = 1

// Report is the account of a start.
type Report struct {
	Version int `json:"version"`
	// Error is why the start failed, if it did.
	Error      string                 `json:"error,omitempty"`
	DurationMS float64                `json:"duration_ms"`
	Steps      []Step                 `json:"steps"`
	Repos      []environment.Checkout `json:"repos"`
	// MCPServers are those that the repos' .mcp.json files declare. Whether to
	// start them is up to the harness.
	MCPServers []environment.MCPServer `json:"mcp_servers"`
	Skills     []skills.Skill          `json:"skills"`
	Problems   []skills.Problem        `json:"problems"`
}

// Report returns the start's steps, with the skills and problems as they are
// now. Call it before Close.
func (r *Run) Report(ctx context.Context) Report {
	r.catchUp()
	view := r.view(ctx)
	steps, tookMS := r.steps.snapshot()
	report := Report{
		Version: ReportVersion, DurationMS: tookMS,
		Steps:      append([]Step{}, steps...),
		Repos:      append([]environment.Checkout{}, r.Checkouts()...),
		MCPServers: []environment.MCPServer{},
		Skills:     slices.AppendSeq([]skills.Skill{}, view.All()),
		Problems:   append([]skills.Problem{}, view.Problems()...),
	}
	if err := r.Err(); err != nil {
		report.Error = err.Error()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, repo := range r.state.repos {
		report.MCPServers = append(report.MCPServers, repo.servers...)
	}
	return report
}
