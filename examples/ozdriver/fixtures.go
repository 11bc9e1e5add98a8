package main

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// useFixtures serves two repos on loopback, and points cfg at them.
func useFixtures(cfg *skilldriver.Config, scratch string) (stop func(), err error) {
	host, err := gittest.NewServer(filepath.Join(scratch, "host"), gittest.Options{})
	if err != nil {
		return nil, err
	}
	_, kitErr := host.Commit("acme/kit", gittest.Commit{Files: gittest.Files{
		".agents/skills/deploy/SKILL.md":     gittest.Skill("deploy", "Release the app: build, tag and roll out."),
		".agents/skills/deploy/checklist.md": "1. Build\n2. Tag\n3. Roll out\n",
		".agents/skills/payroll/SKILL.md":    gittest.Skill("payroll", "No spec names it, so it is never fetched."),
	}})
	_, appErr := host.Commit("acme/app", gittest.Commit{Files: gittest.Files{
		".claude/skills/run-tests/SKILL.md": gittest.Skill("run-tests", "Run this repo's tests."),
		".mcp.json":                         `{"mcpServers": {"database": {"command": "database-mcp"}}}`,
		"README.md":                         "# app\n",
	}})
	if err := errors.Join(kitErr, appErr); err != nil {
		host.Close()
		return nil, err
	}
	cfg.GitBase, cfg.GitEnv = host.URL, gittest.Environ()
	cfg.CacheDir = filepath.Join(scratch, "cache")
	cfg.Repos = []string{"acme/app"}
	cfg.Setup = append(cfg.Setup, "git -C app rev-parse HEAD > app-revision")
	// A harness would ask its account service. The second spec is mistyped, to
	// show that a missing skill is explained and does not stop the run.
	cfg.SkillsFunc = func(context.Context) ([]string, error) {
		return []string{"acme/kit:deploy", "acme/app:run-test"}, nil
	}
	return host.Close, nil
}
