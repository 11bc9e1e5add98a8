package rank

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

func drawText(t *rapid.T, most int) string {
	words := []string{"bill", "billing", "Bills", "pdf", "merge", "the", "c++", "发票", "票", "deploy", "deployed", "x"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, most).Draw(t, "words"), " ")
}

func drawDoc(t *rapid.T) *Doc {
	return &Doc{Name: drawText(t, 2), Tags: []string{drawText(t, 1)}, Description: drawText(t, 5), Body: drawText(t, 12)}
}

// Neither the history of an index nor its hidden items may show in a result.
func TestResultsDependOnlyOnTheKeptItems(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ix *Index[*Doc]
		var items []*Doc
		for range rapid.IntRange(1, 50).Draw(t, "updates") {
			at := rapid.IntRange(0, len(items)).Draw(t, "at")
			switch change := rapid.IntRange(0, 9).Draw(t, "change"); {
			case change < 7 || at == len(items):
				items = slices.Insert(items, at, rapid.SliceOfN(rapid.Custom(drawDoc), 1, 3).Draw(t, "docs")...)
			case change == 7:
				items = slices.Delete(items, at, min(len(items), at+3))
			case change == 8:
				items = append(items, items[at])
			default:
				slices.Reverse(items[at:])
			}
			ix = ix.Update(items, docOf)
		}
		keep := rapid.SliceOfN(rapid.Bool(), len(items), len(items)).Draw(t, "keep")
		var kept []Doc
		var positions []int
		for i, d := range items {
			if keep[i] {
				kept, positions = append(kept, *d), append(positions, i)
			}
		}
		query, limit := drawText(t, 3), rapid.IntRange(1, 12).Draw(t, "limit")
		got, total := ix.Search(query, limit, func(i int) bool { return keep[i] })
		all, _ := indexOf(kept).Search(query, math.MaxInt, nil)
		var want []int
		for _, i := range all[:min(limit, len(all))] {
			want = append(want, positions[i])
		}
		if !slices.Equal(got, want) || total != len(all) {
			t.Fatalf("got %v of %d, want %v of %d", got, total, want, len(all))
		}
	})
}

func TestEverySubstringIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringMatching(`[a-e]{1,24}`), 1, 150).Draw(t, "texts")
		query := rapid.StringMatching(`[a-e]{1,4}`).Draw(t, "query")
		docs := make([]Doc, len(texts))
		for i, text := range texts {
			docs[i].Description = text
		}
		got, _ := indexOf(docs).Search(query, len(docs), nil)
		for i, text := range texts {
			if strings.Contains(text, query) && !slices.Contains(got, i) {
				t.Fatalf("%q did not find %q", query, text)
			}
		}
	})
}

func TestUpdateReadsOnlyNewItemsAndStaysCompact(t *testing.T) {
	var reads atomic.Int64
	doc := func(n int) Doc {
		reads.Add(1)
		return Doc{Name: fmt.Sprintf("n%dx", n), Body: fmt.Sprintf("w%d w%d", n, -n*7)}
	}
	items := make([]int, 70_000) // more than one segment can number, with more terms than a vocabulary keeps
	for i := range items {
		items[i] = i
	}
	first := (*Index[int])(nil).Update(items, doc)
	ix := first
	for i := range 100 {
		items[i*600] += 1_000_000
		ix = ix.Update(items, doc)
	}
	if reads.Load() != 70_100 || len(ix.parts) > len(first.parts)+mostSmallParts+1 {
		t.Errorf("%d reads, %d parts after %d", reads.Load(), len(ix.parts), len(first.parts))
	}
	shrunk := ix.Update(items[:3000], doc)
	for _, c := range []struct {
		ix    *Index[int]
		query string
		want  []int
	}{
		{first, "n600x", []int{600}}, {ix, "n600x", nil}, {ix, "w1000600", []int{600}}, {ix, "n69999x", []int{69999}},
		{shrunk, "n69999x", nil}, {shrunk, "w1000600", []int{600}}, {shrunk, "n2999x", []int{2999}},
	} {
		if got, _ := c.ix.Search(c.query, 10, nil); !slices.Equal(got, c.want) {
			t.Errorf("%q: got %v, want %v", c.query, got, c.want)
		}
	}
	stored := 0
	for _, p := range shrunk.parts {
		stored += len(p.positions)
	}
	if stored > 2*3000 {
		t.Errorf("%d documents are stored for 3000", stored)
	}
}
