package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const module = "github.com/skilldriver/skilldriver"

// lab is the temporary folder, the programs built into it, and the section of
// the group that is running.
type lab struct {
	options
	*measure.Section
	ctx   context.Context
	dir   string
	names atomic.Int64
	// real is empty unless -skills names a folder.
	real corpus.Corpus
	// root is the repository's folder.
	root     string
	postgres *postgresServer // nil until it is needed
}

func openLab(ctx context.Context, opts options) (l *lab, err error) {
	l = &lab{options: opts, ctx: ctx}
	if l.npm, err = findNPM(opts.npm); err != nil {
		return nil, fmt.Errorf("-npm-skills: %w", err)
	}
	if opts.skillsDir != "" {
		if l.real, err = corpus.Read(ctx, opts.skillsDir); err != nil {
			return nil, fmt.Errorf("-skills: %w", err)
		}
	}
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return nil, fmt.Errorf("go list, which must run inside the repository: %w", err)
	}
	l.root = strings.TrimSpace(string(root))
	if l.dir, err = os.MkdirTemp("", "skilldriver-bench-"); err != nil {
		return nil, err
	}
	if err := errors.Join(l.build(), l.isolate()); err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

// findNPM returns "" if the program is neither named by a path nor on PATH.
func findNPM(program string) (string, error) {
	path, err := exec.LookPath(program)
	if program == "" || errors.Is(err, exec.ErrNotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (l *lab) build() error {
	cmd := exec.CommandContext(l.ctx, "go", "build", "-o", l.program("")+string(filepath.Separator),
		module+"/cmd/skilldriver", module+"/bench/internal/meter", module+"/bench/internal/bare")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// isolate keeps the user's settings, tokens and proxies from every contender,
// the Go API included, and turns off the telemetry of npm skills.
func (l *lab) isolate() error {
	home := filepath.Join(l.dir, "home")
	env := gittest.Environ("HOME="+home, "TMPDIR="+home, "DISABLE_TELEMETRY=1", "DO_NOT_TRACK=1", "SKILLDRIVER_HTTP_TOKEN="+httpToken)
	os.Clearenv()
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return os.Mkdir(home, 0o755)
}

func (l *lab) close() error { return errors.Join(l.postgres.stop(), remove(l.dir)) }

func (l *lab) program(name string) string { return filepath.Join(l.dir, "bin", name) }

// newPath returns a path in the lab at which nothing is yet.
func (l *lab) newPath() string { return filepath.Join(l.dir, fmt.Sprint(l.names.Add(1))) }

// inNewDir gives each run an empty directory, and removes it untimed.
func (l *lab) inNewDir(run func(dir string) (measure.Sample, error)) measure.Run {
	return func(int) (measure.Sample, error) {
		dir := l.newPath()
		if err := os.Mkdir(dir, 0o755); err != nil {
			return measure.Sample{}, err
		}
		sample, err := run(dir)
		return sample, errors.Join(err, remove(dir))
	}
}

// remove also removes the cache's read-only directories.
func remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return os.Chmod(path, 0o755)
	})
	return errors.Join(err, os.RemoveAll(dir))
}

// scaled returns usual times the scale, and at least least.
func (l *lab) scaled(usual, least int) int { return max(int(float64(usual)*l.scale), least) }

// capped is scaled for an input that would not fit the memory or a few minutes
// at full scale. The note, for a table's title, says so if the cap applies.
func (l *lab) capped(usual, least, mostScale int, what string) (size int, note string) {
	if size = l.scaled(usual, least); size > usual*mostScale {
		return usual * mostScale, fmt.Sprintf("; %s scaled %dx only", what, mostScale)
	}
	return size, ""
}

// quickRuns is the number of rounds for contenders that take about a millisecond.
func (l *lab) quickRuns() int { return l.runs * min(l.scaled(100, 5), 100) }

func count(n int) string { return humanize.Comma(int64(n)) }
