package mcpserver

import (
	"context"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

func TestAnEmptySearchSuggestsVisibleWords(t *testing.T) {
	everywhere(t, func(t *testing.T, dial dialer) {
		p := dial(newServer(t, Config{
			Skills: tree{
				"a11y/SKILL.md":    skillText("a11y", "Audit accessibility"),
				"payroll/SKILL.md": skillText("payroll", "Secret"),
			}.manager(t),
			Visible: func(_ context.Context, skill *skills.Skill) bool { return skill.Description != "Secret" },
		}), nil)
		contains(t, p.text(toolSearch, `{"query": "acesibilty"}`), `"did_you_mean":["accessibility"]`)
		if got := p.text(toolSearch, `{"query": "payrlol"}`); strings.Contains(got, "payroll") {
			t.Errorf("a hidden name shows: %s", got)
		}
	})
}
