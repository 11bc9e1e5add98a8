package skilldriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

type (
	// LockOptions say what [Lock] does. The zero value adds the specs that the file lacks.
	LockOptions = globalskills.LockOptions
	// LockResult is what [Lock] did, or would do.
	LockResult = globalskills.LockResult
)

// Lock pins the global skills that a start with cfg would fetch, in the file
// cfg.Lock or else in skilldriver.lock. It is [globalskills.EditLock] with the
// specs of the settings, of SkillsFunc and of the registry. After an error, the
// result has only its File and Problems.
func Lock(ctx context.Context, cfg Config, options LockOptions) (LockResult, error) {
	result := LockResult{File: cmp.Or(cfg.Lock, globalskills.DefaultLockFile)}
	if _, err := cfg.sourcePolicy(); err != nil {
		return result, err
	}
	lacksToken := cfg.Registry != "" && cfg.RegistryToken.Reveal() == ""
	if lacksToken && options.Prune {
		return result, configErrorf(
			"without SKILLDRIVER_REGISTRY_TOKEN, pruning would drop the pins of the registry's global skills")
	}
	if lacksToken {
		cfg.Registry = ""
	}
	specs, err := cfg.allSpecs(ctx)
	if err != nil {
		return result, err
	}
	result, err = globalskills.EditLock(ctx, cfg.FetchConfig(), result.File, specs, options)
	if lacksToken {
		result.Problems = append(result.Problems, Problem{
			Code: skills.CodeUnpinned, Severity: skills.SeverityWarning,
			Message: "without SKILLDRIVER_REGISTRY_TOKEN, the registry's global skills are left out",
		})
	}
	if errors.Is(err, globalskills.ErrNoSpecs) {
		err = configErrorf("%w; name skills with --skill, --require, --skills-from or --config", err)
	}
	return result, err
}

func (c Config) allSpecs(ctx context.Context) ([]string, error) {
	listed, err := c.ListedSkills()
	if err != nil {
		return nil, err
	}
	var ofFunc, steered []string
	if c.SkillsFunc != nil {
		if ofFunc, err = c.SkillsFunc(ctx); err != nil {
			return nil, fmt.Errorf("the list of global skills cannot be read: %w", err)
		}
	}
	if c.Registry != "" {
		if steered, err = c.registrySpecs(ctx); err != nil {
			return nil, fmt.Errorf(
				"the registry's global skills are not known, so no lock was written or checked: %w", err)
		}
	}
	return slices.Concat(c.Skills, listed, c.Require, ofFunc, steered), nil
}

// registrySpecs returns the global skills that the registry names for the token's agent now.
func (c Config) registrySpecs(ctx context.Context) ([]string, error) {
	settings, err := c.CatalogConfig()
	if err != nil {
		return nil, err
	}
	opened, err := catalog.OpenOrCopy(ctx, settings)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if !settings.Offline {
		if err := opened.Tick(ctx); err != nil {
			return nil, err
		}
	}
	specs, err := opened.Specs(ctx)
	for _, spec := range specs {
		err = errors.Join(err, globalskills.CheckRemote(spec))
	}
	return specs, err
}
