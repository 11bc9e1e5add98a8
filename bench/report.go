package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
)

// report is what -json writes.
type report struct {
	Format   int                `json:"format"`
	Machine  string             `json:"machine"`
	Scale    float64            `json:"scale"`
	Sections []*measure.Section `json:"groups"`
}

const legend = `Contenders take turns, and every answer is checked. Ratio is a row's median over that of the first row.
Counts are the highest of any run. Peak memory is the resident size of the largest single process, and for a running
server that of its whole life; the Go API runs inside the benchmark, so it has none. The targets are set for scale 1.`

// run prints each group as it ends, and fails if any answer was wrong.
func run(ctx context.Context, opts options, stdout, stderr io.Writer) (err error) {
	fmt.Fprintln(stderr, "building skilldriver")
	l, err := openLab(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	r := report{Format: 1, Machine: l.machine(), Scale: opts.scale}
	fmt.Fprintf(stdout, "# skilldriver at scale %g\n\n%s.\n\n%s\n", r.Scale, r.Machine, legend)
	failures := 0
	for _, g := range opts.groups {
		start := time.Now()
		section := l.runGroup(g)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fmt.Fprint(stdout, section.Markdown())
		fmt.Fprintf(stderr, "%s took %s\n", g.name, time.Since(start).Round(time.Second))
		for _, failure := range section.Failures() {
			fmt.Fprintln(stderr, failure)
			failures++
		}
		r.Sections = append(r.Sections, section)
	}
	fmt.Fprint(stdout, r.summary())
	if failures > 0 {
		err = fmt.Errorf("%d failed, for the reasons above", failures)
	}
	return errors.Join(err, r.save(opts.jsonOut))
}

func (l *lab) runGroup(g group) *measure.Section {
	debug.FreeOSMemory() // of the last group's inputs
	l.Section = &measure.Section{Name: g.name, Method: g.method, Patience: l.patience}
	if err := g.run(l); err != nil {
		l.Failure = err.Error()
	}
	return l.Section
}

func (l *lab) machine() string {
	parts := []string{runtime.GOOS + "/" + runtime.GOARCH, fmt.Sprint(runtime.NumCPU(), " cores"), runtime.Version()}
	if out, _, err := l.exec(l.dir, "git", "--version"); err == nil {
		parts = append(parts, strings.TrimSpace(out))
	}
	if l.npm != "" {
		if out, _, err := l.exec(l.dir, l.npm, "--version"); err == nil {
			parts = append(parts, "npm skills "+strings.TrimSpace(out))
		}
	}
	return strings.Join(parts, ", ")
}

func (r report) summary() string {
	count := map[measure.Verdict]int{}
	var missed strings.Builder
	for _, section := range r.Sections {
		for _, table := range section.Tables {
			for _, goal := range table.Goals {
				if count[goal.Verdict]++; goal.Verdict == measure.Missed {
					fmt.Fprintf(&missed, "\n- %s. %s: wanted %s, measured %s.", table.Title, goal.Row, goal.Target, goal.Measured)
				}
			}
		}
	}
	return fmt.Sprintf("\n## Targets\n\n%d met, %d not run, %d missed.\n%s\n", count[measure.Met], count[measure.NotRun], count[measure.Missed], &missed)
}

func (r report) save(file string) error {
	if file == "" {
		return nil
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(data, '\n'), 0o644)
}
