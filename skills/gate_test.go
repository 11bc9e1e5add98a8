package skills_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

func excluding(t *testing.T, patterns ...string) []skills.Rule {
	t.Helper()
	rules, err := skills.PatternRules(nil, patterns)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func gatedView(t *testing.T, rules []skills.Rule, sources ...skills.Source) *skills.View {
	m := skills.NewManager(sources...)
	m.SetRules(rules...)
	return m.View(t.Context(), skills.Filter{})
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// skillsNamed returns a repo with a skill of each name, unlike any other repo's.
func skillsNamed(repo string, names ...string) *skills.Set {
	files := map[string]string{}
	for _, name := range names {
		files[name+"/SKILL.md"] = skillText(name, "From "+repo)
	}
	return setOf(repo, files)
}

// changed returns a set with a changed copy of each skill.
func changed(set *skills.Set, change func(*skills.Skill)) *skills.Set {
	var all []*skills.Skill
	for _, skill := range set.All() {
		copied := *skill
		change(&copied)
		all = append(all, &copied)
	}
	return skills.NewSet(all, nil)
}

type tenantKey struct{}

func TestARuleSeesTheCallerAndGivesItsReason(t *testing.T) {
	m := skills.NewManager(skillsNamed("a", "pay"), skillsNamed("b", "ship"))
	m.SetRules(skills.Rule{Hides: func(ctx context.Context, s *skills.Skill) string {
		if ctx.Value(tenantKey{}) != s.Repo {
			return "it is another tenant's"
		}
		return ""
	}})
	everything := skills.Filter{Visible: func(*skills.Skill) bool { return true }}
	view := m.View(context.WithValue(t.Context(), tenantKey{}, "b"), everything)
	equal(t, "listing", ids(view), "b:ship")
	equal(t, "reasons", strings.Join(view.Why("pay").Reasons, "; "), "it is another tenant's")
	_, matches := view.Search(t.Context(), "pay", 10)
	equal(t, "matches", matches, 0)

	m.SetRules()
	equal(t, "without rules", ids(m.View(t.Context(), skills.Filter{})), "a:pay b:ship")
	equal(t, "HasRules", m.HasRules(), false)
}

func TestAFixedRuleIsNotAskedAgain(t *testing.T) {
	var names []string
	for i := range 200 {
		names = append(names, fmt.Sprint("s", i))
	}
	var asked atomic.Int64
	m := skills.NewManager(skillsNamed("r", names...))
	m.SetRules(skills.Rule{Fixed: true, Hides: func(_ context.Context, s *skills.Skill) string {
		asked.Add(1)
		return map[string]string{"s0": "no"}[s.Name]
	}})
	get(t, m.View(t.Context(), skills.Filter{}), "s7")
	if n := asked.Load(); n > 5 {
		t.Errorf("one Get asked the rule %d times", n)
	}
	equal(t, "count", m.View(t.Context(), skills.Filter{}).Len(), 199)
	asked.Store(0)
	_, matches := m.View(t.Context(), skills.Filter{ForModel: true}).Search(t.Context(), "from", 1)
	equal(t, "matches", matches, 199)
	if n := asked.Load(); n > 5 {
		t.Errorf("a later search asked the rule %d times", n)
	}
}

func TestConfigureTellsOnlyOfADifference(t *testing.T) {
	sources := []skills.Source{skillsNamed("r", "a", "b")}
	m := skills.NewManager()
	m.Configure(skills.ManagerConfig{Sources: sources, Rules: excluding(t, "a")})
	m.View(t.Context(), skills.Filter{})
	notices := 0
	defer m.Subscribe(func() { notices++ })()

	m.Configure(skills.ManagerConfig{Sources: sources, Rules: excluding(t, "a", "absent")})
	equal(t, "notices for rules that hide the same", notices, 0)
	m.Configure(skills.ManagerConfig{Sources: sources, Rules: excluding(t, "b")})
	equal(t, "notices for rules that hide others", notices, 1)
	equal(t, "listing", ids(m.View(t.Context(), skills.Filter{})), "r:a")
	m.Configure(skills.ManagerConfig{Rules: excluding(t, "b")})
	equal(t, "notices for other sources", notices, 2)
}

// listedOnly hides that content was scanned, as a catalog's was not.
type listedOnly struct{ skills.Content }

// inCatalog returns the skills as one subscription of a catalog gives them.
func inCatalog(set *skills.Set, subscription string) *skills.Set {
	return changed(set, func(s *skills.Skill) {
		s.ID, s.Content = "catalog:id-of-"+s.Name, listedOnly{s.Content}
		s.Origin = skills.Origin{Source: skills.SourceCatalog, Subscription: subscription}
	})
}

func TestASkillInTwoSubscriptionsIsSeenByBoth(t *testing.T) {
	policy := skillsNamed("r", "policy")
	m := skills.NewManager(skills.NewSet(slices.Concat(inCatalog(policy, "a").All(), inCatalog(policy, "b").All()), nil))
	equal(t, "unfiltered", ids(m.View(t.Context(), skills.Filter{})), "catalog:id-of-policy")
	for _, tenant := range []string{"a", "b"} {
		view := m.View(t.Context(), skills.Filter{Visible: func(s *skills.Skill) bool { return s.Subscription == tenant }})
		equal(t, "listing", ids(view), "catalog:id-of-policy")
		equal(t, "by name", get(t, view, "policy").Subscription, tenant)
		equal(t, "by id", get(t, view, "catalog:id-of-policy").Subscription, tenant)
		hits, matches := view.Search(t.Context(), "from", 10)
		if matches != 1 {
			t.Fatalf("%s has %d matches", tenant, matches)
		}
		equal(t, "by search", hits[0].Subscription, tenant)
		equal(t, "skills on the next page", len(slices.Collect(view.After(hits[0].Key()))), 0)
	}
}

func nestedKit() *skills.Set {
	return setOf("acme/kit", map[string]string{
		"ops/SKILL.md":      skillText("ops", "d"),
		"ops/notes.md":      "notes",
		"ops/x/SKILL.md":    skillText("prod", "d"),
		"ops/x/deep/key.md": "hush",
		"ops/y/SKILL.md":    skillText("staging", "d"),
	})
}

func TestAHiddenSkillIsWithheldFromTheOneAroundIt(t *testing.T) {
	kit := nestedKit()
	outerOnly := skills.NewSet(slices.DeleteFunc(slices.Clone(kit.All()), func(s *skills.Skill) bool { return s.Name != "ops" }), nil)
	for name, test := range map[string]struct {
		source  *skills.Set
		exclude string
	}{
		"listed":                   {kit, "prod"},
		"not listed":               {outerOnly, "prod"},
		"not listed, by id":        {outerOnly, "acme/kit:prod"},
		"in a catalog":             {inCatalog(kit, "a"), "prod"},
		"in a catalog, by id":      {inCatalog(kit, "a"), "catalog:id-of-prod"},
		"in a catalog, not listed": {inCatalog(outerOnly, "a"), "prod"},
	} {
		t.Run(name, func(t *testing.T) {
			view := gatedView(t, excluding(t, test.exclude), test.source)
			_, err := get(t, view, "ops").Content.Open(t.Context(), "x/deep/key.md")
			equal(t, "opening a hidden file", skills.CodeOf(err), skills.CodeFileNotFound)

			content := get(t, view, "ops").Content
			files, err := content.Files(t.Context())
			equal(t, "listing", err, nil)
			var paths []string
			for _, file := range files {
				paths = append(paths, file.Path)
				opened, err := content.Open(t.Context(), file.Path)
				if err != nil {
					t.Fatal(err)
				}
				size, _ := io.Copy(io.Discard, opened)
				equal(t, "the size of "+file.Path, size, file.Size)
				equal(t, "closing", opened.Close(), nil)
			}
			equal(t, "files", strings.Join(paths, " "), "SKILL.md notes.md y/SKILL.md")
		})
	}
}

func TestSameContentFollowsWhatIsWithheld(t *testing.T) {
	kit := nestedKit()
	contentWithout := func(name string) skills.Content {
		return get(t, gatedView(t, excluding(t, name), kit), "ops").Content
	}
	read := contentWithout("prod")
	if _, err := read.Files(t.Context()); err != nil {
		t.Fatal(err)
	}
	equal(t, "under the same rules", skills.SameContent(read, contentWithout("prod")), true)
	equal(t, "under other rules", skills.SameContent(read, contentWithout("staging")), false)
	rescanned := get(t, gatedView(t, excluding(t, "prod"), nestedKit()), "ops").Content
	equal(t, "after a change of the source", skills.SameContent(read, rescanned), false)
}
