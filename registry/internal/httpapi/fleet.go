package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

const (
	maxReportSize = 8 << 20
	// activeWithin is how lately an agent must have synced to count as active.
	activeWithin = 5 * time.Minute
)

type usageInput struct{ Body feed.Usage }

type usageReceipt struct{}

func (a *API) mountUsage() {
	op := huma.Operation{
		OperationID: "report-usage", Summary: "Tell which revisions an agent has and loads", Tags: []string{"Feed"},
		Method: http.MethodPost, Path: feed.UsagePath, MaxBodyBytes: maxReportSize,
	}
	route(a, op, nil, func(ctx context.Context, c call, in *usageInput) (*usageReceipt, error) {
		return &usageReceipt{}, a.Fleet.Report(ctx, c.Caller, in.Body)
	})
}

// Measure adds GET /metrics to mux, and returns mux with its requests counted and timed.
func (a *API) Measure(mux *http.ServeMux) http.Handler {
	requests := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "skilldriver_registry_request_duration_seconds", Help: "The requests to this replica, and their times.",
	}, []string{"route", "code"})
	process := prometheus.NewRegistry()
	process.MustRegister(requests,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		workspace, err := a.workspaceMetrics(w, r)
		if err != nil {
			a.refuse(w, r, err)
			return
		}
		promhttp.HandlerFor(prometheus.Gatherers{process, workspace}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
	// The mux sets the pattern, which holds no id or name of the request's.
	byRoute := promhttp.WithLabelFromRequest("route", func(r *http.Request) string { return r.Pattern })
	return promhttp.InstrumentHandlerDuration(requests, mux, byRoute)
}

// workspaceMetrics admits an administrator, and counts what is in their own workspace.
func (a *API) workspaceMetrics(w http.ResponseWriter, r *http.Request) (prometheus.Gatherer, error) {
	c, err := a.authenticate(w, r)
	if err != nil {
		return nil, err
	}
	if err := c.RequireAdministrator(); err != nil {
		return nil, err
	}
	var agents, active int64
	var blocks []store.Block
	err = a.DB.Query(r.Context(), c.Workspace.ID, func(tx *store.Tx) (err error) {
		if blocks, err = tx.Blocks(); err == nil {
			agents, active, err = tx.CountAgents(time.Now().Add(-activeWithin))
		}
		return err
	})
	gauges := prometheus.NewRegistry()
	add := func(name, help string, value int64) {
		options := prometheus.GaugeOpts{Name: "skilldriver_registry_" + name, Help: help}
		gauges.MustRegister(prometheus.NewGaugeFunc(options, func() float64 { return float64(value) }))
	}
	add("agents", "The workspace's agents.", agents)
	add("active_agents", "The workspace's agents that have synced in the last five minutes.", active)
	add("blocks", "The workspace's blocks.", int64(len(blocks)))
	return gauges, err
}
