package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/metrics"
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
	requests := metrics.Histogram("skilldriver_registry_request_duration_seconds",
		"The requests to this replica, and their times.", "code", "route")
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		workspace, err := a.workspaceMetrics(w, r)
		if err != nil {
			a.refuse(w, r, err)
			return
		}
		metrics.Write(w, append(workspace, requests)...)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, answer := time.Now(), &statusRecorder{ResponseWriter: w}
		mux.ServeHTTP(answer, r)
		// The mux sets the pattern, which holds no id or name of the request's.
		requests.Add(time.Since(began).Seconds(), strconv.Itoa(cmp.Or(answer.status, http.StatusOK)), r.Pattern)
	})
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// workspaceMetrics admits an administrator, and counts what is in their own workspace.
func (a *API) workspaceMetrics(w http.ResponseWriter, r *http.Request) ([]*metrics.Metric, error) {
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
	gauge := func(name, help string, value int64) *metrics.Metric {
		return metrics.Gauge("skilldriver_registry_"+name, help).Add(float64(value))
	}
	return []*metrics.Metric{
		gauge("agents", "The workspace's agents.", agents),
		gauge("active_agents", "The workspace's agents that have synced in the last five minutes.", active),
		gauge("blocks", "The workspace's blocks.", int64(len(blocks))),
	}, err
}
