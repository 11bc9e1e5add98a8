package catalog

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/skills"
)

func TestAnEditedListEqualsOneThatIsCombinedAnew(outer *testing.T) {
	outer.Parallel()
	describe := func(list []*skills.Skill) (lines []string) {
		for _, s := range list {
			lines = append(lines, fmt.Sprint(s.Subscription, s.ID, s.Name, s.Description))
		}
		return lines
	}
	rapid.Check(outer, func(t *rapid.T) {
		w := worldIn(t, outer.TempDir(), 200)
		for _, subscription := range modelSubscriptions {
			w.put(subscription, "first=", "last=")
		}
		c := w.tick(w.open("token", modelSubscriptions...))
		for edition := range 20 {
			subscription := rapid.SampledFrom(modelSubscriptions).Draw(t, "subscription")
			id := rapid.SampledFrom([]string{"a", "g", "z"}).Draw(t, "id")
			name := rapid.SampledFrom([]string{id, id, id, id, "G", "last", "", ""}).Draw(t, "name")
			if name == "" {
				w.Remove(subscription, id)
			} else {
				updated := time.Unix(rapid.Int64Range(1, 3).Draw(t, "updated"), 0)
				w.Put(subscription, feed.Skill{ID: id, Name: name, Description: fmt.Sprint(edition), UpdatedAt: updated})
			}
			c.syncDue(t.Context(), func(id string) bool { return id == subscription })
			got, copies := describe(w.set(c).All()), c.loaded.Load().copies
			anew, _ := combine([][]*skills.Skill{copies[0].skills, copies[1].skills})
			if want := describe(anew); !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
