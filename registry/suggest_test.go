package registry_test

import (
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/registry/client"
)

func TestSearchCorrectsAndSuggestsFromVisibleSkills(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		token, agentToken := w.addBob()
		bob, bee := w.visit(token), w.client(w.url, agentToken)
		w.create(bee, "accessibility")
		suggested := func(c *client.Client) string {
			return strings.Join(got(c.List(w.ctx, client.ListRequest{Query: "acesibilty"})).DidYouMean, " ")
		}
		same(t, "a slip", w.names(bee, client.ListRequest{Query: "accesibility"}), "accessibility")
		same(t, "a slip by a stranger", w.names(w.ant, client.ListRequest{Query: "accesibility"}), "")
		same(t, "suggested", suggested(bee), "accessibility")
		same(t, "suggested to a stranger", suggested(w.ant), "")
		bob.sees(bob.get("/skills?q=acesibilty"), "No skill matches.", "Did you mean accessibility")
	})
}
