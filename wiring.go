package skilldriver

import (
	"context"
	"slices"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/settings"
	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/skills"
)

// wiring is what one reading of the settings makes. A refresh makes a new one.
type wiring struct {
	cfg     Config
	rules   []skills.Rule
	listed  []string // the specs of SkillsFrom
	tools   []string
	catalog *catalogSource // nil if the settings name none
	// warnings name the settings whose change takes a restart. It is nil until there has been one.
	warnings *skills.Set
}

// wire makes no request. It keeps what it can of the last wiring.
func wire(ctx context.Context, cfg Config, last *wiring) (*wiring, error) {
	rules, err := skills.PatternRules(cfg.Include, cfg.Exclude)
	if err != nil {
		return nil, ConfigError{err}
	}
	if _, err := cfg.siteTokens(); err != nil {
		return nil, err
	}
	if _, err := cfg.sourcePolicy(); err != nil {
		return nil, err
	}
	if cfg.Visible != nil {
		rules = append(rules, visibleRule(cfg.Visible))
	}
	w := &wiring{cfg: cfg, rules: rules, tools: slices.Concat(cfg.Tools, mcpserver.ToolNames())}
	if cfg.SkillsFrom == last.cfg.SkillsFrom && settings.IsStream(cfg.SkillsFrom) {
		w.listed = last.listed
	} else if w.listed, err = cfg.ListedSkills(); err != nil {
		return nil, err
	}
	w.catalog, err = openCatalog(ctx, cfg, last.catalog)
	return w, err
}

// ListedSkills reads the specs of SkillsFrom, if it is set.
func (c Config) ListedSkills() ([]string, error) {
	if c.SkillsFrom == "" {
		return nil, nil
	}
	return globalskills.ReadSpecList(c.SkillsFrom)
}

func visibleRule(visible func(context.Context, *Skill) bool) skills.Rule {
	return skills.Rule{Hides: func(ctx context.Context, skill *Skill) string {
		if visible(ctx, skill) {
			return ""
		}
		return "the harness hides it from this caller"
	}}
}

func (w *wiring) hasTool(name string) bool { return slices.Contains(w.tools, name) }

func (c Config) environment() environment.Config {
	return environment.Config{
		Repos: c.Repos, Depth: c.Depth, Sparse: c.Sparse, SetupTimeout: c.SetupTimeout, Output: c.SetupOutput,
	}
}

func (w *wiring) driverConfig() driver.Config {
	c := w.cfg
	sequence := driver.Config{
		WorkDir:          c.WorkDir,
		GlobalSkills:     slices.Concat(c.Skills, w.listed),
		GlobalSkillsFunc: c.SkillsFunc,
		RequiredSkills:   c.Require,
		LockFile:         c.Lock,
		Environment:      c.environment(),
		OneShot:          c.OneShot,
		Dirs:             c.Dirs,
		Home:             c.Home,
		NoHome:           c.NoHome,
		Sources:          slices.Concat(w.catalog.sources(), c.Sources),
		Rules:            w.rules,
		HasTool:          w.hasTool,
		Host:             c.Host(),
		CacheDir:         c.CacheDir,
		CacheMaxBytes:    c.CacheMaxSize,
		FetchTimeout:     c.FetchTimeout,
		MaxStale:         c.MaxStale,
		OnEvent:          c.OnStep,
		Logger:           c.Logger,
	}
	if w.warnings != nil {
		sequence.Sources = append(sequence.Sources, w.warnings)
	}
	if !c.NoSetup {
		sequence.Environment.Setup = c.Setup
	}
	if !c.OneShot {
		sequence.Watch, sequence.Follow, sequence.Refresh = !c.NoWatch, true, c.Refresh
	}
	return sequence
}
