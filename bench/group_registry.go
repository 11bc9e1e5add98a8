package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/client"
)

const registryMethod = `skilldriver registry serve on a SQLite file, with skills of 4 KB on average that the agent can all see, and its rate limit raised.
The floor is a process whose net/http handler returns the same bytes from memory. Clients share the cores with the server.
The memory of an HTTP row is the server's peak over the whole group, with its imports and full syncs; that of a CLI row is the client's.`

const postgresMethod = `The group registry again, with fewer skills, on a PostgreSQL with fsync on that shares the cores and is reached by a Unix socket.
The memory is the registry's alone.`

func raceRegistry(l *lab) error { return l.raceRegistryOn(sqlite, 100_000) }

func racePostgres(l *lab) error {
	if note := l.missing(postgres); note != "" {
		row := &measure.Row{Name: string(postgres), Skipped: note}
		l.Race("list", 1, row).Takes(row, commandTarget)
		return nil
	}
	return l.raceRegistryOn(postgres, 20_000)
}

const commandTarget = 5 * time.Millisecond

func (l *lab) raceRegistryOn(db database, usualSkills int) error {
	skills, note := l.capped(usualSkills, 20, 2, "skills")
	return l.withRegistry(db, corpus.Generate(skills, feedSkillSize), func(r *servedRegistry) error {
		about := fmt.Sprintf(" (%s skills%s)", count(skills), note)
		err := errors.Join(
			r.raceCommand("list"+about, r.listCall),
			r.raceCommand("list with a query", r.queryCall),
			r.raceCommand("get", r.getCall),
			r.racePolls(),
		)
		sync := l.fullSync(start{catalog: filepath.Join(r.dir, "catalog.db"), registry: r.url}, skills)
		l.Race("A full sync from the registry", 1, sync).Rate(sync, skills, 10_000, "skills")
		return errors.Join(err, r.raceWrites(), r.raceImport())
	})
}

// call is one command through each interface, and what its JSON must contain.
type call struct {
	webRequest
	api  func() (any, error)
	cli  []string
	want string
}

func (r *servedRegistry) listCall(i int, _ corpus.Skill) call {
	page := 1 + i*7919%(r.Len/20)
	return call{
		webRequest{method: http.MethodGet, uri: fmt.Sprint(r.route(), "?page=", page)},
		func() (any, error) { return r.agent.List(r.lab.ctx, client.ListRequest{Page: page}) },
		r.cli("list", "--page", fmt.Sprint(page)), fmt.Sprintf(`}],"total":%d,`, r.Len),
	}
}

func (r *servedRegistry) queryCall(_ int, skill corpus.Skill) call {
	return call{
		webRequest{method: http.MethodGet, uri: r.route() + "?q=" + url.QueryEscape(skill.Query())},
		func() (any, error) { return r.agent.List(r.lab.ctx, client.ListRequest{Query: skill.Query()}) },
		r.cli("list", "--query", skill.Query()), r.ids[skill.Name],
	}
}

func (r *servedRegistry) getCall(_ int, skill corpus.Skill) call {
	id := r.ids[skill.Name]
	return call{
		webRequest{http.MethodPost, r.route() + "/get", `{"skillId":"` + id + `"}`},
		func() (any, error) { return r.agent.Get(r.lab.ctx, id) },
		r.cli("get", id), `\n#` + skill.Name + `\n`,
	}
}

// check looks at the JSON without its white space.
func (c call) check(answer []byte, err error) error {
	if err != nil {
		return err
	}
	return contains(strings.Join(strings.Fields(string(answer)), ""), c.want)
}

// withFloor asks the registry each call once, and starts a server that repeats
// the answers. race gets a client of each.
func (r *servedRegistry) withFloor(calls []call, race func(ours, floor *webClient)) error {
	ours := r.lab.webClient(r.url, r.AgentToken)
	defer ours.CloseIdleConnections()
	answers := map[string]string{}
	for _, c := range calls {
		body, _, err := ours.do(c.webRequest)
		if err := c.check(body, err); err != nil {
			return err
		}
		answers[c.uri+c.body] = string(body)
	}
	args, err := r.lab.bare("http", answers)
	if err != nil {
		return err
	}
	server, err := r.lab.listen(args...)
	if err != nil {
		return err
	}
	floor := r.lab.webClient(server.url, r.AgentToken)
	defer floor.CloseIdleConnections()
	race(ours, floor)
	_, err = server.stop()
	return err
}

const floorName = "floor: a bare handler"

func (r *servedRegistry) raceCommand(title string, makeCall func(int, corpus.Skill) call) error {
	var calls []call
	for i, skill := range r.Sample(100) {
		calls = append(calls, makeCall(i, skill))
	}
	row := func(name string, do func(call) ([]byte, measure.Sample, error)) *measure.Row {
		return &measure.Row{Name: name, Run: func(round int) (measure.Sample, error) {
			c := calls[round%len(calls)]
			answer, sample, err := do(c)
			return sample, c.check(answer, err)
		}}
	}
	return r.withFloor(calls, func(ours, floor *webClient) {
		overHTTP := row("HTTP", ours.timed)
		r.rows = append(r.rows, overHTTP)
		r.lab.Race(title, r.lab.quickRuns()/4+1, overHTTP, row("Go client", timedAPI), row("CLI", r.timedCLI), row(floorName, floor.timed)).
			Takes(overHTTP, commandTarget)
	})
}

func (c *webClient) timed(call call) (answer []byte, sample measure.Sample, err error) {
	sample, err = measure.Timed(func() (err error) {
		answer, _, err = c.do(call.webRequest)
		return err
	})
	return answer, sample, err
}

func timedAPI(c call) ([]byte, measure.Sample, error) {
	start := time.Now()
	result, err := c.api()
	sample := measure.Sample{Time: time.Since(start)}
	answer, encoded := json.Marshal(result)
	return answer, sample, errors.Join(err, encoded)
}

func (r *servedRegistry) timedCLI(c call) ([]byte, measure.Sample, error) {
	out, used, err := r.lab.exec(r.dir, c.cli...)
	return []byte(out), used.sample(), err
}

func (r *servedRegistry) racePolls() error {
	const clients = 16
	l, each := r.lab, r.lab.few(250)
	version, err := r.latestVersion()
	if err != nil {
		return err
	}
	poll := call{webRequest: pollSince(version), want: `"has_more":false,"removed_ids":[],"skills":[]`}
	row := func(name string, web *webClient) *measure.Row {
		return &measure.Row{Name: name, Run: func(int) (measure.Sample, error) {
			return measure.InParallel(clients, func(int) (err error) {
				for i := 0; i < each && err == nil; i++ {
					answer, _, failed := web.do(poll.webRequest)
					err = poll.check(answer, failed)
				}
				return err
			})
		}}
	}
	return r.withFloor([]call{poll}, func(ours, floor *webClient) {
		polls := row("HTTP", ours)
		title := fmt.Sprintf("%s unchanged feed polls by %d clients", count(clients*each), clients)
		l.Race(title, l.runs, polls, row(floorName, floor)).Rate(polls, clients*each, 2000, "polls")
	})
}

func pollSince(version int64) webRequest {
	return webRequest{method: http.MethodGet, uri: fmt.Sprint(feed.SkillsPath(subscription), "?since_version=", version)}
}

// latestVersion asks for one from the future, as after a restored backup.
func (r *servedRegistry) latestVersion() (int64, error) {
	web := r.lab.webClient(r.url, r.AgentToken)
	defer web.CloseIdleConnections()
	body, _, err := web.do(pollSince(1 << 40))
	if err != nil {
		return 0, err
	}
	var page feed.Page
	if err = json.Unmarshal(body, &page); err == nil && !page.Active {
		err = errors.New("the subscription is revoked, so its polls would be empty for the wrong reason")
	}
	return page.LatestVersion, err
}
