// Ozdriver starts an agent the way a cloud harness does: it fetches a service
// account's global skills, clones the environment and runs its setup. Then it
// plays the agent, listing and loading skills through an MCP client.
//
// With no flags it makes two repos and serves them on loopback. With flags it
// drives real ones:
//
//	go run ./examples/ozdriver --skill OWNER/REPO:SKILL --repo OWNER/REPO
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/skilldriver/skilldriver"
)

func main() {
	cfg := skilldriver.Config{
		GitToken:    skilldriver.NewSecret(os.Getenv("SKILLDRIVER_GIT_TOKEN")),
		GitHubToken: skilldriver.NewSecret(os.Getenv("GITHUB_TOKEN")),
	}
	pflag.StringArrayVar(&cfg.Skills, "skill", nil, "a global skill `SPEC` (repeatable)")
	pflag.StringArrayVar(&cfg.Repos, "repo", nil, "an environment repo, as `OWNER/REPO` (repeatable)")
	pflag.StringArrayVar(&cfg.Setup, "setup", nil, "a setup `COMMAND` (repeatable)")
	pflag.StringVar(&cfg.WorkDir, "workdir", "", "the working `DIR` (default: a temporary one)")
	pflag.StringVar(&cfg.GitBase, "git-base", "", "the `URL` of the git host (default: GitHub)")
	pflag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := drive(ctx, cfg, os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func drive(ctx context.Context, cfg skilldriver.Config, out io.Writer) error {
	scratch, err := os.MkdirTemp("", "ozdriver")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if cfg.WorkDir == "" {
		cfg.WorkDir = filepath.Join(scratch, "work")
		if err := os.Mkdir(cfg.WorkDir, 0o755); err != nil {
			return err
		}
	}
	if len(cfg.Skills)+len(cfg.Repos) == 0 {
		stop, err := useFixtures(&cfg, scratch)
		if err != nil {
			return err
		}
		defer stop()
	}
	cfg.NoHome, cfg.SetupOutput = true, os.Stderr

	agent, err := skilldriver.Start(ctx, cfg)
	if err != nil {
		return err
	}
	defer agent.Close()
	if err := playAgent(ctx, agent, out); err != nil {
		return err
	}
	printReport(out, agent.Report(ctx))
	return nil
}

func printReport(out io.Writer, report skilldriver.Report) {
	fmt.Fprintf(out, "\nReport: started in %.0f ms\n", report.DurationMS)
	for _, step := range report.Steps {
		fmt.Fprintf(out, "  step     %6.1f ms  %s\n", step.DurationMS, step)
	}
	for _, skill := range report.Skills {
		fmt.Fprintf(out, "  skill    %q: %s, %s@%.8s, %q\n",
			skill.Name, skill.Source, skill.Repo, skill.Commit, skill.Path)
	}
	for _, server := range report.MCPServers {
		fmt.Fprintf(out, "  server   %q (%s), for the harness to start\n", server.Name, server.Transport)
	}
	for _, problem := range report.Problems {
		fmt.Fprintf(out, "  problem  %s\n", problem)
	}
}
