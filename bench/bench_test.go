package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
)

// keepEnvironment restores what a run clears.
func keepEnvironment(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			t.Setenv(name, value)
		}
	}
}

// Every contender runs at a tiny scale and gives the right answer. No time is judged.
func TestEveryGroup(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the benchmark needs a Unix shell")
	}
	keepEnvironment(t)
	dir := t.TempDir()
	if _, err := corpus.Generate(7, 2000).Write(filepath.Join(dir, "skills")); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(dir, "results.json")
	var stdout, stderr strings.Builder
	args := []string{"-scale", "0.002", "-runs", "1", "-npm-skills", "", "-skills", filepath.Join(dir, "skills"), "-json", file}
	if status := command(t.Context(), args, &stdout, &stderr); status != 0 {
		t.Fatalf("exit status %d\n%s", status, &stderr)
	}
	for _, want := range []string{"7 real skills", "| npm `skills add` | not run: ", "\n## Targets\n"} {
		if !strings.Contains(stdout.String(), want) {
			t.Errorf("the output lacks %q", want)
		}
	}

	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var r report
	if err := json.Unmarshal(data, &r); err != nil || len(r.Sections) != len(groups) {
		t.Fatalf("%d groups, %v", len(r.Sections), err)
	}
	for _, section := range r.Sections {
		if !slices.ContainsFunc(section.Tables, func(table *measure.Table) bool { return len(table.Goals) > 0 }) {
			t.Errorf("%s judges no target", section.Name)
		}
		for _, table := range section.Tables {
			for _, row := range table.Rows {
				if row.Skipped == "" && (!row.Measured() || row.Time <= 0) {
					t.Errorf("%s: %s has no result", table.Title, row.Name)
				}
			}
		}
	}
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"-groups fetch,nope":     `no group "nope"`,
		"-scale 0":               "-scale above 0",
		"-runs -1":               "-runs of at least 1",
		"local":                  "takes no arguments",
		"-skills no/such/dir":    "-skills: ",
		"-skills internal":       "holds no SKILL.md",
		"-npm-skills no/such/it": "-npm-skills: ",
	} {
		var stdout, stderr strings.Builder
		if status := command(t.Context(), strings.Fields(args), &stdout, &stderr); status == 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit status %d, %s", args, status, &stderr)
		}
	}
}

// A row cannot pass by doing nothing.
func TestWrongAnswersFail(t *testing.T) {
	all := corpus.Generate(2, 1000)
	skill, other := all.At(0), all.At(1)
	wrong := answer{Total: 1, Skills: []listed{{Name: other.Name}}, Text: other.Body}
	for _, q := range []question{listAll(2, ""), listAll(1, skill.Name), searchFor(skill), getOf(skill)} {
		if q.check(answer{}) == nil || q.check(wrong) == nil {
			t.Errorf("%+v accepts an empty or a wrong answer", q)
		}
	}
}
