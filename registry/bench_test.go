package registry_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// lone is the content of a skill with only a SKILL.md, made when it is read.
type lone struct {
	skills.Content
	size int
}

func (l lone) Files(context.Context) ([]skills.File, error) {
	return []skills.File{{Path: skills.MainFile, Size: int64(l.size)}}, nil
}

func (l lone) Open(context.Context, string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(strings.Repeat("Do a step\n", l.size/10))), nil
}

func synthetic(count, size int) []skills.Skill {
	random := rand.New(rand.NewPCG(1, 2))
	list := make([]skills.Skill, count)
	for i := range list {
		words := make([]string, 25)
		for j := range words {
			words[j] = strconv.FormatInt(1e6+random.Int64N(20_000)*7919, 36)
		}
		list[i] = skills.Skill{Name: fmt.Sprintf("%s-%d", words[0], i), Description: strings.Join(words, " "), Content: lone{size: size}}
	}
	return list
}

// median times one request at a time.
func median(b *testing.B, request func(i int)) {
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		request(len(times))
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
}

func perSecond(b *testing.B, url, token string) {
	b.SetParallelism(8)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if answer := send("GET", url, token, ""); answer.status != http.StatusOK {
				b.Error(answer.body)
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
}

// BenchmarkFloor is a request that does no work, through the same client.
func BenchmarkFloor(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	b.Run("request", func(b *testing.B) { median(b, func(int) { send("GET", server.URL, "", "") }) })
	b.Run("poll", func(b *testing.B) { perSecond(b, server.URL, "") })
}

// BenchmarkRegistry goes through HTTP to 100,000 skills of 4 KB, or BENCH_SKILLS, which the agent
// can all see. Client and server share the process.
func BenchmarkRegistry(b *testing.B) {
	count := 100_000
	if text := os.Getenv("BENCH_SKILLS"); text != "" {
		count = got(strconv.Atoi(text))
	}
	for _, name := range []string{"sqlite", "postgres"} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b, registry.Config{DB: databases[name](b), RateLimit: 1e6})
			list := synthetic(count, 4000)
			start := time.Now()
			done, _, err := w.Publish(w.ctx, "team", list)
			check(b, err)
			b.Logf("published %d skills in %v", count, time.Since(start))
			check(b, w.Entitle(w.ctx, "team", "ant"))
			// One statement stands in for a SetSkill of each skill.
			execSQL(b, w.cfg.DB, "UPDATE skills SET visibility = 'workspace'")
			start = time.Now()
			same(b, "visible skills", got(w.ant.List(w.ctx, client.ListRequest{})).Total, count)
			b.Logf("the first list took %v", time.Since(start))
			benchmarkCommands(b, w, list, done)
			benchmarkFeed(b, w, count)
		})
	}
}

func benchmarkCommands(b *testing.B, w *world, list []skills.Skill, done []registry.Published) {
	spread := func(i int) int { return i * 7919 % len(list) }
	b.Run("list", func(b *testing.B) {
		median(b, func(i int) { got(w.ant.List(w.ctx, client.ListRequest{Page: 1 + spread(i)/20})) })
	})
	b.Run("list-q", func(b *testing.B) {
		median(b, func(i int) {
			got(w.ant.List(w.ctx, client.ListRequest{Query: strings.Fields(list[spread(i)].Description)[9]}))
		})
	})
	b.Run("get", func(b *testing.B) { median(b, func(i int) { got(w.ant.Get(w.ctx, done[spread(i)].ID)) }) })
	id := w.create(w.ant, "mine").ID
	b.Run("update-then-list", func(b *testing.B) {
		median(b, func(i int) {
			got(w.ant.Update(w.ctx, client.UpdateRequest{SkillID: id, Name: new(strconv.Itoa(i))}))
			got(w.ant.List(w.ctx, client.ListRequest{}))
		})
	})
}

func benchmarkFeed(b *testing.B, w *world, count int) {
	b.Run("poll", func(b *testing.B) {
		since := got(w.Workspaces(w.ctx))[0].Version
		perSecond(b, fmt.Sprintf("%s%s?since_version=%d", w.url, feed.SkillsPath("team"), since), w.setup.AgentToken)
	})
	// Here the workspace has changed since the last poll, but the subscription has not.
	b.Run("poll-behind", func(b *testing.B) {
		perSecond(b, fmt.Sprintf("%s%s?since_version=%d", w.url, feed.SkillsPath("team"), count), w.setup.AgentToken)
	})
	b.Run("full-feed", func(b *testing.B) {
		for b.Loop() {
			for m := w.mirror(w.setup.AgentToken, "team"); m.step().HasMore; {
				clear(m.skills)
			}
		}
		b.ReportMetric(float64(count*b.N)/b.Elapsed().Seconds(), "skills/s")
	})
}
