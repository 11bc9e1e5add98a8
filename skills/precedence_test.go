package skills_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/skills"
)

// askedFor returns the skills as a spec selects them.
func askedFor(set *skills.Set, spec string, priority skills.Priority) *skills.Set {
	return changed(set, func(s *skills.Skill) { s.Spec, s.Priority = spec, priority })
}

func idsOf(list []skills.Skill) string {
	var all []string
	for _, skill := range list {
		all = append(all, skill.ID)
	}
	return strings.Join(all, " ")
}

func TestWhatWasAskedForWinsItsName(t *testing.T) {
	view := viewOf(t,
		skillsNamed("app", "deploy", "lint", "own"),
		askedFor(skillsNamed("all", "lint"), "all:*", skills.PriorityFound),
		askedFor(skillsNamed("named", "deploy"), "named:deploy", skills.PriorityNamed),
		askedFor(skillsNamed("pinned", "deploy"), "pinned:deploy", skills.PriorityRequired))
	equal(t, "winner", get(t, view, "deploy").ID, "pinned:deploy")
	equal(t, "selected", idsOf(view.Selected()), "pinned:deploy app:lint")
	equal(t, "by precedence", idsOf(view.ByPrecedence()), "pinned:deploy named:deploy app:deploy app:lint app:own all:lint")
	wantProblems(t, view,
		"means pinned:deploy, which takes precedence over named:deploy",
		"means app:lint, which takes precedence over all:lint")
	equal(t, "problems that why shows", len(view.Why("all:lint").Problems), 1)
}

func TestNoWarningWhereNothingIsLost(t *testing.T) {
	kit := skillsNamed("kit", "deploy")
	selected := askedFor(kit, "kit:*", skills.PriorityFound)
	translated := setOf("kit", map[string]string{"a/SKILL.md": skillText("a", "en"), "ja/a/SKILL.md": skillText("a", "ja")})
	for name, view := range map[string]*skills.View{
		"the same skill wins":    viewOf(t, changed(kit, func(s *skills.Skill) { s.ID = "dir:deploy" }), selected),
		"the same spec wins":     viewOf(t, askedFor(translated, "kit:*", skills.PriorityFound)),
		"the namesake is hidden": gatedView(t, excluding(t, "app:*"), skillsNamed("app", "deploy"), selected),
	} {
		equal(t, name+": problems", len(view.Problems()), 0)
		equal(t, name+": selected", len(view.Selected()), 1)
	}
}

func TestAReservedNameNeverFallsToANamesake(t *testing.T) {
	app, pinned := skillsNamed("app", "deploy"), askedFor(skillsNamed("pinned", "deploy"), "pinned:deploy", skills.PriorityRequired)
	viewWith := func(rules []skills.Rule, sources ...skills.Source) *skills.View {
		m := skills.NewManager()
		m.Configure(skills.ManagerConfig{Sources: sources, Rules: rules, Reserved: []string{"Deploy"}})
		return m.View(t.Context(), skills.Filter{})
	}
	equal(t, "while it is there", ids(viewWith(nil, app, pinned)), "app:deploy pinned:deploy")
	for name, view := range map[string]*skills.View{
		"gone": viewWith(nil, app), "hidden": viewWith(excluding(t, "pinned:*"), app, pinned),
	} {
		equal(t, name+": listing", ids(view), "")
		equal(t, name+": count", view.Len(), 0)
		equal(t, name+": reason", view.Why("app:deploy").Reasons[0], "its name is kept for a required skill, which is missing")
	}
}

func TestACheckoutWithCRLFIsTheSameSkill(t *testing.T) {
	pinned := map[string]string{"x/SKILL.md": skillText("deploy", "d"), "x/go.sh": "one\ntwo\n"}
	checkout := map[string]string{}
	for name, text := range pinned {
		checkout[name] = strings.ReplaceAll(text, "\n", "\r\n")
	}
	equal(t, "listing", ids(viewOf(t, setOf("acme/kit", pinned), setOf("acme/kit", checkout))), "acme/kit:deploy")
	checkout["x/go.sh"] += "three\r\n"
	equal(t, "count after an edit", viewOf(t, setOf("acme/kit", pinned), setOf("acme/kit", checkout)).Len(), 2)
}

// The model: sort the visible skills by priority, keeping their order. Then the
// first of each text is listed, and the first of each name wins it.
func TestPrecedenceAgainstAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sources []skills.Source
		var visible []*skills.Skill
		for i := range rapid.IntRange(1, 8).Draw(t, "skills") {
			name := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name")
			text := skillText(name, name+rapid.SampledFrom([]string{"p", "q", "r"}).Draw(t, "text"))
			set := setOf(rapid.SampledFrom([]string{"x", "y"}).Draw(t, "repo"), map[string]string{"s/SKILL.md": text})
			set = changed(set, func(s *skills.Skill) {
				s.Version, s.Priority = fmt.Sprint(i), skills.Priority(rapid.IntRange(0, 2).Draw(t, "priority"))
				if rapid.Bool().Draw(t, "visible") {
					s.Publisher, visible = "public", append(visible, s)
				}
			})
			sources = append(sources, set)
		}
		slices.SortStableFunc(visible, func(a, b *skills.Skill) int { return int(b.Priority - a.Priority) })
		var want, got []string
		seen := map[string]bool{}
		for _, s := range visible {
			if !seen[s.Description] {
				want = append(want, fmt.Sprint(s.Version, " shadowed:", seen[s.Name]))
			}
			seen[s.Description], seen[s.Name] = true, true
		}

		public := skills.Filter{Visible: func(s *skills.Skill) bool { return s.Publisher == "public" }}
		view := skills.NewManager(sources...).View(t.Context(), public)
		for _, s := range view.ByPrecedence() {
			got = append(got, fmt.Sprint(s.Version, " shadowed:", s.ShadowedBy != ""))
			if byID, _ := view.Get(s.ID); byID.Version != s.Version {
				t.Fatalf("the id %s means skill %q, not %q", s.ID, byID.Version, s.Version)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		if view.Len() != len(want) {
			t.Fatalf("Len is %d, want %d", view.Len(), len(want))
		}
	})
}
