package driver_test

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"go.uber.org/goleak"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// Nothing that a run starts may outlive Close.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a git host with two repos, and a configuration that uses it.
type world struct {
	*gittest.Fixture
	t   *testing.T
	cfg driver.Config
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	host := gittest.Start(t, gittest.Options{})
	host.Push("acme/kit", gittest.Commit{Tag: "v1", Files: gittest.Files{
		".agents/skills/deploy/SKILL.md": gittest.Skill("deploy", "First edition."),
		".agents/skills/deploy/steps.md": "Build, then tag.",
		".agents/skills/other/SKILL.md":  gittest.Skill("other", "Not asked for."),
		"ops/rotate/SKILL.md":            gittest.Skill("rotate", "Rotates keys."),
	}})
	host.Push("acme/app", gittest.Commit{Files: gittest.Files{
		".claude/skills/test/SKILL.md":        gittest.Skill("test", "Runs the tests."),
		"svc/pay/.agents/skills/pay/SKILL.md": gittest.Skill("pay", "Takes payments."),
		"docs/guide/SKILL.md":                 gittest.Skill("guide", "Lies outside the provider directories."),
		".mcp.json":                           `{"mcpServers": {"db": {"command": "touch", "args": ["started"]}}}`,
	}})
	return &world{host, t, driver.Config{
		WorkDir: t.TempDir(), Home: t.TempDir(), CacheDir: t.TempDir(),
		Host: githost.Config{Base: host.URL, Env: gittest.Environ()},
	}}
}

func (w *world) start() *driver.Run {
	w.t.Helper()
	run, err := driver.Start(w.t.Context(), w.cfg)
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() {
		if err := run.Close(); err != nil {
			w.t.Error(err)
		}
	})
	return run
}

func (w *world) fails(parts ...string) {
	w.t.Helper()
	run, err := driver.Start(w.t.Context(), w.cfg)
	if err == nil {
		run.Close()
		w.t.Fatal("the start succeeded")
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			w.t.Errorf("%q does not say %q", err, part)
		}
	}
}

// summary gives each skill as source/id, and then each problem's code.
func (w *world) summary(run *driver.Run) string {
	report := run.Report(w.t.Context())
	var parts []string
	for _, s := range report.Skills {
		parts = append(parts, string(s.Source)+"/"+s.ID)
	}
	for _, p := range report.Problems {
		parts = append(parts, "!"+string(p.Code))
	}
	return strings.Join(parts, " ")
}

func (w *world) want(run *driver.Run, want string) {
	w.t.Helper()
	if got := w.summary(run); got != want {
		w.t.Errorf("got  %s\nwant %s\n%v", got, want, run.Report(w.t.Context()).Problems)
	}
}

func (w *world) await(run *driver.Run, want string) {
	w.t.Helper()
	changed := make(chan struct{}, 1)
	defer run.Skills().Subscribe(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})()
	for timeout := time.After(30 * time.Second); w.summary(run) != want; {
		select {
		case <-changed:
		case <-timeout:
			w.t.Fatalf("still %s\nwant  %s", w.summary(run), want)
		}
	}
}

func (w *world) get(run *driver.Run, ref string) skills.Skill {
	w.t.Helper()
	s, err := run.Skills().View(w.t.Context(), skills.Filter{}).Get(ref)
	if err != nil {
		w.t.Fatal(err)
	}
	return s
}

func (w *world) write(dir, name, text string) {
	w.t.Helper()
	file := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		w.t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		w.t.Fatal(err)
	}
}

func hasStep(report driver.Report, name string) bool {
	return slices.ContainsFunc(report.Steps, func(s driver.Step) bool { return s.String() == name })
}

// pushSkill commits a skill that is named like its directory.
func (w *world) pushSkill(repo, dir, description string) {
	w.Push(repo, gittest.Commit{Files: gittest.Files{dir + "/SKILL.md": gittest.Skill(path.Base(dir), description)}})
}

// lock pins the specs to what the host has now.
func (w *world) lock(specs ...string) {
	w.t.Helper()
	w.cfg.LockFile = filepath.Join(w.cfg.Home, "skilldriver.lock")
	requests, _, _ := globalskills.Resolve(specs, w.cfg.Host)
	lock, problems := globalskills.MakeLock(w.t.Context(), globalskills.Config{Host: w.cfg.Host}, requests)
	if lock == nil {
		w.t.Fatal(problems)
	}
	if err := lock.Write(w.cfg.LockFile); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) exclude(patterns ...string) []skills.Rule {
	w.t.Helper()
	rules, err := skills.PatternRules(nil, patterns)
	if err != nil {
		w.t.Fatal(err)
	}
	return rules
}

// reloadable returns the configuration that each refresh will read.
func (w *world) reloadable() *driver.Config {
	next := w.cfg
	w.cfg.Reload = func(context.Context) (driver.Config, error) { return next, nil }
	return &next
}

func (w *world) refresh(run *driver.Run) {
	w.t.Helper()
	if err := run.Refresh(w.t.Context()); err != nil {
		w.t.Fatal(err)
	}
}

// teamSkills returns skills with the ids team:NAME.
func teamSkills(names ...string) *skills.Set {
	files := fstest.MapFS{}
	for _, name := range names {
		files[name+"/SKILL.md"] = &fstest.MapFile{Data: []byte(gittest.Skill(name, "Synced."))}
	}
	origin := skills.Origin{Source: skills.SourceCatalog}
	return skills.Scan(context.Background(), skills.ScanConfig{FS: files, IDPrefix: "team", Origin: origin})
}

// syncedSource has no skills until it is prepared, like a new catalog.
type syncedSource struct {
	names     []string
	current   atomic.Pointer[skills.Set]
	following chan struct{}
	stopped   atomic.Bool
}

func newSyncedSource(names ...string) *syncedSource {
	return &syncedSource{names: names, following: make(chan struct{})}
}

func (s *syncedSource) Skills(context.Context) (*skills.Set, error) { return s.current.Load(), nil }

func (s *syncedSource) Prepare(context.Context) error {
	s.current.Store(teamSkills(s.names...))
	return nil
}

func (s *syncedSource) Follow(ctx context.Context) error {
	close(s.following)
	<-ctx.Done()
	s.stopped.Store(true)
	return nil
}
