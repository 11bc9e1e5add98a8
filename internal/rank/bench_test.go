package rank

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// A corpus is a collection to measure on: real skills if SEARCH_DATA is set, else made-up words.
type corpus struct {
	name           string
	size, bodySize int
}

var corpora = []corpus{{"4000", 4000, 9250}, {"100000", 100_000, 500}}

func (c corpus) load(tb testing.TB) (items []*Doc, keywords []string) {
	pool, keywords := madeUp(2500)
	if os.Getenv("SEARCH_DATA") != "" {
		pool, keywords = readData[Doc](tb, "search.pool.jsonl.gz"), nil
		for _, q := range readData[judgedQuery](tb, "search.queries.jsonl.gz") {
			if q.Form != "task" {
				keywords = append(keywords, q.Query)
			}
		}
	}
	for i := range c.size {
		d := pool[i%len(pool)]
		d.Name = fmt.Sprintf("%s-%d", d.Name, i)
		if c.bodySize < 1000 {
			d.Body = d.Body[:min(len(d.Body), c.bodySize)]
		}
		items = append(items, &d)
	}
	return items, keywords
}

// madeUp returns documents and queries whose words follow Zipf's law.
func madeUp(n int) (docs []Doc, queries []string) {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := make([]string, 80_000)
	for i := range vocabulary {
		for range 3 + random.IntN(8) {
			vocabulary[i] += string(rune('a' + random.IntN(26)))
		}
	}
	zipf := rand.NewZipf(random, 1.3, 40, uint64(len(vocabulary)-1))
	text := func(size int) string {
		var b strings.Builder
		for b.Len() < size {
			b.WriteString(vocabulary[zipf.Uint64()] + " ")
		}
		return b.String()
	}
	for range n {
		docs = append(docs, Doc{Name: text(12), Description: text(250), Body: text(corpora[0].bodySize)})
		queries = append(queries, text(25))
	}
	return docs, queries
}

func eachCorpus(b *testing.B, run func(b *testing.B, items []*Doc, keywords []string)) {
	for _, c := range corpora {
		b.Run(c.name, func(b *testing.B) {
			items, keywords := c.load(b)
			b.ReportAllocs()
			run(b, items, keywords)
		})
	}
}

func heapMB() float64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / 1e6
}

func BenchmarkBuild(b *testing.B) {
	eachCorpus(b, func(b *testing.B, items []*Doc, _ []string) {
		var ix *Index[*Doc]
		before := heapMB()
		for b.Loop() {
			ix = (*Index[*Doc])(nil).Update(items, docOf)
		}
		b.ReportMetric(heapMB()-before, "MB-kept")
		runtime.KeepAlive(ix)
	})
}

// BenchmarkBuildFloor only splits the same text at spaces, on one core.
func BenchmarkBuildFloor(b *testing.B) {
	eachCorpus(b, func(b *testing.B, items []*Doc, _ []string) {
		for b.Loop() {
			words := 0
			for _, d := range items {
				for _, text := range []string{d.Name, d.Description, d.Body} {
					for range strings.FieldsSeq(text) {
						words++
					}
				}
			}
			b.ReportMetric(float64(words), "words")
		}
	})
}

func BenchmarkSearch(b *testing.B) {
	eachCorpus(b, func(b *testing.B, items []*Doc, keywords []string) {
		ix := (*Index[*Doc])(nil).Update(items, docOf)
		run := func(name string, keep func(int) bool, queries ...string) {
			b.Run(name, func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					ix.Search(queries[i%len(queries)], 10, keep)
				}
			})
		}
		run("keywords", nil, keywords...)
		run("filtered", func(i int) bool { return i%7 > 0 }, keywords...)
		run("name", nil, items[1].Name, items[500].Name, items[900].Name)
		for _, fragment := range []string{"bill", "test", "ing", "go", "e"} {
			run("fragment="+fragment, nil, fragment)
		}
	})
}

// BenchmarkSearchFloor only looks for the whole query in each name and description.
func BenchmarkSearchFloor(b *testing.B) {
	eachCorpus(b, func(b *testing.B, items []*Doc, keywords []string) {
		for i := 0; b.Loop(); i++ {
			query := keywords[i%len(keywords)]
			_ = slices.ContainsFunc(items, func(d *Doc) bool {
				return strings.Contains(d.Name, query) || strings.Contains(d.Description, query)
			})
		}
	})
}

func BenchmarkUpdateOne(b *testing.B) {
	eachCorpus(b, func(b *testing.B, items []*Doc, _ []string) {
		ix := (*Index[*Doc])(nil).Update(items, docOf)
		for i := 0; b.Loop(); i = (i + 101) % len(items) {
			edited := *items[i]
			items[i] = &edited
			ix = ix.Update(items, docOf)
		}
	})
}
