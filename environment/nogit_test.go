package environment_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// withoutGit runs f while PATH has no git.
func withoutGit(t *testing.T, f func()) {
	path, dir := os.Getenv("PATH"), t.TempDir()
	must(t, os.Symlink(gittest.Need(t, "sh"), filepath.Join(dir, "sh")))
	t.Setenv("PATH", dir)
	defer t.Setenv("PATH", path)
	f()
}

func TestCloneWithoutGit(t *testing.T) {
	r := newRig(t, gittest.Options{Token: secret}).withToken(secret)
	for _, rev := range r.revisions() {
		withoutGit(t, func() {
			equal(t, r.anew().clone("acme/app"+rev.ref, rev.version, skills.CodeNoGit).Method, environment.MethodGoGit)
			equal(t, r.clone("acme/app", rev.version).Reused, true)
		})
		r.isNormal(rev.branch)
	}
	withoutGit(t, func() {
		r.clone("acme/app@main", "three", skills.CodeNoGit)
		_ = r.fails("acme/app@v2", "needs git")
		r.anew().clone(r.host.Dir("acme/app")+"@v2", "two", skills.CodeNoGit)
		_ = r.anew().fails("acme/app@nope", "no branch, tag or commit")
		_ = r.failsAs("acme/none", githost.ErrMissing)
		for _, fault := range []gittest.Fault{gittest.CutPack(), gittest.CorruptPack()} {
			r.host.SetFault(fault)
			_ = r.failsAs("acme/app", githost.ErrUnreachable)
		}
		r.host.SetFault(nil)
		_ = r.withToken("").failsAs("acme/app", githost.ErrDenied)
		r.Host.Env = gittest.Environ("GIT_ASKPASS=" + gittest.WriteFile(t, t.TempDir(), "ask",
			"#!/bin/sh\necho "+secret))
		r.clone("acme/app", "three", skills.CodeNoGit)
	})
}

func TestWithoutGitEachKindOfFileIsCheckedOut(t *testing.T) {
	r := newRig(t, gittest.Options{V0Only: true})
	r.host.Push("acme/app", gittest.Commit{
		Branch:      `say"so`,
		Files:       gittest.Files{"a.b": "1", "a/b": "2", "a-b/c/d": "3", `unit\x2d`: "4"}.Fill("big", 1, 9<<20),
		Executables: gittest.Files{"go.sh": "true"},
		Links:       map[string]string{"a/up": "../a.b", "dangling": "nowhere"},
	})
	withoutGit(t, func() { r.clone(`acme/app@say"so`, "one", skills.CodeNoGit) })
	r.isNormal(`say"so`)
	equal(t, r.git("rev-parse", "--symbolic-full-name", "origin/HEAD"), "refs/remotes/origin/main")

	source := r.app()
	withoutGit(t, func() { r.anew().clone(source, "one", skills.CodeNoGit) })
	equal(t, read(t, r.app(), "a/up"), "1")
	equal(t, r.git("status", "--short"), "")
}

func TestWithoutGitWhatIsLeftOutIsReported(t *testing.T) {
	r := newRig(t, gittest.Options{})
	r.host.ServeLFS("acme/app", "weights")
	r.host.Push("acme/app", gittest.Commit{
		Submodules: []gittest.Submodule{{Path: "lib", URL: "../lib.git", Commit: r.first}},
	})
	gittest.MustGit(t, "", "init", "--bare", r.host.Dir("acme/empty"))
	withoutGit(t, func() {
		r.clone("acme/app", "one", skills.CodeNoGit, skills.CodeSubmodule, skills.CodeLFSPointer)
		_, err := r.try("acme/empty")
		must(t, err)
	})
}

func TestCloneOverSSHWithoutGit(t *testing.T) {
	ssh := gittest.StartSSH(t)
	r := newRig(t, gittest.Options{}, "GIT_SSH_COMMAND="+ssh.Command)
	r.Host.Base = "ssh://" + ssh.Alias + r.host.Root
	withoutGit(t, func() {
		r.clone("acme/app", "one", skills.CodeNoGit)
		_ = r.anew().failsAs("acme/none", githost.ErrMissing)
	})
}

func TestTreeWithForbiddenNamesWritesNothing(t *testing.T) {
	r := newRig(t, gittest.Options{})
	for i, path := range []string{"../../../outside", ".git/planted", ".GIT/planted"} {
		branch := string(rune('a' + i))
		r.host.Push("acme/app", gittest.Commit{Branch: branch, Files: gittest.Files{path: "x"}})
		refused := func() {
			_ = r.fails("acme/app@"+branch, "path")
			r.holds()
			equal(t, len(filesUnder(t, filepath.Dir(r.WorkDir), "outside")), 0)
		}
		refused()
		withoutGit(t, refused)
	}
}
