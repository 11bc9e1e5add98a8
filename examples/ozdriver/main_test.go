package main

import (
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver"
)

func TestDriveFixtures(t *testing.T) {
	var out strings.Builder
	if err := drive(t.Context(), skilldriver.Config{}, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"list_skills: 2 in all", "get_skill acme/kit:deploy", "checklist.md",
		`"run-tests": environment`, `"database"`, "did you mean run-tests",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "payroll") {
		t.Errorf("a skill that no spec names is in:\n%s", &out)
	}
}
