package environment_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestReuseWithoutARefChangesAndAsksNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.clone("acme/app", "one")
	r.host.Push("acme/app", version("two"))
	gittest.WriteFile(t, r.app(), "VERSION", "mine")
	r.git("remote", "set-url", "origin", r.host.URL+"/ACME/App/")
	r.host.Reset()
	for _, name := range []string{"acme/app", "acme/app@" + r.first} {
		checkout := r.clone(name, "mine")
		equal(t, checkout.Reused, true)
		equal(t, checkout.Commit, r.first)
	}
	equal(t, r.host.Stats("").Requests, 0)
}

func TestReuseMovesACleanCheckout(t *testing.T) {
	t.Parallel()
	for _, shallow := range []bool{false, true} {
		r := newRig(t, gittest.Options{})
		if shallow {
			gittest.MustGit(t, r.WorkDir, "clone", "--depth=1", r.host.CloneURL("acme/app"))
		}
		r.clone("acme/app", "one")
		for _, rev := range r.revisions()[1:] {
			checkout := r.clone("acme/app"+rev.ref, rev.version)
			equal(t, checkout.Commit, r.git("rev-parse", "HEAD"))
			equal(t, r.git("branch", "--show-current"), rev.branch)
		}
		r.host.Push("acme/app", gittest.Commit{From: r.first, Files: gittest.Files{"VERSION": "forced"}})
		r.clone("acme/app@main", "forced")
		r.isNormal("main")
		_ = r.fails("acme/app@nope", "no branch, tag or commit")
	}
}

func TestReuseNeverTouchesWork(t *testing.T) {
	t.Parallel()
	commit := func(r *rig) {
		gittest.WriteFile(r.t, r.app(), "VERSION", "mine")
		r.git("commit", "--all", "--message=mine")
	}
	for name, c := range map[string]struct {
		work func(*rig)
		ref  string
		want string
	}{
		"edit": {func(r *rig) { gittest.WriteFile(r.t, r.app(), "VERSION", "mine") }, "next",
			"uncommitted changes, such as VERSION"},
		"untracked": {func(r *rig) { gittest.WriteFile(r.t, r.app(), "notes", "mine") }, "next",
			"uncommitted changes, such as notes"},
		"ignored": {func(r *rig) {
			gittest.WriteFile(r.t, r.app(), ".git/info/exclude", "local.env")
			gittest.WriteFile(r.t, r.app(), "local.env", "mine")
		}, "next", "local.env"},
		"commit":        {commit, "next", "unpushed"},
		"on the branch": {commit, "main", "unpushed"},
		"tagged":        {func(r *rig) { commit(r); r.git("tag", "mine") }, "main", "unpushed"},
		"detached":      {func(r *rig) { r.git("switch", "--detach"); commit(r) }, "next", "unpushed"},
		"on the target": {func(r *rig) { r.git("switch", "-c", "next"); commit(r); r.git("switch", "main") }, "next",
			"next has unpushed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, gittest.Options{})
			r.clone("acme/app", "one")
			r.host.Push("acme/app", gittest.Commit{
				Branch: "next", Files: gittest.Files{"VERSION": "next", "local.env": "theirs"},
			})
			c.work(r)
			state := func() string {
				return r.git("show-ref", "--head", "--heads") + r.git("status", "--short", "--ignored") +
					read(t, r.app(), "VERSION")
			}
			before := state()
			_ = r.fails("acme/app@"+c.ref, c.want)
			equal(t, state(), before)
		})
	}
}

func TestReuseKeepsEditsWhenAlreadyAtTheRef(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.clone("acme/app@main", "one")
	gittest.WriteFile(t, r.app(), "VERSION", "mine")
	r.clone("acme/app@main", "mine")
	r.host.Close()
	r.clone("acme/app@main", "mine", skills.CodeStale)
	_ = r.fails("acme/app@other", "unreachable")
}

// halfMoved leaves acme/app as a kill in the middle of git switch does.
func halfMoved(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	from := r.host.Push("acme/app", gittest.Commit{Files: gittest.Files{"kept": "kept"}})
	r.clone("acme/app", "one")
	to := r.host.Push("acme/app", gittest.Commit{
		Files: gittest.Files{"VERSION": "two", "new/whole": "whole", "new/part": "part"},
	})
	r.git("fetch")
	gittest.WriteFile(t, r.app(), ".git/skilldriver-move",
		fmt.Sprintf(`{"version": 1, "from": %q, "to": %q, "branch": "main"}`, from, to))
	must(t, os.Remove(filepath.Join(r.app(), "VERSION")))
	gittest.WriteFile(t, r.app(), "new/whole", "whole")
	gittest.WriteFile(t, r.app(), "new/part", "pa")
	return r
}

func TestAKilledMoveIsMended(t *testing.T) {
	t.Parallel()
	for ref, want := range map[string]string{"": "one", "@main": "two"} {
		t.Run(want, func(t *testing.T) {
			r := halfMoved(t)
			gittest.WriteFile(t, r.app(), ".git/index.lock", "")
			r.clone("acme/app"+ref, want)
			equal(t, r.git("status", "--porcelain"), "")
		})
	}
}

func TestWorkAfterAKilledMoveIsKept(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"new/part", "VERSION", "kept", "notes"} {
		t.Run(name, func(t *testing.T) {
			r := halfMoved(t)
			gittest.WriteFile(t, r.app(), name, "mine")
			_ = r.fails("acme/app@main", "uncommitted changes")
			equal(t, read(t, r.app(), name)+read(t, r.app(), "new/whole"), "minewhole")
		})
	}
}

func TestParallelMovesTakeTurns(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.clone("acme/app", "one")
	r.host.Push("acme/app", version("two"))
	var moves errgroup.Group
	for range 4 {
		moves.Go(func() error {
			_, err := r.try("acme/app@main")
			return err
		})
	}
	must(t, moves.Wait())
	r.isNormal("main")
}

func TestSomethingElseInThePlace(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	gittest.WriteFile(t, r.WorkDir, "app", "a file")
	_ = r.fails("acme/app", "is not a git checkout")

	r.anew()
	gittest.MustGit(t, r.WorkDir, "clone", r.host.CloneURL("acme/app"), ".")
	gittest.WriteFile(t, r.app(), "notes", "mine")
	_ = r.fails("acme/app", "is not a git checkout")
	must(t, os.Mkdir(filepath.Join(r.app(), ".git"), 0o755))
	_ = r.fails("acme/app", "git cannot read") // and is not taken for the checkout around it

	r.git("init")
	_ = r.fails("acme/app", "without a remote")
	r.git("remote", "add", "origin", "https://me:hunter2@git.invalid/fork/app.git")
	err := r.fails("acme/app", "a checkout of https://git.invalid/fork/app.git")
	if strings.Contains(err.Error(), "hunter2") {
		t.Fatal(err)
	}
	equal(t, read(t, r.app(), "notes"), "mine")
}
