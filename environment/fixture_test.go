package environment_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestMain(m *testing.M) {
	if os.Getenv(cloneVariable) != "" {
		os.Exit(cloneAsProcess(os.Args[1:]))
	}
	goleak.VerifyTestMain(m)
}

// A rig is a git host with the repository acme/app, and a cloner with a cache.
type rig struct {
	environment.Cloner
	t     testing.TB
	host  *gittest.Fixture
	first string // acme/app's first commit
}

func newRig(t testing.TB, options gittest.Options, env ...string) *rig {
	host := gittest.Start(t, options)
	return &rig{
		t: t, host: host, first: host.Push("acme/app", version("one")),
		Cloner: environment.Cloner{
			WorkDir: t.TempDir(), Cache: cache.Open(t.TempDir()),
			Host: githost.Config{Base: host.URL, Env: gittest.Environ(env...)},
		},
	}
}

// version is a commit that sets the file VERSION.
func version(text string) gittest.Commit { return on("", text) }

func on(branch, text string) gittest.Commit {
	return gittest.Commit{Branch: branch, Files: gittest.Files{"VERSION": text}}
}

// anew moves on to an empty working directory, and forgets the traffic.
func (r *rig) anew() *rig {
	r.WorkDir = r.t.TempDir()
	r.host.Reset()
	return r
}

func (r *rig) try(name string) (environment.Checkout, error) {
	r.t.Helper()
	repos, err := environment.ParseRepos([]string{name}, r.Host)
	must(r.t, err)
	return r.Clone(r.t.Context(), repos[0])
}

// clone checks that the clone succeeds with this VERSION and these problems.
func (r *rig) clone(name, want string, codes ...skills.Code) environment.Checkout {
	r.t.Helper()
	checkout, err := r.try(name)
	must(r.t, err)
	if got := read(r.t, checkout.Dir, "VERSION"); got != want {
		r.t.Fatalf("%s has VERSION %q, want %q", name, got, want)
	}
	if !slices.EqualFunc(checkout.Problems, codes, func(p skills.Problem, c skills.Code) bool { return p.Code == c }) {
		r.t.Fatalf("%s has the problems %v, want %v", name, checkout.Problems, codes)
	}
	return checkout
}

// fails checks that the clone fails with a message that has the text.
func (r *rig) fails(name, text string) error {
	r.t.Helper()
	_, err := r.try(name)
	if err == nil || !strings.Contains(err.Error(), text) {
		r.t.Fatalf("%s gave %v, want an error with %q", name, err, text)
	}
	return err
}

// failsAs checks that a new clone fails with that kind and leaves nothing.
func (r *rig) failsAs(name string, kind error) error {
	r.t.Helper()
	_, err := r.try(name)
	if !errors.Is(err, kind) {
		r.t.Fatalf("%s gave %v, want %v", name, err, kind)
	}
	r.holds()
	return err
}

// holds checks the names in the working directory.
func (r *rig) holds(want ...string) {
	r.t.Helper()
	entries, err := os.ReadDir(r.WorkDir)
	must(r.t, err)
	if !slices.EqualFunc(entries, want, func(e fs.DirEntry, name string) bool { return e.Name() == name }) {
		r.t.Fatalf("the working directory holds %v, want %v", entries, want)
	}
}

func (r *rig) app() string { return filepath.Join(r.WorkDir, "app") }

// git runs in the checkout of acme/app.
func (r *rig) git(args ...string) string {
	r.t.Helper()
	return gittest.MustGit(r.t, r.app(), args...)
}

// isNormal checks that the checkout is a sound, clean repository with the right origin.
func (r *rig) isNormal(branch string) {
	r.t.Helper()
	r.git("fsck", "--connectivity-only")
	want := "## HEAD (no branch)"
	if branch != "" {
		want = "## " + branch + "...origin/" + branch
	}
	equal(r.t, r.git("status", "--short", "--branch"), want)
	equal(r.t, r.git("remote", "get-url", "origin"), r.host.CloneURL("acme/app"))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

// filesUnder returns the paths of the regular files under dir that end in suffix.
func filesUnder(t testing.TB, dir, suffix string) (paths []string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}
