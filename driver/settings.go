package driver

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// settings is a configuration that has been checked, with its lock file read.
type settings struct {
	Config
	gate        []skills.Rule
	lock        *globalskills.Lock
	required    []skills.Spec
	wantedRepos []environment.Repo
	// ignored has a warning for each change that a refresh could not take.
	ignored []skills.Problem
}

func withDefaults(cfg Config) Config {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	if cfg.Home == "" {
		cfg.Home, _ = os.UserHomeDir() // without one, there are no home skills
	}
	cfg.WorkDir = absolute(cfg.WorkDir)
	return cfg
}

// absolute leaves the path as it is if the current directory is gone. Using the
// path then gives the error.
func absolute(path string) string {
	abs, _ := filepath.Abs(path)
	return cmp.Or(abs, path)
}

// checkConfig refuses a configuration that cannot work. It changes nothing.
func checkConfig(cfg Config) (*settings, error) {
	info, err := os.Stat(cfg.WorkDir)
	if err != nil {
		return nil, fmt.Errorf("the working directory must exist: %w", err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("the working directory %s is not a directory", cfg.WorkDir)
	}
	s := &settings{Config: cfg, gate: slices.Clone(cfg.Rules)}
	if cfg.Visible != nil {
		s.gate = append(s.gate, skills.VisibleRule(cfg.Visible))
	}
	if s.required, err = parseRequired(cfg); err != nil {
		return nil, err
	}
	if cfg.LockFile != "" {
		if s.lock, err = globalskills.ReadLock(cfg.LockFile); err != nil {
			return nil, err
		}
	}
	if s.wantedRepos, err = cfg.Environment.Parse(cfg.Host); err != nil {
		return nil, err
	}
	return s, nil
}

func parseRequired(cfg Config) ([]skills.Spec, error) {
	requests, ownerless, invalid := globalskills.Resolve(cfg.RequiredSkills, cfg.Host)
	if len(invalid) > 0 {
		return nil, skills.Errorf(invalid[0].Code, "a required skill cannot be used: %s", invalid[0].Message)
	}
	var specs []skills.Spec
	for _, request := range requests {
		specs = append(specs, request.Specs...)
	}
	return append(specs, ownerless...), nil
}

func (s *settings) isRequired(spec skills.Spec) bool { return slices.Contains(s.required, spec) }
