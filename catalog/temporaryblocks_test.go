package catalog

import (
	"testing"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/skills"
)

func TestATemporaryCopyObeysLaterBlocks(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=medlar", "b=medlar")
	w.must(w.tick(w.open("token", "team")).Close())
	copied, err := openCopy(t.Context(), Config{Path: w.path, Client: w.client("token"), Subscriptions: []string{"team"}})
	w.must(err)
	defer copied.Close()
	m := skills.NewManager(copied)
	w.wantFound(m, "medlar", "[a b] 2")

	w.Steer(feed.Steering{Blocks: []feed.Block{{Pattern: "a"}}})
	w.tick(w.open("token", "team"))
	copied.announce(t.Context()) // as Run does each second
	w.wantFound(m, "medlar", "[b] 1")
}
