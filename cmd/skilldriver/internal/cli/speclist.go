package cli

import (
	"context"
	"os"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills"
)

// globalSpecs returns the specs of --skill and --skills-from.
func (a *app) globalSpecs(context.Context) ([]string, error) { return a.withListed(a.settings.skills) }

func (a *app) withListed(specs []string) ([]string, error) {
	if a.settings.skillsFrom == "" {
		return specs, nil
	}
	listed, err := globalskills.ReadSpecList(a.settings.skillsFrom)
	return slices.Concat(specs, listed), err
}

// rereadSpecs returns a function that gives the first specs once, and from then
// on reads them from their files.
func (a *app) rereadSpecs(first []string) func(context.Context) ([]string, error) {
	config, started := a.settings.config, false
	return func(ctx context.Context) ([]string, error) {
		if !started || isStream(config) || isStream(a.settings.skillsFrom) {
			started = true
			return first, nil
		}
		if config == "" || a.flags.Changed("skill") {
			return a.globalSpecs(ctx)
		}
		file, err := readConfig(config)
		if err != nil {
			return nil, err
		}
		return a.withListed(file["skill"])
	}
}

// isStream reports a pipe or device, which a second reading would find empty.
func isStream(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.Mode().IsRegular()
}
