package githost_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

const token = "s3cr3t-t0ken"

// kit is a commit with the skills deploy and review, and a file VERSION.
func kit(version string) gittest.Commit {
	return gittest.Commit{Files: gittest.Files{
		"VERSION":                version,
		"skills/deploy/SKILL.md": gittest.Skill("deploy", "Ships "+version+"."),
		"skills/deploy/go.sh":    "echo " + version,
		"skills/review/SKILL.md": gittest.Skill("review", "Reads a change."),
	}}
}

func serveKit(t *testing.T, options gittest.Options) *gittest.Fixture {
	host := gittest.Start(t, options)
	host.Push("acme/kit", kit("one"))
	return host
}

// settings are for an agent with an empty cache, whose git has this environment.
func settings(t *testing.T, base string, env ...string) skilldriver.Config {
	return skilldriver.Config{
		GitBase: base, GitEnv: gittest.Environ(env...), CacheDir: t.TempDir(), NoHome: true, OneShot: true,
	}
}

func withToken(cfg skilldriver.Config, token string) skilldriver.Config {
	cfg.GitToken = skilldriver.NewSecret(token)
	return cfg
}

// An outcome is what a start in a new working directory gave.
type outcome struct {
	skills   string // "NAME: DESCRIPTION", sorted, with spaces between
	codes    string // of the problems, or of the failure
	messages string
}

func start(t *testing.T, cfg skilldriver.Config) (got outcome) {
	t.Helper()
	cfg.WorkDir = t.TempDir()
	agent, err := skilldriver.Begin(t.Context(), cfg)
	must(t, err)
	defer func() { must(t, agent.Close()) }()
	if err := agent.Wait(); err != nil {
		return outcome{codes: string(skills.CodeOf(err)), messages: err.Error()}
	}
	var names, codes []string
	view := agent.View(t.Context())
	for skill := range view.All() {
		names = append(names, skill.Name+": "+skill.Description)
	}
	for _, problem := range view.Problems() {
		codes = append(codes, string(problem.Code))
		got.messages += problem.Message + "\n"
	}
	slices.Sort(names)
	got.skills, got.codes = strings.Join(names, " "), strings.Join(codes, " ")
	return got
}

func fetch(t *testing.T, cfg skilldriver.Config, specs ...string) outcome {
	t.Helper()
	cfg.Skills = specs
	return start(t, cfg)
}

func clone(t *testing.T, cfg skilldriver.Config, repos ...string) outcome {
	t.Helper()
	cfg.Repos = repos
	return start(t, cfg)
}

// locked returns the settings with a new lock file for the specs.
func locked(t *testing.T, cfg skilldriver.Config, specs ...string) skilldriver.Config {
	t.Helper()
	requests, _, _ := globalskills.Resolve(specs, cfg.Host())
	lock, problems := globalskills.MakeLock(t.Context(), cfg.FetchConfig(), requests)
	if lock == nil {
		t.Fatal(problems)
	}
	cfg.Lock = filepath.Join(t.TempDir(), "skilldriver.lock")
	must(t, lock.Write(cfg.Lock))
	return cfg
}

func deploy(version string) outcome { return outcome{skills: "deploy: Ships " + version + "."} }

func both(version string) outcome {
	return outcome{skills: deploy(version).skills + " review: Reads a change."}
}

// shell runs a script in dir, and returns all that it printed.
func shell(t *testing.T, dir string, env []string, script string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is not in %q", want, text)
	}
}

func lacks(t *testing.T, text, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Errorf("%q is in %q", unwanted, text)
	}
}
