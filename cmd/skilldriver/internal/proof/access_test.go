//go:build unix

package proof

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/skills"
)

var accessSeeds = flag.Int("access.seeds", 2, "how many sequences TestAccess runs for each host")

// TestAccess draws what happens at a host and how agents start, all on one
// cache, and compares what each agent gets with [accessModel].
func TestAccess(t *testing.T) {
	const stepsForEachSource = 50
	for host, setup := range accessSetups {
		for seed := range *accessSeeds {
			t.Run(fmt.Sprint(host, "/seed=", seed), func(t *testing.T) {
				t.Parallel()
				w := accessNewWorld(t, uint64(seed))
				sources := setup(w)
				for range stepsForEachSource * len(sources) {
					if w.random.IntN(4) == 0 {
						w.changeHost()
					} else {
						w.runAgent(accessPick(w.random, sources))
					}
				}
			})
		}
	}
}

type accessWorld struct {
	t        *testing.T
	random   *rand.Rand
	cacheDir string
	servers  map[*accessSource]*accessServer
	// limitSince is when time last passed. A limit on age lets through what was confirmed since.
	limitSince time.Time
	story      []string

	// mu guards what the servers read of host.
	mu        sync.Mutex
	host      accessHost
	publishes []func()
}

// An accessServer is a run that lasts, and reads next at each refresh.
type accessServer struct {
	*driver.Run
	next driver.Config
}

func accessNewWorld(t *testing.T, seed uint64) *accessWorld {
	return &accessWorld{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), cacheDir: t.TempDir(), limitSince: time.Now(),
		servers: map[*accessSource]*accessServer{}, host: accessHost{edition: 1, refused: map[string]bool{}},
	}
}

func accessPick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

func (w *accessWorld) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// onChange has publish called now, and whenever the skill changes or is deleted.
func (w *accessWorld) onChange(publish func()) {
	w.publishes = append(w.publishes, publish)
	publish()
}

func (w *accessWorld) answerTo(token string) (down, refused bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.host.down, w.host.refused[token]
}

func (w *accessWorld) changeHost() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch accessPick(w.random, []string{"access", "access", "access", "outage", "outage", "skill", "skill", "time"}) {
	case "access":
		token := accessPick(w.random, []string{"first", "second"})
		w.host.refused[token] = !w.host.refused[token] && w.random.IntN(3) > 0
	case "outage":
		w.host.down = !w.host.down && w.random.IntN(3) > 0
	case "skill":
		w.host.deleted = !w.host.deleted && w.random.IntN(3) == 0
		w.host.edition++
		for _, publish := range w.publishes {
			publish()
		}
	case "time":
		w.limitSince = time.Now()
		time.Sleep(100 * time.Millisecond)
		w.story = append(w.story, "time passes")
	}
	w.story = append(w.story, fmt.Sprintf("the hosts are %+v", w.host))
}

func (w *accessWorld) drawClient(source *accessSource) accessClient {
	client := accessClient{
		token:   accessPick(w.random, source.tokens),
		offline: w.random.IntN(3) == 0,
		locked:  source.canLock && w.random.IntN(3) == 0,
		refresh: source.canRefresh && w.random.IntN(3) == 0,
	}
	// A run that lasts would ask its host at a time of its own, once its copy is too old.
	if !client.refresh && w.random.IntN(3) == 0 {
		client.maxStale = time.Since(w.limitSince)
	}
	return client
}

func (w *accessWorld) runAgent(source *accessSource) {
	client := w.drawClient(source)
	cfg := driver.Config{WorkDir: w.t.TempDir(), NoHome: true, CacheDir: w.cacheDir, MaxStale: client.maxStale}
	span := accessSpan{begin: time.Now()}
	if opened := source.configure(&cfg, client); opened != nil {
		defer opened.Close()
	}
	var report driver.Report
	switch server := w.servers[source]; {
	case !client.refresh:
		report = w.start(cfg)
	case server == nil:
		report, client.refresh = w.startServer(source, cfg), false
	default:
		cfg.WorkDir = server.WorkDir()
		server.next = cfg
		w.check(server.Refresh(w.t.Context()))
		report = server.Report(w.t.Context())
	}
	span.end = time.Now()

	got := accessResultOf(report)
	want, sure := source.model.expect(&w.host, client, span)
	want.stale = want.stale && (source.warnsOffline || !client.offline)
	if client.offline && !source.warnsOffline {
		got.stale = false // an earlier failure may still be reported
	}
	if source.expiresFirst && client.maxStale > 0 && (client.offline || w.host.down || client.token == "") {
		got.denied = got.denied || want.denied
	}
	w.story = append(w.story, fmt.Sprintf("%s %+v gets %s", source.name, client, got))
	if sure && got != want {
		w.t.Fatalf("%s\nbut should get %s\n%v %s", strings.Join(w.story, "\n"), want, report.Problems, report.Error)
	}
}

func (w *accessWorld) start(cfg driver.Config) driver.Report {
	run, err := driver.Start(w.t.Context(), cfg)
	if err != nil {
		return driver.Report{Problems: []skills.Problem{skills.ProblemOf(err, "", skills.SeverityError)}}
	}
	defer func() { w.check(run.Close()) }()
	return run.Report(w.t.Context())
}

func (w *accessWorld) startServer(source *accessSource, cfg driver.Config) driver.Report {
	server := &accessServer{}
	cfg.Reload = func(context.Context) (driver.Config, error) { return server.next, nil }
	var err error
	server.Run, err = driver.Start(w.t.Context(), cfg)
	w.check(err)
	w.t.Cleanup(func() { w.check(server.Close()) })
	w.servers[source] = server
	return server.Report(w.t.Context())
}

func accessResultOf(report driver.Report) (result accessResult) {
	for _, skill := range report.Skills {
		_, _ = fmt.Sscanf(skill.Description, "edition %d", &result.edition) // any other text leaves it at 0
	}
	for _, problem := range report.Problems {
		switch problem.Code {
		case skills.CodeStale, skills.CodeSyncFailed:
			result.stale = result.stale || result.edition > 0
		case skills.CodeRepoDenied, skills.CodeRevoked:
			result.denied = true
		default:
		}
	}
	return result
}
