package skilldriver

import (
	"context"
	"time"

	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/skills"
)

// lastReportWait is how long an agent that is closing waits for its registry.
const lastReportWait = time.Second

// noteUse tells the metrics, the registry and the harness of a use over MCP.
func (a *Agent) noteUse(ctx context.Context, event mcpserver.Event) {
	a.uses.count(event)
	isLoad := event.Type == mcpserver.EventLoad || event.Type == mcpserver.EventResolve
	if source := a.current.Load().catalog; isLoad && source.reports() {
		source.CountLoad(event.Skill)
	}
	if a.cfg.OnUse != nil {
		a.cfg.OnUse(ctx, event)
	}
}

func (s *catalogSource) reports() bool { return s.isOpen() && !s.settings.NoUsage }

// beginReports is for an agent whose start is over, so that its skills are all there.
func (s *catalogSource) beginReports(manager *skills.Manager) {
	if s.reports() {
		s.ReportUsageOf(manager)
	}
}

func (a *Agent) sendLastReport(source *catalogSource) {
	if !source.reports() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastReportWait)
	defer cancel()
	if err := source.SendUsage(ctx); err != nil {
		a.cfg.Logger.Info("the last usage report was not sent", "error", err)
	}
}
