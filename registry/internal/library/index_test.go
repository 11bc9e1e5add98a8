package library

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

func TestIndexFollowsChanges(t *testing.T) {
	word := rapid.StringOfN(rapid.RuneFrom([]rune("17")), 0, 5, -1)
	rapid.Check(t, func(t *rapid.T) {
		ix := &index{keys: map[string]skills.Key{}, plain: map[plainRights]*store.Rights{}}
		model := map[string]skills.Key{}
		for range rapid.IntRange(1, 6).Draw(t, "batches") {
			changed := rapid.SliceOfDistinct(rapid.StringMatching("[0-9]"), rapid.ID).Draw(t, "changed")
			var fresh []row
			for _, id := range changed {
				delete(model, id)
				if name := word.Draw(t, "name, or none to delete"); name != "" {
					model[id], fresh = skills.Key{Name: name, ID: id}, append(fresh, ix.newRow(&store.Skill{ID: id, Name: name}))
				}
			}
			ix.apply(changed, fresh)

			// A name that is a number matches if it holds the query, and no other way: numbers have no typos.
			text := word.Draw(t, "query")
			got, total := ix.find(func(*store.Rights) bool { return true }, Search{Query: text, Page: 1, PerPage: 10})
			var want []string
			for _, key := range slices.SortedFunc(maps.Values(model), skills.Key.Compare) {
				if strings.Contains(key.Name, text) {
					want = append(want, key.ID)
				}
			}
			if text != "" {
				slices.Sort(got)
				slices.Sort(want)
			}
			if !slices.Equal(got, want) || total != len(want) {
				t.Fatalf("got %v of %d, want %v", got, total, want)
			}
		}
	})
}
