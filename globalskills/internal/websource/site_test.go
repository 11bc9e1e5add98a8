package websource

import (
	"log/slog"
	"net/url"
	"testing"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

func TestAFetchMayTakeOverABatchThatHasNotBegun(t *testing.T) {
	site := sitetest.Start(t, gittest.Options{})
	site.Put("/deploy/SKILL.md", []byte(gittest.Skill("deploy", "Ships.")))
	home, err := url.Parse(site.URL)
	if err != nil {
		t.Fatal(err)
	}
	settings := source.Settings{Logger: slog.New(slog.DiscardHandler), Selectors: []string{"deploy"}}
	f := &siteFetcher{remote: newRemote(home, site.URL, settings)}
	defer f.Close()
	f.earlier = &index{URL: site.URL, Entries: []entry{
		{Name: "deploy", Type: typeFiles, URL: site.URL + "/deploy/", Files: []string{"SKILL.md"}, ETags: []string{""}},
	}}

	f.askAhead(t.Context(), 0)
	taken := f.ahead
	f.ahead = nil // as Fetch does
	defer taken.close()
	taken.work.Wait()
	if asked := len(site.Requests("")); asked != 1 {
		t.Errorf("the batch made %d requests, want 1", asked)
	}
}
