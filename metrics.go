package skilldriver

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/mcpserver"
)

// No label holds the name of a skill, repo, subscription or caller. So their number is bounded,
// and none tells of a hidden skill.

type useCounter struct{ *prometheus.CounterVec }

func newUseCounter() useCounter {
	return useCounter{prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "skilldriver_uses_total", Help: "The searches, loads, reads and resolved flows over MCP.",
	}, []string{"type", "source"})}
}

func (c useCounter) count(event mcpserver.Event) {
	var source string
	if event.Skill != nil {
		source = string(event.Skill.Source)
	}
	c.WithLabelValues(string(event.Type), source).Inc()
}

// Metrics answers in Prometheus's format, as [Config.HTTP] does at /metrics. It checks no token.
func (a *Agent) Metrics() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		all := prometheus.NewRegistry()
		all.MustRegister(a.uses,
			collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		a.measure(r.Context(), all)
		promhttp.HandlerFor(all, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}

// measure adds the agent's state, as the caller in ctx sees it.
func (a *Agent) measure(ctx context.Context, all *prometheus.Registry) {
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		made := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "skilldriver_" + name, Help: help}, labels)
		all.MustRegister(made)
		return made
	}
	gauge("build_info", "Always 1.", "version").WithLabelValues(a.cfg.Version).Set(1)
	ready := gauge("ready", "1 once the start has succeeded.").WithLabelValues()
	select {
	case <-a.ready:
		if a.err == nil {
			ready.Set(1)
		}
		gauge("start_duration_seconds", "How long the start took.").WithLabelValues().Set(a.startTook.Seconds())
	default:
	}

	view := a.View(ctx)
	offered := gauge("skills", "The skills on offer.", "source")
	for skill := range view.All() {
		offered.WithLabelValues(string(skill.Source)).Inc()
	}
	problems := gauge("problems", "The problems that stand now.", "code", "severity")
	for _, problem := range view.Problems() {
		problems.WithLabelValues(string(problem.Code), string(problem.Severity)).Inc()
	}
	if at := a.current.Load().catalog.oldestSync(ctx); !at.IsZero() {
		const help = "The last good sync of the subscription that has gone longest without one."
		gauge("catalog_synced_timestamp_seconds", help).WithLabelValues().Set(float64(at.Unix()))
	}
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
