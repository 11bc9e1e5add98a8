package driver_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/skills"
)

func (w *world) read(file string) string {
	w.t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		w.t.Fatal(err)
	}
	return string(text)
}

// description returns that of a SKILL.md on disk.
func (w *world) description(file string) string {
	w.t.Helper()
	_, rest, _ := strings.Cut(w.read(file), "description: ")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(line, `"`)
}

// skillsDir gives each skill of Run.SkillsDir as name=description.
func (w *world) skillsDir(run *driver.Run) string {
	w.t.Helper()
	dir, err := run.SkillsDir(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*", skills.MainFile))
	var parts []string
	for _, file := range files {
		parts = append(parts, filepath.Base(filepath.Dir(file))+"="+w.description(file))
	}
	return strings.Join(parts, " ")
}

func (w *world) wantSkillsDir(run *driver.Run, want string) {
	w.t.Helper()
	if got := w.skillsDir(run); got != want {
		w.t.Errorf("the skills directory has %q, want %q", got, want)
	}
}

func (w *world) wantWinner(run *driver.Run, name, description string) {
	w.t.Helper()
	if got := w.get(run, name); got.Description != description {
		w.t.Errorf("%s means %s (%q), want %q", name, got.ID, got.Description, description)
	}
}

func (w *world) wantProblem(run *driver.Run, part string) {
	w.t.Helper()
	problems := run.Report(w.t.Context()).Problems
	if !slices.ContainsFunc(problems, func(p skills.Problem) bool { return strings.Contains(p.String(), part) }) {
		w.t.Errorf("no problem says %q: %v", part, problems)
	}
}

// wantWhy expects that a skill is missing, for reasons that hold these parts.
func (w *world) wantWhy(run *driver.Run, ref string, parts ...string) {
	w.t.Helper()
	why := run.Why(w.t.Context(), ref, skills.Filter{})
	if why.Found {
		w.t.Errorf("%s is available", ref)
	}
	for _, part := range parts {
		if !strings.Contains(strings.Join(why.Reasons, "\n"), part) {
			w.t.Errorf("%s: no reason says %q: %q", ref, part, why.Reasons)
		}
	}
}
