package skilldriver

import (
	"context"
	"fmt"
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
}

// wire makes no request. It keeps what it can of the last wiring.
func wire(ctx context.Context, cfg Config, last *wiring) (*wiring, error) {
	rules, err := skills.PatternRules(cfg.Include, cfg.Exclude)
	if err != nil {
		return nil, ConfigError{err}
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

func (w *wiring) driverConfig() driver.Config {
	c := w.cfg
	sequence := driver.Config{
		WorkDir:          c.WorkDir,
		GlobalSkills:     slices.Concat(c.Skills, w.listed),
		GlobalSkillsFunc: c.SkillsFunc,
		RequiredSkills:   c.Require,
		LockFile:         c.Lock,
		Environment:      environment.Config{Repos: c.Repos, SetupTimeout: c.SetupTimeout, Output: c.SetupOutput},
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
	if !c.NoSetup {
		sequence.Environment.Setup = c.Setup
	}
	if !c.OneShot {
		sequence.Watch, sequence.Follow, sequence.Refresh = !c.NoWatch, true, c.Refresh
	}
	return sequence
}

// reload offers the driver the configuration that a new start would have.
func (a *Agent) reload(ctx context.Context) (driver.Config, error) {
	cfg, err := a.cfg.reloaded()
	if err != nil {
		return driver.Config{}, err
	}
	var problems []Problem
	for _, name := range settings.KeepFixed(a.cfg, &cfg) {
		problems = append(problems, Problem{
			Code: skills.CodeRefreshIncomplete, Severity: skills.SeverityWarning,
			Message: fmt.Sprintf("--%s has changed, which takes a restart", name),
		})
	}
	next, err := wire(ctx, cfg, a.current.Load())
	if err != nil {
		return driver.Config{}, err
	}
	a.offered = next
	sequence := next.driverConfig()
	if len(problems) > 0 {
		sequence.Sources = append(sequence.Sources, skills.NewSet(nil, problems))
	}
	return sequence, nil
}

// refreshed runs after each refresh. refusal is why the driver kept the last configuration.
func (a *Agent) refreshed(ctx context.Context, _ *driver.Run, refusal error) {
	<-a.announced
	if err := a.settle(refusal == nil); err != nil {
		a.cfg.Logger.Warn("a catalog could not be closed", "error", err)
	}
	if file := a.current.Load().cfg.Report; file != "" {
		if err := writeReport(file, a.Report(ctx), replace); err != nil {
			a.cfg.Logger.Warn("the report is out of date", "error", err)
		}
	}
	if a.cfg.OnProblems != nil {
		a.tell(&a.known, a.View(ctx).Problems())
	}
}

// settle takes or drops the offered wiring, and closes the catalog that is then unused.
func (a *Agent) settle(taken bool) error {
	unused := a.offered
	if unused == nil {
		return nil
	}
	a.offered = nil
	if taken {
		unused = a.current.Swap(unused)
	}
	if unused.catalog == a.current.Load().catalog {
		return nil
	}
	return unused.catalog.Close()
}
