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

func TestIndexEqualsASortedFilter(t *testing.T) {
	word := rapid.StringOfN(rapid.RuneFrom([]rune("abé")), 0, 5, -1)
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

			text := word.Draw(t, "query")
			var got []skills.Key
			ix.each(func(*store.Rights) bool { return true }, func(e *listed) {
				if newQuery(text).matches(&e.text) {
					got = append(got, e.key)
				}
			})
			want := slices.DeleteFunc(slices.SortedFunc(maps.Values(model), skills.Key.Compare), func(k skills.Key) bool { return !strings.Contains(k.Name, text) })
			if !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}
