package skilldriver

import (
	"context"
	"fmt"
	"slices"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/internal/settings"
	"github.com/skilldriver/skilldriver/skills"
)

// Refresh does now what [Config.Refresh] does at an interval, and waits for it.
// If the new configuration cannot work, the error says why, and the last good
// one stays.
func (a *Agent) Refresh(ctx context.Context) error { return a.run.Refresh(ctx) }

// reload offers the driver the configuration that a new start would have.
func (a *Agent) reload(ctx context.Context) (driver.Config, error) {
	cfg, err := a.cfg.reloaded()
	if err != nil {
		return driver.Config{}, err
	}
	var warnings []Problem
	for _, name := range settings.KeepFixed(a.cfg, &cfg) {
		warnings = append(warnings, Problem{
			Code: skills.CodeRefreshIncomplete, Severity: skills.SeverityWarning,
			Message: fmt.Sprintf("--%s has changed, which takes a restart", name),
		})
	}
	last := a.current.Load()
	next, err := wire(ctx, cfg, last)
	if err != nil {
		return driver.Config{}, err
	}
	next.warnings = last.warnings
	if !slices.Equal(warnings, last.warnings.Problems()) {
		next.warnings = skills.NewSet(nil, warnings)
	}
	a.offered = next
	return next.driverConfig(), nil
}

// refreshed runs after each refresh. refusal is why the driver kept the last configuration.
func (a *Agent) refreshed(ctx context.Context, _ *driver.Run, refusal error) {
	<-a.announced
	last := a.current.Load()
	if err := a.settle(refusal == nil); err != nil {
		a.cfg.Logger.Warn("a catalog could not be closed", "error", err)
	}
	now := a.current.Load()
	toolsChanged := !slices.Equal(now.tools, last.tools) || now.catalog.canWrite() != last.catalog.canWrite()
	if toolsChanged {
		a.Skills().SetRules(now.rules...) // they are in force already, but this tells the clients
	}
	if now.cfg.Report != "" {
		if err := writeReport(now.cfg.Report, a.Report(ctx), replace); err != nil {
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
	a.current.Load().catalog.beginReports(a.Skills())
	a.sendLastReport(unused.catalog)
	return unused.catalog.Close()
}
