package catalog

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/skills"
)

const benchPageSize = 1000

// prose makes text whose words follow Zipf's law, as those of real text do.
type prose struct{ zipf *rand.Zipf }

func (p prose) text(size int) string {
	var out strings.Builder
	for words := 1; out.Len() < size; words++ {
		out.WriteString("w" + strconv.FormatUint(p.zipf.Uint64()*7919, 36))
		if words%40 == 0 {
			out.WriteString(".\n\n")
		}
		out.WriteByte(' ')
	}
	return out.String()
}

// benchWorld serves count skills of 4 KB, with random ids and names, from pages
// that are encoded beforehand. Each later request changes one skill.
func benchWorld(b *testing.B, count int) (w *world, pagesDir string) {
	w, pagesDir = worldIn(b, b.TempDir(), 0), b.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	p := prose{rand.NewZipf(random, 1.1, 2, 50_000)}
	bodies := p.text(1 << 22)
	var changing feed.Skill
	for since := 0; since < count; since += benchPageSize {
		page := feed.Page{Active: true, LatestVersion: int64(since + benchPageSize), HasMore: since+benchPageSize < count}
		for i := range benchPageSize {
			at := random.IntN(len(bodies) - 4096)
			changing = feed.Skill{
				ID: fmt.Sprintf("%016x", random.Uint64()), Name: fmt.Sprint(skills.FoldName(p.text(12)), since+i), Description: p.text(200),
				Kind: "knowledge", Tags: strings.Fields(p.text(8)), Version: "1", Source: "acme", UpdatedAt: time.Unix(1e9, 0),
				Content: bodies[at : at+4096],
			}
			page.Skills = append(page.Skills, changing)
		}
		data, err := json.Marshal(page)
		w.must(err)
		w.must(os.WriteFile(filepath.Join(pagesDir, strconv.Itoa(since)), data, 0o600))
	}
	w.SetIntercept(func(out http.ResponseWriter, r *http.Request) bool {
		since, _ := strconv.Atoi(r.URL.Query().Get("since_version"))
		switch {
		case r.URL.Path == feed.WhoAmIPath:
			return false
		case since < count:
			http.ServeFile(out, r, filepath.Join(pagesDir, strconv.Itoa(since)))
		default:
			_ = json.NewEncoder(out).Encode(feed.Page{Active: true, LatestVersion: int64(since + 1), Skills: []feed.Skill{changing}})
		}
		return true
	})
	return w, pagesDir
}

func BenchmarkCatalog(b *testing.B) {
	for _, count := range []int{1000, 10_000, 30_000, 100_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			w, pagesDir := benchWorld(b, count)
			benchFullSync(b, w, pagesDir, count)
			c := w.tick(w.open("token", "team"))
			benchWarmStart(b, w, c)
			benchQueries(b, w, c)
		})
	}
}

func benchFullSync(b *testing.B, w *world, pagesDir string, count int) {
	perSkill := func(name string, do func(path string)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				dir := b.TempDir()
				do(filepath.Join(dir, "file"))
				b.StopTimer()
				w.must(os.RemoveAll(dir))
				b.StartTimer()
			}
			b.ReportMetric(float64(count*b.N)/b.Elapsed().Seconds(), "skills/s")
		})
	}
	perSkill("full-sync", func(path string) { w.must(syncOnce(b, w, path)) })
	perSkill("full-sync-floor-copy-the-feed-to-a-file", func(path string) {
		out, err := os.Create(path)
		w.must(err)
		defer out.Close()
		for since := 0; since < count; since += benchPageSize {
			page, err := os.Open(filepath.Join(pagesDir, strconv.Itoa(since)))
			w.must(err)
			_, err = io.Copy(struct{ io.Writer }{out}, page)
			w.must(err)
			w.must(page.Close())
		}
		w.must(out.Sync())
	})
}

func syncOnce(b *testing.B, w *world, path string) error {
	c, err := Open(b.Context(), Config{Path: path, Client: w.client("token"), Subscriptions: []string{"team"}})
	if err != nil {
		return err
	}
	defer c.Close()
	return c.Tick(b.Context())
}

func benchWarmStart(b *testing.B, w *world, c *Catalog) {
	start := func(name string, query func(*skills.View)) {
		b.Run(name, func(b *testing.B) {
			var view *skills.View
			for b.Loop() {
				warm, err := Open(b.Context(), Config{Path: w.path, Subscriptions: []string{"team"}})
				w.must(err)
				view = skills.NewManager(warm).View(b.Context(), skills.Filter{})
				query(view)
				w.must(warm.Close())
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "live-MB")
			runtime.KeepAlive(view)
		})
	}
	start("open-to-first-list", firstPage)
	start("open-to-first-search", func(view *skills.View) { view.Search(b.Context(), "w0 w63z", 10) })
	floor := func(name, query string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				w.must(c.read(b.Context(), func(t *tx) { t.each([]any{new(sql.RawBytes)}, func() {}, query) }))
			}
		})
	}
	floor("open-floor-read-the-blocks", `SELECT entries FROM blocks`)
	floor("open-floor-of-a-row-for-each-skill", `SELECT sort_key FROM skills`)
}

func firstPage(view *skills.View) {
	listed := 0
	for range view.All() {
		if listed++; listed == 100 {
			break
		}
	}
}

func benchQueries(b *testing.B, w *world, c *Catalog) {
	ctx, manager := b.Context(), skills.NewManager(c)
	view := func() *skills.View { return manager.View(ctx, skills.Filter{}) }
	some := w.set(c).All()[500]
	for _, query := range []struct {
		name string
		do   func()
	}{
		{"list", func() { firstPage(view()) }},
		{"get", func() {
			skill, err := view().Get(some.ID)
			w.must(err)
			_, err = skill.Content.Document(ctx)
			w.must(err)
		}},
		{"search", func() { view().Search(ctx, some.Description[:20], 10) }},
		{"query-floor-revocation-check", func() { w.set(c) }},
		{"one-skill-delta", func() { w.tick(c) }},
		{"one-skill-delta-and-reload", func() { w.set(w.tick(c)) }},
		{"one-skill-delta-and-search", func() { w.tick(c); view().Search(ctx, some.Name, 10) }},
	} {
		b.Run(query.name, func(b *testing.B) {
			query.do()
			for b.Loop() {
				query.do()
			}
		})
	}
}
