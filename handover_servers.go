package skilldriver

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/internal/launch"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/skills"
)

// handoverServer is not "skills", under which the user may have registered `serve`.
const handoverServer = "skilldriver"

// configure plans how the harness gets its servers and switches, and learns of the repos below it.
func (h *Handover) configure(ctx context.Context, harnessName string, options []HandoverOption) error {
	a := h.agent
	request := launch.Request{Harness: harnessName, WorkDir: h.Dir, Off: h.skillsToTurnOff()}
	if checkouts := a.run.Checkouts(); len(checkouts) > 1 {
		request.Note = environment.Describe(checkouts)
	}
	if slices.Contains(options, WithMCP) {
		own, err := h.serveSkills(ctx)
		if err != nil {
			return err
		}
		request.Servers = append(request.Servers, own)
	}
	var leftOut []error
	if slices.Contains(options, WithRepoMCP) {
		var servers []launch.Server
		servers, leftOut = h.repoServers(ctx)
		request.Servers = append(request.Servers, servers...)
	}
	if len(request.Servers) > 0 || request.Note != "" || len(request.Off) > 0 {
		temp, err := a.cfg.Cache().Temp(ctx)
		if err != nil {
			return err
		}
		request.TempDir, h.removeTemp = temp.Path(), temp.Close
		plan, err := launch.New(request)
		if err != nil {
			return err
		}
		h.plan = plan
	}
	var problems []Problem
	for _, err := range append(leftOut, h.plan.Warnings...) {
		problems = append(problems, skills.ProblemOf(err, skills.CodeInvalidMCPConfig, skills.SeverityWarning))
	}
	a.tell(new(knownProblems), problems)
	return nil
}

// serveSkills serves this agent on loopback until ctx ends, so that the harness
// starts no second one and needs none of its tokens.
func (h *Handover) serveSkills(ctx context.Context) (launch.Server, error) {
	access := mcpserver.HTTPConfig{Token: rand.Text(), ClientDir: h.Dir}
	listener, err := mcpserver.Listen("127.0.0.1:0", access)
	if err != nil {
		return launch.Server{}, err
	}
	h.background.Go(func() {
		if err := h.agent.MCP().Serve(ctx, listener, access); err != nil {
			h.agent.cfg.Logger.Error("the skills are no longer served", "error", err)
		}
	})
	return launch.Server{
		Name: handoverServer, Permitted: true, URL: "http://" + listener.Addr().String() + "/mcp",
		Headers: map[string]string{"Authorization": "Bearer " + access.Token},
	}, nil
}

// repoServers expands variables from the harness's environment, which lacks skilldriver's tokens.
func (h *Handover) repoServers(ctx context.Context) (servers []launch.Server, leftOut []error) {
	report := h.agent.Report(ctx)
	for _, checkout := range report.Repos {
		for _, declared := range report.MCPServers {
			if !skillfs.Within(filepath.ToSlash(declared.File), filepath.ToSlash(checkout.Dir)) {
				continue
			}
			l, err := declared.Launch().Expand(h.env)
			if !slices.Contains([]string{"stdio", "http", "streamable-http", "sse"}, declared.Transport) {
				err = fmt.Errorf("its transport %.80q is unknown", declared.Transport)
			}
			if err != nil {
				err = fmt.Errorf("the server %.80q of %s is left out: %w", declared.Name, checkout.Name, err)
				leftOut = append(leftOut, err)
				continue
			}
			servers = append(servers, launch.Server{
				Name: declared.Name, Repo: filepath.Base(checkout.Dir), SSE: declared.Transport == "sse",
				Command: l.Command, Args: l.Args, Env: l.Env, Cwd: l.Cwd, URL: l.URL, Headers: l.Headers,
			})
		}
	}
	return servers, leftOut
}

// describeRepos is the note for an MCP client, which works above the checkouts.
func (a *Agent) describeRepos() string {
	if checkouts := a.run.Checkouts(); len(checkouts) > 1 {
		return environment.Describe(checkouts)
	}
	return ""
}
