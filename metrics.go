package skilldriver

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/internal/metrics"
	"github.com/skilldriver/skilldriver/mcpserver"
)

// No label holds the name of a skill, repo, subscription or caller. So their number is bounded,
// and none tells of a hidden skill.

type useCounter struct{ *metrics.Metric }

func newUseCounter() useCounter {
	const help = "The searches, loads, reads and resolved flows over MCP."
	return useCounter{metrics.Counter("skilldriver_uses_total", help, "source", "type")}
}

func (c useCounter) count(event mcpserver.Event) {
	var source string
	if event.Skill != nil {
		source = string(event.Skill.Source)
	}
	c.Add(1, source, string(event.Type))
}

// Metrics answers in Prometheus's format, as [Config.HTTP] does at /metrics. It checks no token.
func (a *Agent) Metrics() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		metrics.Write(w, append(a.measure(r.Context()), a.uses.Metric)...)
	})
}

// measure returns the agent's state, as the caller in ctx sees it.
func (a *Agent) measure(ctx context.Context) (all []*metrics.Metric) {
	gauge := func(name, help string, labels ...string) *metrics.Metric {
		made := metrics.Gauge("skilldriver_"+name, help, labels...)
		all = append(all, made)
		return made
	}
	gauge("build_info", "Always 1.", "version").Add(1, a.cfg.Version)
	ready := gauge("ready", "1 once the start has succeeded.").Add(0)
	select {
	case <-a.ready:
		if a.err == nil {
			ready.Add(1)
		}
		gauge("start_duration_seconds", "How long the start took.").Add(a.startTook.Seconds())
	default:
	}

	view := a.View(ctx)
	offered := gauge("skills", "The skills on offer.", "source")
	for skill := range view.All() {
		offered.Add(1, string(skill.Source))
	}
	problems := gauge("problems", "The problems that stand now.", "code", "severity")
	for _, problem := range view.Problems() {
		problems.Add(1, string(problem.Code), string(problem.Severity))
	}
	if at := a.current.Load().catalog.oldestSync(ctx); !at.IsZero() {
		const help = "The last good sync of the subscription that has gone longest without one."
		gauge("catalog_synced_timestamp_seconds", help).Add(float64(at.Unix()))
	}
	return all
}

// oldestSync is zero if there is no catalog, or a subscription has never synced.
func (s *catalogSource) oldestSync(ctx context.Context) time.Time {
	if !s.isOpen() {
		return time.Time{}
	}
	held := s.Subscriptions()
	list, _ := s.Status(ctx) // a catalog that cannot be read is among the problems
	list = slices.DeleteFunc(list, func(status catalog.Status) bool { return !slices.Contains(held, status.ID) })
	if len(list) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(list, func(a, b catalog.Status) int { return a.SyncedAt.Compare(b.SyncedAt) }).SyncedAt
}
