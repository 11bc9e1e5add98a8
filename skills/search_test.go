package skills_test

import (
	"slices"
	"testing"
)

func TestSearchFindsTyposAndWhenToUse(t *testing.T) {
	with := func(field string) string { return "---\ndescription: Does a job\n" + field + "\n---\nSteps.\n" }
	v := viewOf(t, setOf("kit", map[string]string{
		"semgrep/SKILL.md":    skillText("semgrep", "Static analysis"),
		"rules/SKILL.md":      skillText("rules", "Write rules for Semgrep, and report an incident"),
		"postmortem/SKILL.md": skillText("postmortem", "Write an incident postmortem"),
		"a11y/SKILL.md":       skillText("a11y", "Audit accessibility"),
		"snake/SKILL.md":      with("when_to_use: The pager goes off, at night"),
		"kebab/SKILL.md":      with("when-to-use: >\n  An invoice is\n  overdue"),
		"camel/SKILL.md":      with("whenToUse:\n  - harvest\n  - pruning"),
		"triggers/SKILL.md":   with("triggers: [ship it, cut a release]"),
		"nested/SKILL.md":     with("metadata:\n  trigger: flaky tests"),
	}))
	for query, want := range map[string]string{
		"semgerp": "semgrep", "incidnet postmortum": "postmortem", "accesibility": "a11y",
		"pager": "snake", "overdue invoices": "kebab", "pruning": "camel", "ship it": "triggers", "flaky": "nested",
	} {
		if found, _ := v.Search(t.Context(), query, 1); len(found) == 0 || found[0].Name != want {
			t.Errorf("%q found %v, want %s first", query, found, want)
		}
	}
	if got := v.Suggest(t.Context(), "acesibilty"); !slices.Equal(got, []string{"accessibility"}) {
		t.Errorf("suggested %q", got)
	}
}
