package globalskills

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// benchRepos are a skills repo, a monorepo and a collection. Each has the skill s0007.
var benchRepos = []struct {
	name          string
	skills, files int
}{{"skills", 40, 320}, {"monorepo", 40, 6000}, {"collection", 6000, 0}}

func benchFiles(skillCount, fileCount int) gittest.Files {
	files := gittest.Files{}.Fill("src", fileCount, 64)
	for i := range skillCount {
		name := fmt.Sprintf("s%04d", i)
		files["skills/"+name+"/SKILL.md"] = ok(name) + strings.Repeat("Some instructions.\n", 300)
		files["skills/"+name+"/refs.md"] = name
	}
	return files
}

// replay answers a repeated request from memory, which takes git's own work out of a measurement.
func replay() gittest.Fault {
	var answers sync.Map
	return func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		body, _ := io.ReadAll(r.Body)
		answer, ok := answers.Load(string(body))
		if !ok {
			recorder := httptest.NewRecorder()
			r.Body = io.NopCloser(bytes.NewReader(body))
			git.ServeHTTP(recorder, r)
			answer, _ = answers.LoadOrStore(string(body), recorder.Body.Bytes())
		}
		_, _ = w.Write(answer.([]byte))
	}
}

// BenchmarkFetch times one named skill. "floor" repeats the requests of a cold
// start and discards the answers. On the "wan" link git does its work for each
// request; "client" has neither a delay nor git, and shows our own share.
func BenchmarkFetch(b *testing.B) {
	const spec = "acme/kit:s0007"
	for _, repo := range benchRepos {
		for _, link := range []string{"wan", "client"} {
			b.Run(repo.name+"/"+link, func(b *testing.B) {
				options := gittest.Options{Fault: replay()}
				if link == "wan" {
					options = gittest.WAN()
				}
				w := newWorld(b, options)
				w.Push(kit, gittest.Commit{Files: benchFiles(repo.skills, repo.files)})
				w.fetch(spec)
				cold, lock := w.Requests(""), w.lock(spec)
				b.Run("floor", func(b *testing.B) { benchFloor(b, w, cold) })
				b.Run("cold", func(b *testing.B) { benchStart(b, w, spec, true) })
				b.Run("warm", func(b *testing.B) { benchStart(b, w, spec, false) })
				w.cfg.Lock = lock
				b.Run("locked-cold", func(b *testing.B) { benchStart(b, w, spec, true) })
				b.Run("locked-warm", func(b *testing.B) { benchStart(b, w, spec, false) })
			})
		}
	}
}

// BenchmarkFetchAll shows that the cost of "*" grows in step with the collection.
func BenchmarkFetchAll(b *testing.B) {
	for _, count := range []int{400, 4000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w := newWorld(b, gittest.Options{Fault: replay()})
			w.Push(kit, gittest.Commit{Files: benchFiles(count, 0)})
			lock := w.lock("acme/kit:*")
			b.Run("cold", func(b *testing.B) { benchStart(b, w, "acme/kit:*", true) })
			b.Run("warm", func(b *testing.B) { benchStart(b, w, "acme/kit:*", false) })
			w.cfg.Lock = lock
			b.Run("locked-warm", func(b *testing.B) { benchStart(b, w, "acme/kit:*", false) })
		})
	}
}

func benchStart(b *testing.B, w *world, spec string, cold bool) {
	request := w.requests(spec)[0]
	must(b, Fetch(b.Context(), w.cfg, request).Close())
	w.Reset()
	b.ReportAllocs()
	for b.Loop() {
		if cold {
			w.emptyCache()
		}
		result := Fetch(b.Context(), w.cfg, request)
		if len(result.Set.All()) == 0 {
			b.Fatal(result.Set.Problems())
		}
		must(b, result.Close())
	}
	b.ReportMetric(float64(w.Stats("").Requests)/float64(b.N), "requests/op")
	b.ReportMetric(float64(w.Stats("").Bytes)/float64(b.N), "wire-B/op")
}

func benchFloor(b *testing.B, w *world, requests []gittest.Request) {
	defer http.DefaultClient.CloseIdleConnections()
	for b.Loop() {
		for _, r := range requests {
			request, err := http.NewRequest(r.Method, w.URL+r.Path, strings.NewReader(r.Body))
			must(b, err)
			request.Header = r.Header
			response, err := http.DefaultClient.Do(request)
			must(b, err)
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
	}
}
