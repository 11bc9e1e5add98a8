package environment_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

type revision struct{ ref, version, branch string }

// revisions gives acme/app one of each kind of ref.
func (r *rig) revisions() []revision {
	r.host.Push("acme/app", gittest.Commit{Tag: "v2", Files: gittest.Files{"VERSION": "two"}})
	r.host.Push("acme/app", on("team/q3/try", "try"))
	r.host.Push("acme/app", on("pull", "pull"))
	r.host.Push("acme/app", gittest.Commit{Branch: "release", Tag: "v9", Files: gittest.Files{"VERSION": "nine"}})
	r.host.Push("acme/app", version("three"))
	bare := r.host.Dir("acme/app")
	gittest.MustGit(r.t, bare, "update-ref", "refs/pull/7/head", "pull")
	gittest.MustGit(r.t, bare, "branch", "--delete", "--force", "pull", "release")
	gittest.MustGit(r.t, bare, "tag", "team/q3/try", r.first)
	return []revision{
		{"", "three", "main"}, {"@team/q3/try", "try", "team/q3/try"}, {"@v2", "two", ""}, {"@v9", "nine", ""},
		{"@" + r.first, "one", ""}, {"@refs/pull/7/head", "pull", ""}, {"@" + r.first[:8], "one", ""},
		{"@refs/tags/team/q3/try", "one", ""}, {"@main", "three", "main"},
	}
}

func TestCloneAtEachKindOfRef(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	for _, rev := range r.revisions() {
		checkout := r.anew().clone("acme/app"+rev.ref, rev.version)
		r.isNormal(rev.branch)
		r.holds("app")
		equal(t, checkout.Commit, r.git("rev-parse", "HEAD"))
	}
}

func TestCloneIsPartialButLogNeedsNoHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.host.Push("acme/app", gittest.Commit{Files: gittest.Files{}.Fill("old", 1, 1<<20)})
	r.host.Push("acme/app", gittest.Commit{Remove: []string{"old"}, Executables: gittest.Files{"go.sh": "true"}})
	checkout := r.clone("acme/app", "one")
	equal(t, checkout.Method, environment.MethodGit)
	must(t, r.FetchTrees(t.Context(), checkout))
	if moved := r.host.Stats("").Bytes; moved > 1<<16 {
		t.Errorf("%d bytes moved for a deleted file", moved)
	}
	must(t, exec.Command("sh", "-c", "test -x "+r.app()+"/go.sh").Run())
	r.host.Close()
	equal(t, r.git("log", "--format=%H", "--", "VERSION"), r.first)
}

func TestCloneFromLesserHosts(t *testing.T) {
	t.Parallel()
	for _, options := range []gittest.Options{{NoFilters: true}, {V0Only: true}} {
		r := newRig(t, options)
		r.clone("acme/app", "one")
		r.host.Push("acme/app", version("two"))
		equal(t, r.anew().clone("acme/app", "two").Method, environment.MethodCached)
		r.isNormal("main")
	}
}

func TestCloneLocalAndEmptyRepositories(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.Host.Offline = true
	r.clone(r.host.Dir("acme/app"), "one")
	equal(t, r.clone("file://"+r.host.Dir("acme/app")+"@main", "one").Reused, true)
	_ = r.anew().failsAs(r.host.Dir("acme/none"), githost.ErrMissing)

	r.Host.Offline = false
	gittest.MustGit(t, "", "init", "--bare", r.host.Dir("acme/empty"))
	for range 2 {
		checkout, err := r.try("acme/empty")
		must(t, err)
		equal(t, checkout.Commit, "")
	}
	gittest.MustGit(t, r.host.Dir("acme/app"), "symbolic-ref", "HEAD", "refs/heads/gone")
	_ = r.fails("acme/app", "no default branch")
}

func TestFailedCloneNamesTheCauseAndLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	for _, ref := range []string{"nope", "refs/pull/1/head", "abcdef12", strings.Repeat("a", 40)} {
		_ = r.fails("acme/app@"+ref, `no branch, tag or commit "`+ref)
		r.holds()
	}
	equal(t, skills.CodeOf(r.failsAs("acme/none", githost.ErrMissing)), skills.CodeRepoDenied)
	for _, fault := range []gittest.Fault{
		gittest.Status(500), gittest.Status(429), gittest.CutPack(), gittest.CorruptPack(),
	} {
		r.host.SetFault(fault)
		equal(t, skills.CodeOf(r.failsAs("acme/app", githost.ErrUnreachable)), skills.CodeCloneFailed)
	}
	for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		r.host.SetFault(gittest.Status(code))
		_ = r.failsAs("acme/app", githost.ErrDenied)
	}
	r.host.SetFault(nil)
	r.clone("acme/app", "one")
}

func TestAFaultInAnyRequestIsRetried(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.Cache = nil
	r.clone("acme/app", "one")
	for failing := range r.host.Stats("").Requests {
		for _, fault := range []gittest.Fault{gittest.Status(503), gittest.CutPack()} {
			r.anew().host.SetFault(fault.When(func(*http.Request) bool {
				return r.host.Stats("").Requests == failing+1
			}))
			r.clone("acme/app", "one")
		}
	}
}

func TestCloneEndsWithItsContext(t *testing.T) {
	t.Parallel()
	hungUp := make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	r := newRig(t, gittest.Options{Fault: func(_ http.ResponseWriter, req *http.Request, _ http.Handler) {
		cancel()
		<-req.Context().Done() // when git's own child has ended too
		close(hungUp)
	}})
	repos, _ := environment.ParseRepos([]string{"acme/app"}, r.Host)
	if _, err := r.Clone(ctx, repos[0]); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	<-hungUp
	r.holds()
}

func TestUncheckedNamesNeverBecomeOptions(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	good, _ := r.Host.Repo("acme/app")
	for _, repo := range []environment.Repo{
		{Repo: good, Ref: "--help"}, {Repo: githost.Repo{URL: "--help"}},
		{Repo: githost.Repo{URL: r.host.URL + "/a/.git/.git"}}, {},
	} {
		if _, err := r.Clone(t.Context(), repo); err == nil {
			t.Errorf("%+v was cloned", repo)
		}
	}
	equal(t, r.host.Stats("").Requests, 0)
	r.holds()
}

func TestParallelClonesIntoOneDirectory(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	for _, made := range []bool{false, true} {
		if r.anew(); made {
			must(t, os.Mkdir(r.app(), 0o755))
		}
		var clones errgroup.Group
		for range 6 {
			clones.Go(func() error {
				_, err := r.try("acme/app")
				return err
			})
		}
		must(t, clones.Wait())
		r.holds("app")
		r.isNormal("main")
	}
}

func TestAnEmptyDirectoryIsFilledNotReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	volume := t.TempDir()
	must(t, os.Symlink(volume, r.app()))
	before, _ := os.Stat(volume)
	_ = r.fails("acme/app@nope", "nope")
	equal(t, len(filesUnder(t, volume, "")), 0)
	equal(t, r.clone("acme/app", "one").Reused, false)
	r.isNormal("main")
	after, _ := os.Stat(r.app())
	entries, _ := os.ReadDir(volume)
	equal(t, fmt.Sprint(os.SameFile(before, after), entries), "true [d .git/ - VERSION]")

	// A process was killed before it had moved everything up.
	ready := filepath.Join(volume, skills.PrivatePrefix+"clone-here", "ready")
	must(t, os.MkdirAll(ready, 0o755))
	must(t, os.Rename(filepath.Join(volume, ".git"), filepath.Join(ready, ".git")))
	r.clone("acme/app", "one")
	r.isNormal("main")
}

// cloneVariable turns the test binary into a process that clones acme/app.
const cloneVariable = "TEST_CLONE"

func cloneAsProcess(args []string) int {
	cloner := environment.Cloner{Host: githost.Config{Base: args[0]}, WorkDir: args[1], Cache: cache.Open(args[2])}
	repos, _ := environment.ParseRepos([]string{"acme/app"}, cloner.Host)
	if checkout, err := cloner.Clone(context.Background(), repos[0]); err != nil || len(checkout.Problems) > 0 {
		fmt.Println(err, checkout.Problems)
		return 1
	}
	return 0
}

func (r *rig) startProcess() *exec.Cmd {
	cmd := exec.Command(os.Args[0], r.host.URL, r.WorkDir, r.Cache.Path())
	cmd.Env = gittest.Environ(cloneVariable+"=1", "GORACE=atexit_sleep_ms=0")
	must(r.t, cmd.Start())
	return cmd
}

func TestEightProcessesAndOneEmptyCache(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	var processes []*exec.Cmd
	for range 8 {
		processes = append(processes, r.anew().startProcess())
	}
	for _, process := range processes {
		must(t, process.Wait())
	}
	equal(t, r.anew().clone("acme/app", "one").Method, environment.MethodCached)
}

func TestFullDiskIsNoOutageAndLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.host.Push("acme/app", gittest.Commit{Files: gittest.Files{}.Fill("src", 1, 1<<20)})
	limited := exec.Command("sh", "-c", `ulimit -c 0; ulimit -f 200; exec "$@"`, "sh", os.Args[0], r.host.URL,
		r.WorkDir, r.Cache.Path())
	limited.Env = gittest.Environ(cloneVariable + "=1")
	out, err := limited.Output()
	if err == nil || !strings.Contains(string(out), "index-pack") || strings.Contains(string(out), "unreachable") {
		t.Fatalf("%v: %s", err, out)
	}
	r.holds()
	r.clone("acme/app", "one")
}

func TestAKilledCloneDoesNotBlockTheNext(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.host.Push("acme/app", gittest.Commit{Files: gittest.Files{}.Fill("src", 50, 2000)})
	start := time.Now()
	must(t, r.startProcess().Wait())
	whole := time.Since(start)
	const rounds = 10
	for round := range rounds {
		if round%2 == 0 {
			r.Cache = cache.Open(t.TempDir())
		}
		if r.anew(); round%3 == 0 {
			must(t, os.Mkdir(r.app(), 0o755))
		}
		process := r.startProcess()
		time.Sleep(whole * time.Duration(round) / rounds)
		_ = process.Process.Kill()
		_ = process.Wait()
		r.clone("acme/app", "one")
		r.isNormal("main")
	}
}

func TestDebrisOfAKilledCloneIsRemoved(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	gittest.WriteFile(t, r.WorkDir, skills.PrivatePrefix+"clone-1/.gitignore", "*")
	gittest.WriteFile(t, r.WorkDir, skills.PrivatePrefix+"clone-1/checkout/.git/index.lock", "")
	unmarked := filepath.Dir(gittest.WriteFile(t, r.WorkDir, skills.PrivatePrefix+"clone-2/lock", ""))
	must(t, os.Chtimes(unmarked, time.Time{}, time.Now().Add(-time.Hour)))
	must(t, os.Mkdir(r.app(), 0o755))
	r.clone("acme/app", "one")
	r.holds("app")
}
