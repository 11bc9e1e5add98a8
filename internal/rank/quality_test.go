package rank

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// A judgedQuery is a query with the names of the skills that it should find.
type judgedQuery struct {
	Task, Form, Query string
	Gold              []string
}

// readData reads a gzipped JSON Lines file from the folder that docs/search.md describes.
func readData[T any](tb testing.TB, name string) []T {
	tb.Helper()
	dir := os.Getenv("SEARCH_DATA")
	if dir == "" {
		dir = filepath.Join("..", "..", "..", "shared", "data")
		if _, err := os.Stat(dir); err != nil {
			tb.Skip("put the data in ../shared/data beside the checkout, or set SEARCH_DATA to its folder")
		}
	}
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		tb.Fatal(err)
	}
	var rows []T
	for decoder := json.NewDecoder(plain); decoder.More(); {
		var row T
		if err := decoder.Decode(&row); err != nil {
			tb.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestQuality(t *testing.T) {
	docs := readData[Doc](t, "search.pool.jsonl.gz")
	queries := readData[judgedQuery](t, "search.queries.jsonl.gz")
	ix := indexOf(docs)
	t.Run("tasks", func(t *testing.T) { compareWithBM25F(t, docs, ix, queries, 1.05) })
	t.Run("names", func(t *testing.T) { checkNames(t, docs, ix) })
	t.Run("keywords", func(t *testing.T) { checkMistypedKeywords(t, docs, ix, queries) })
}

// topTen remembers its answers, since each query is scored in two sets.
func topTen(ix *Index[*Doc]) func(query string) []int {
	answers := map[string][]int{}
	return func(query string) []int {
		if answers[query] == nil {
			answers[query], _ = ix.Search(query, 10, nil)
		}
		return answers[query]
	}
}

// compareWithBM25F wants gain times the baseline on all tasks, and no loss on either half.
func compareWithBM25F(t *testing.T, docs []Doc, ix *Index[*Doc], queries []judgedQuery, gain float64) {
	ranker, baseline := topTen(ix), plainBM25F(docs)
	odd, even := splitByTask(queries)
	for _, set := range []struct {
		name    string
		queries []judgedQuery
		gain    float64
	}{{"all tasks", queries, gain}, {"odd tasks", odd, 1}, {"even tasks", even, 1}} {
		mrr, recall := quality(docs, set.queries, ranker)
		baseMRR, baseRecall := quality(docs, set.queries, baseline)
		t.Logf("%-10s MRR@10 %.3f (BM25F %.3f), Recall@10 %.3f (BM25F %.3f)", set.name, mrr, baseMRR, recall, baseRecall)
		if mrr < baseMRR*set.gain || recall < baseRecall*set.gain {
			t.Errorf("%s: want at least %.2f times BM25F in both", set.name, set.gain)
		}
	}
}

func splitByTask(queries []judgedQuery) (odd, even []judgedQuery) {
	var tasks []string
	for _, q := range queries {
		if !slices.Contains(tasks, q.Task) {
			tasks = append(tasks, q.Task)
		}
		if slices.Index(tasks, q.Task)%2 == 0 {
			odd = append(odd, q)
		} else {
			even = append(even, q)
		}
	}
	return odd, even
}

// quality averages within each form of query, then over the forms.
func quality(docs []Doc, queries []judgedQuery, ranker func(string) []int) (mrr, recall float64) {
	perForm := map[string]float64{}
	for _, q := range queries {
		perForm[q.Form]++
	}
	for _, q := range queries {
		share, first := 1/perForm[q.Form]/float64(len(perForm)), true
		for i, position := range ranker(q.Query) {
			if !slices.Contains(q.Gold, docs[position].Name) {
				continue
			}
			recall += share / float64(len(q.Gold))
			if first {
				mrr, first = mrr+share/float64(i+1), false
			}
		}
	}
	return mrr, recall
}

// plainBM25F is the baseline: k1 1.2, b 0.75, weights 5, 3 and 0.3, no stemming.
func plainBM25F(docs []Doc) func(query string) []int {
	split := func(s string) []string {
		return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	n, frequency := float64(len(docs)), map[string]map[int]float64{}
	for f, weight := range []float64{5, 3, 0.3} {
		words, total := make([][]string, len(docs)), 0.0
		for i, d := range docs {
			words[i] = split([]string{d.Name, d.Description, d.Body}[f])
			total += float64(len(words[i]))
		}
		for i := range docs {
			for _, word := range words[i] {
				if frequency[word] == nil {
					frequency[word] = map[int]float64{}
				}
				frequency[word][i] += weight / (0.25 + 0.75*float64(len(words[i]))*n/total)
			}
		}
	}
	return func(query string) []int {
		scores, order := make([]float64, len(docs)), make([]int, len(docs))
		for _, word := range slices.Compact(slices.Sorted(slices.Values(split(query)))) {
			df := float64(len(frequency[word]))
			for i, tf := range frequency[word] {
				scores[i] += math.Log(1+(n-df+0.5)/(df+0.5)) * tf / (1.2 + tf)
			}
		}
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(x, y int) int { return cmp.Compare(scores[y], scores[x]) })
		return slices.DeleteFunc(order[:10], func(i int) bool { return scores[i] == 0 })
	}
}
