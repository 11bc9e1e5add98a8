package environment_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// historyRig has three commits on main, the second tagged v2, and the branch side from that one.
func historyRig(t *testing.T, options gittest.Options) (r *rig, second string) {
	r = newRig(t, options)
	second = r.host.Push("acme/app", gittest.Commit{Tag: "v2", Files: gittest.Files{"VERSION": "two"}})
	r.host.Push("acme/app", on("side", "side"))
	r.host.Push("acme/app", version("three"))
	return r, second
}

// cloneAs is clone for a configuration with a depth or sparse paths.
func (r *rig) cloneAs(config environment.Config) environment.Checkout {
	r.t.Helper()
	repos, err := config.Parse(r.Host)
	must(r.t, err)
	checkout, err := r.Clone(r.t.Context(), repos[0])
	must(r.t, err)
	return checkout
}

func TestHistoryNeedsNoRequestOnceReady(t *testing.T) {
	t.Parallel()
	r, second := historyRig(t, gittest.Options{})
	r.clone("acme/app", "three")
	equal(t, r.host.Stats("").Requests, 3)
	equal(t, r.git("rev-list", "--count", "--all"), "4")
	equal(t, r.git("describe", "--abbrev=0"), "v2")
	equal(t, r.git("merge-base", "origin/HEAD", "origin/side"), second)
	r.git("fsck", "--full")
	equal(t, r.host.Stats("").Requests, 3)
	equal(t, r.git("show", "v2:VERSION"), "two") // on demand
}

func TestOlderTreesGoOnAfterAnInterruptionAndReachTheCache(t *testing.T) {
	t.Parallel()
	r, _ := historyRig(t, gittest.Options{})
	checkout := r.clone("acme/app", "three")
	ctx, cancel := context.WithCancel(t.Context())
	r.host.SetFault(func(w http.ResponseWriter, req *http.Request, git http.Handler) {
		defer cancel()
		if _, err := gittest.Git(r.app(), "commit", "--allow-empty", "--message=meanwhile"); err != nil {
			t.Error(err)
		}
		gittest.CutPack()(w, req, git)
	})
	equal(t, errors.Is(r.FetchTrees(ctx, checkout), context.Canceled), true)
	r.git("fsck", "--full")

	r.host.SetFault(nil)
	must(t, r.FetchTrees(t.Context(), r.clone("acme/app", "three")))
	r.host.Reset()
	equal(t, r.git("rev-list", "--count", "--all", "--", "VERSION"), "4")
	equal(t, r.host.Stats("").Requests, 0)

	r.host.Push("acme/app", version("four"))
	checkout = r.anew().clone("acme/app", "four")
	r.host.Reset()
	must(t, r.FetchTrees(t.Context(), checkout))
	equal(t, r.git("rev-list", "--count", "--all", "--", "VERSION"), "5")
	equal(t, r.host.Stats("").Requests, 0)
}

func TestFilesAreCheckedOutWhileTheCommitsArrive(t *testing.T) {
	t.Parallel()
	r, _ := historyRig(t, gittest.Options{})
	checkingOut := make(chan struct{})
	r.Progress = func(_ environment.Repo, step string) {
		if step == "checkout" {
			close(checkingOut)
		}
	}
	r.host.SetFault(func(w http.ResponseWriter, req *http.Request, git http.Handler) {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte("tree:0")) {
			<-checkingOut
		}
		git.ServeHTTP(w, req)
	})
	r.clone("acme/app", "three")
}

func TestDepth(t *testing.T) {
	t.Parallel()
	for _, options := range []gittest.Options{{}, {V0Only: true}} {
		r, second := historyRig(t, options)
		for _, c := range []struct {
			ref         string
			depth       int
			count, tags string
		}{{"", 1, "1", ""}, {"", 2, "2", "v2"}, {"@v2", 1, "1", "v2"}, {"@" + second, 1, "1", "v2"}} {
			for _, r.Host.Offline = range []bool{false, true} {
				r.anew().cloneAs(environment.Config{Repos: []string{"acme/app" + c.ref}, Depth: c.depth})
				equal(t, r.git("rev-list", "--count", "HEAD"), c.count)
				equal(t, r.git("tag"), c.tags)
				r.git("fsck", "--full")
			}
		}
		r.Host.Offline = false
		r.host.Push("acme/app", version("four"))
		r.anew().cloneAs(environment.Config{Repos: []string{"acme/app"}, Depth: 2})
		equal(t, r.git("rev-list", "--count", "HEAD"), "2")
		r.isNormal("main")
		r.git("fetch", "--unshallow")
		equal(t, r.git("rev-list", "--count", "HEAD"), "4")
	}
}

func TestSparseCheckoutHasTheSkills(t *testing.T) {
	t.Parallel()
	for _, options := range []gittest.Options{{}, {NoFilters: true}} {
		r := newRig(t, options)
		wanted := gittest.Files{
			"src/api [v2]/deep/a.go":            "a",
			".agents/skills/own/SKILL.md":       gittest.Skill("own", "Is here.") + "Read ../../../docs/guide.md first.\n",
			"docs/guide.md":                     "named",
			"tools/linked/SKILL.md":             gittest.Skill("linked", "Lies behind a link."),
			"kit/.claude-plugin/plugin.json":    `{"skills": "extra"}`,
			"kit/extra/named/SKILL.md":          gittest.Skill("named", "A manifest names it."),
			"svc/.claude/skills/pay/SKILL.md":   gittest.Skill("pay", "Is nested."),
			"svc/.claude/skills/pay/bin/run.sh": "true",
		}
		r.host.Push("acme/app", gittest.Commit{Files: wanted, Links: map[string]string{
			".claude/skills/linked": "../../tools/linked",
		}})
		r.host.Push("acme/app", gittest.Commit{
			Files:      gittest.Files{}.Fill("src/web", 1, 1<<20).Fill("docs/old", 1, 10),
			Submodules: []gittest.Submodule{{Path: "vendor/lib", URL: "../none.git", Commit: r.first}},
		})
		config := environment.Config{Repos: []string{"acme/app@main"}, Sparse: []string{"acme/app:./src/api [v2]/"}}
		countSkills := func(checkout environment.Checkout) int {
			return len(skills.Scan(t.Context(), checkout.ScanConfig()).All())
		}
		equal(t, len(r.cloneAs(config).Problems), 0)
		equal(t, r.host.Stats("").Bytes < 1<<16, !options.NoFilters)
		for _, r.Host.Offline = range []bool{true, false} {
			equal(t, countSkills(r.anew().cloneAs(config)), 4)
			for name, text := range wanted {
				equal(t, read(t, r.app(), name), text)
			}
			equal(t, read(t, r.app(), "VERSION"), "one")
			for _, name := range []string{"src/web", "docs/old", "vendor"} {
				_, err := os.Stat(filepath.Join(r.app(), name))
				equal(t, errors.Is(err, os.ErrNotExist), true)
			}
			r.isNormal("main")
		}
		r.git("sparse-checkout", "add", "docs/old")
		r.host.Push("acme/app", gittest.Commit{Files: gittest.Files{"skills/new/SKILL.md": gittest.Skill("new", "New.")}})
		equal(t, countSkills(r.cloneAs(config)), 5)
		equal(t, len(filesUnder(t, filepath.Join(r.app(), "docs/old"), "")), 1)
	}
}

func TestBadDepthsAndSparsePaths(t *testing.T) {
	t.Parallel()
	for pair, want := range map[string]string{
		"src": "names no repo", "acme/other:src": "names no repo", "acme/app:../x": "below", "acme/app:": "below",
	} {
		_, err := environment.Config{Repos: []string{"acme/app"}, Sparse: []string{pair}}.Parse(githost.Config{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", pair, err, want)
		}
	}
	_, err := environment.Config{Repos: []string{"acme/app"}, Depth: -1}.Parse(githost.Config{})
	equal(t, skills.CodeOf(err), skills.CodeInvalidSpec)
	r := newRig(t, gittest.Options{})
	checkout := r.cloneAs(environment.Config{Repos: []string{"acme/app"}, Sparse: []string{"acme/app:typo"}})
	equal(t, checkout.Problems[0].Path, "typo")
}

func TestPrepareLeavesAllThatAnOfflineCloneNeeds(t *testing.T) {
	t.Parallel()
	r, _ := historyRig(t, gittest.Options{})
	repos, _ := environment.ParseRepos([]string{"acme/app"}, r.Host)
	_, err := r.Prepare(t.Context(), repos[0])
	must(t, err)
	r.holds()
	r.host.Close()
	r.Host.Offline = true
	r.clone("acme/app", "three", skills.CodeStale)
	equal(t, r.git("rev-list", "--count", "--all", "--", "VERSION"), "4")
}

func TestSourcePolicyHoldsForSubmodulesAndLFS(t *testing.T) {
	t.Parallel()
	gittest.Need(t, "git-lfs")
	config := gittest.WriteFile(t, t.TempDir(), "config", gittest.LFSFilter)
	r := newRig(t, gittest.Options{}, "GIT_CONFIG_GLOBAL="+config)
	var err error
	r.Host.Sources, err = githost.NewSourcePolicy(nil, []string{"closed/*"})
	must(t, err)
	_, err = environment.ParseRepos([]string{"closed/lib"}, r.Host)
	equal(t, skills.CodeOf(err), skills.CodeSourceDenied)

	closed := gittest.Submodule{Path: "in", URL: "../../closed/lib.git", Commit: r.host.Push("closed/lib", version("x"))}
	lib := r.host.Push("acme/lib", gittest.Commit{Submodules: []gittest.Submodule{closed}})
	open := gittest.Submodule{Path: "lib", URL: "../lib.git", Commit: lib}
	r.host.Push("acme/app", gittest.Commit{Submodules: []gittest.Submodule{open}})
	r.host.ServeLFS("acme/app", "weights")
	equal(t, r.clone("acme/app", "one", skills.CodeSourceDenied).Problems[0].Path, "lib/in")
	equal(t, read(t, r.app(), "data/model.bin"), "weights")
	equal(t, r.host.Stats("closed/lib").Requests, 0)

	elsewhere := "[lfs]\nurl = " + r.host.CloneURL("closed/lib") + "/info/lfs\n"
	r.host.Push("acme/app", gittest.Commit{Files: gittest.Files{".lfsconfig": elsewhere}})
	r.anew().clone("acme/app", "one", skills.CodeSourceDenied, skills.CodeSourceDenied, skills.CodeLFSPointer)
	equal(t, r.host.Stats("closed/lib").Requests, 0)
}
