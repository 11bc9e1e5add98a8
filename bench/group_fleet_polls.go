package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
)

const (
	pollingAgents = 10_000
	// pollGap spreads them over a minute.
	pollGap = time.Minute / pollingAgents
)

// timedAgents is how many have their turn within the patience. With -patience 1m, all do.
func (l *lab) timedAgents() int { return min(l.few(pollingAgents), max(int(l.patience/pollGap), 1)) }

// pollAndReport starts each agent on schedule, however slow the registry is, and times it from then.
// Each has the most to do: it connects, is behind, gets its steering, and reports holdings and loads.
func pollAndReport(ctx context.Context, r *servedRegistry) (measure.Sample, error) {
	version, err := r.latestVersion()
	if err != nil {
		return measure.Sample{}, err
	}
	agents := make([]*client.Client, r.lab.few(pollingAgents))
	for i := range agents {
		token, err := r.admin.AddAgent(ctx, fmt.Sprint("agent-", i), r.HumanID, registry.ReadOnly)
		if err != nil {
			return measure.Sample{}, err
		}
		own := &http.Transport{}
		defer own.CloseIdleConnections()
		if agents[i], err = client.New(client.Config{URL: r.url, Token: token.Secret, Transport: own}); err != nil {
			return measure.Sample{}, err
		}
	}
	if _, err := r.create("elsewhere"); err != nil {
		return measure.Sample{}, err
	}
	var loads []feed.Load
	for _, skill := range r.Sample(3) {
		loads = append(loads, feed.Load{ID: r.ids[skill.Name], Count: 1})
	}
	agents = agents[:r.lab.timedAgents()]
	start, times := time.Now().Add(time.Second/4), make([]time.Duration, len(agents))
	_, err = measure.InParallel(len(agents), func(i int) error {
		due := start.Add(time.Duration(i) * pollGap)
		time.Sleep(time.Until(due))
		err := syncAndReport(ctx, agents[i], version, loads)
		times[i] = time.Since(due)
		return err
	})
	slices.Sort(times)
	return measure.Sample{Time: times[len(times)*99/100]}, errors.Join(err, r.checkLoads(ctx, len(agents)*len(loads)))
}

func syncAndReport(ctx context.Context, agent *client.Client, since int64, loads []feed.Load) error {
	page, err := agent.FeedSteered(ctx, subscription, since, feed.NoSteering)
	if err != nil {
		return err
	}
	if !page.Active || page.Steering == nil {
		return errors.New("the page is revoked, or has no steering")
	}
	holdings := &feed.Holdings{Subscriptions: []feed.Position{{ID: subscription, Version: page.LatestVersion}}}
	return agent.ReportUsage(ctx, feed.Usage{Run: "bench", Sequence: 1, Holdings: holdings, Loads: loads})
}

func (r *servedRegistry) checkLoads(ctx context.Context, want int) error {
	usage, err := r.admin.Usage(ctx, registry.UsageQuery{})
	if err != nil {
		return err
	}
	var loads int64
	for _, skill := range usage.Skills {
		loads += skill.Loads
	}
	if loads != int64(want) {
		return fmt.Errorf("the registry counts %d loads of %d", loads, want)
	}
	return nil
}
