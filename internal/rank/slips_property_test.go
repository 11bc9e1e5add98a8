package rank

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Corrections and suggestions must show neither the hidden items nor the segments.
func TestSlipsDependOnlyOnTheKeptItems(t *testing.T) {
	// With so few letters, most words are a slip away from another, and many share a stem.
	words := rapid.StringMatching(`[ab]{3,5}(s|ed)?( [ab]{4})?`)
	rapid.Check(t, func(t *rapid.T) {
		var ix *Index[*Doc]
		var items []*Doc
		var kept []Doc
		var positions []int
		for i := range rapid.IntRange(1, 20).Draw(t, "items") {
			d := Doc{Name: words.Draw(t, "name"), Description: words.Draw(t, "description"), Body: words.Draw(t, "body")}
			items = append(items, &d)
			ix = ix.Update(items, docOf)
			if rapid.Bool().Draw(t, "keep") {
				kept, positions = append(kept, d), append(positions, i)
			}
		}
		keep := func(i int) bool { return slices.Contains(positions, i) }
		query, fresh := words.Draw(t, "query"), indexOf(kept)
		got, _ := ix.Search(query, len(items), keep)
		want, _ := fresh.Search(query, len(items), nil)
		for n, i := range want {
			want[n] = positions[i]
		}
		if !slices.Equal(got, want) {
			t.Errorf("found %v, want %v", got, want)
		}
		if got, want := ix.Suggest(query, keep), fresh.Suggest(query, nil); !slices.Equal(got, want) {
			t.Errorf("suggested %q, want %q", got, want)
		}
	})
}
