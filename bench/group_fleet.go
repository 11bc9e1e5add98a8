package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

const fleetMethod = `One replica of skilldriver registry serve, on a new database for each row; PostgreSQL has fsync on. The agents are Go clients
inside the benchmark, each with a connection of its own, and share the cores with the server and the database. The memory is the registry's alone.`

const (
	fleetSkills = 100
	fleetMemory = 300e6
	// fleetTimeout ends a run in which the registry has stalled.
	fleetTimeout = 5 * time.Minute
)

func raceFleet(l *lab) error {
	all := corpus.Generate(l.few(fleetSkills), feedSkillSize)
	race := func(title string, limit time.Duration, run func(context.Context, *servedRegistry) (measure.Sample, error)) *measure.Table {
		table := l.Race(title, 1, l.onEachDatabase(all, func(r *servedRegistry) (measure.Sample, error) {
			ctx, cancel := context.WithTimeout(l.ctx, fleetTimeout)
			defer cancel()
			return run(ctx, r)
		})...)
		for _, row := range table.Rows {
			table.Takes(row, limit)
		}
		return table
	}
	slow := race(fmt.Sprintf("The slowest revocation while %d slow clients download skills of %s",
		l.few(slowClients), measure.Bytes(int64(l.few(slowSkillBytes)))), time.Second, revokeBesideSlowClients)
	// Base64 alone takes 16.8 s on such a link.
	thin := race(fmt.Sprintf("%d agents, each on 10 Mbit/s, all fetch a skill of %s",
		l.few(thinLinks), measure.Bytes(int64(l.few(thinSkillBytes)))), 25*time.Second, fetchOnThinLinks)
	for _, table := range []*measure.Table{slow, thin} {
		for _, row := range table.Rows {
			table.Memory(row, fleetMemory)
		}
	}
	race(fmt.Sprintf("The 99th percentile of a poll and a report together, at 10,000 a minute (%s turns of %s agents)",
		count(l.timedAgents()), count(l.few(pollingAgents))), 100*time.Millisecond, pollAndReport)
	return nil
}

// publishLarge makes a subscription of one skill with a file of random bytes, which it returns.
func (r *servedRegistry) publishLarge(ctx context.Context, name string, size int) ([]byte, error) {
	data := make([]byte, size)
	_, _ = rand.Read(data) // it never fails
	dir := filepath.Join(r.dir, name)
	if err := corpus.WriteFile(filepath.Join(dir, skills.MainFile), gittest.Skill(name, "Large.")); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "data.bin"), data, 0o644); err != nil {
		return nil, err
	}
	var list []skills.Skill
	for _, s := range skills.Scan(ctx, skills.ScanConfig{Dir: dir, Layout: skills.Collection}).All() {
		list = append(list, *s)
	}
	published, problems, err := r.admin.Publish(ctx, name, list)
	if len(published) != 1 {
		return nil, errors.Join(err, fmt.Errorf("%s was not published: %v", name, problems))
	}
	return data, r.admin.Entitle(ctx, name, registry.Everyone)
}

// link is one agent's connection, which carries so many bytes a second.
type link struct {
	http.Transport
	bytesPerSecond rate.Limit
}

const linkBurst = 64 << 10

func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.Transport.RoundTrip(request)
	if err == nil {
		response.Body = slowBody{response.Body, request.Context(), rate.NewLimiter(l.bytesPerSecond, linkBurst)}
	}
	return response, err
}

type slowBody struct {
	io.ReadCloser
	ctx   context.Context
	limit *rate.Limiter
}

func (b slowBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p[:min(len(p), linkBurst/2)])
	if waited := b.limit.WaitN(b.ctx, n); waited != nil {
		return n, waited
	}
	return n, err
}

const (
	slowClients    = 50
	slowSkills     = 3
	slowSkillBytes = 50 << 20
	slowLink       = 100e3 // bytes a second
)

// revokeBesideSlowClients revokes from the moment that the clients ask until each has its first bytes, and a little longer.
func revokeBesideSlowClients(ctx context.Context, r *servedRegistry) (slowest measure.Sample, err error) {
	for i := range slowSkills {
		if _, err := r.publishLarge(ctx, fmt.Sprint("large-", i), r.lab.few(slowSkillBytes)); err != nil {
			return slowest, err
		}
	}
	downloading, stop := context.WithCancel(ctx)
	clients := r.lab.few(slowClients)
	begun := make(chan struct{}, clients)
	downloads, downloading := errgroup.WithContext(downloading)
	for i := range clients {
		downloads.Go(func() error { return r.downloadSlowly(downloading, fmt.Sprint("large-", i%slowSkills), begun) })
	}
	for left := r.lab.few(10); left > 0 && err == nil && downloading.Err() == nil; {
		var sample measure.Sample
		sample, err = r.revoke(ctx)
		slowest.Time = max(slowest.Time, sample.Time)
		if len(begun) == clients {
			left--
		}
		time.Sleep(50 * time.Millisecond)
	}
	stop()
	return slowest, errors.Join(err, downloads.Wait(), ctx.Err())
}

// downloadSlowly reads a page until ctx ends.
func (r *servedRegistry) downloadSlowly(ctx context.Context, subscription string, begun chan<- struct{}) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+feed.SkillsPath(subscription), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+r.AgentToken)
	slow := &link{bytesPerSecond: slowLink}
	defer slow.CloseIdleConnections()
	response, err := slow.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("a slow client got %s", response.Status)
	}
	begun <- struct{}{}
	if _, err = io.Copy(io.Discard, response.Body); ctx.Err() != nil {
		return nil
	}
	return err
}

// revoke times an entitlement's withdrawal until the agent knows, and then gives it back.
func (r *servedRegistry) revoke(ctx context.Context) (measure.Sample, error) {
	version, err := r.latestVersion()
	if err != nil {
		return measure.Sample{}, err
	}
	sample, err := measure.Timed(func() error {
		if err := r.admin.Withdraw(ctx, subscription, registry.Everyone); err != nil {
			return err
		}
		page, err := r.agent.Feed(ctx, subscription, version)
		if err == nil && page.Active {
			return errors.New("the subscription is still active")
		}
		return err
	})
	return sample, errors.Join(err, r.admin.Entitle(ctx, subscription, registry.Everyone))
}

const (
	thinLinks      = 24
	thinSkillBytes = 15 << 20
	thinLink       = 10e6 / 8
)

func fetchOnThinLinks(ctx context.Context, r *servedRegistry) (measure.Sample, error) {
	data, err := r.publishLarge(ctx, "large", r.lab.few(thinSkillBytes))
	if err != nil {
		return measure.Sample{}, err
	}
	return measure.InParallel(r.lab.few(thinLinks), func(int) error {
		thin := &link{bytesPerSecond: thinLink}
		defer thin.CloseIdleConnections()
		agent, err := client.New(client.Config{URL: r.url, Token: r.AgentToken, Transport: thin})
		if err != nil {
			return err
		}
		page, err := agent.Feed(ctx, "large", -1)
		if err != nil {
			return err
		}
		hasData := func(f feed.File) bool { return bytes.Equal(f.Data, data) }
		if len(page.Skills) != 1 || !slices.ContainsFunc(page.Skills[0].Files, hasData) {
			return errors.New("the page lacks the skill's file")
		}
		return nil
	})
}
