package environment_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// submoduleRig gives acme/app the submodule vendor/lib, which has the submodule inner on no branch's tip.
func submoduleRig(t *testing.T) *rig {
	r := newRig(t, gittest.Options{Token: secret}).withToken(secret)
	inner := r.host.Push("acme/inner", version("inner"))
	r.host.Push("acme/inner", version("later"))
	lib := r.host.Push("acme/lib", gittest.Commit{
		Files: gittest.Files{}.Fill("big", 1, 1<<18), Tag: "v1",
		Submodules: []gittest.Submodule{{Path: "inner", URL: "../inner.git", Commit: inner}},
	})
	r.host.Push("acme/app", gittest.Commit{
		Submodules: []gittest.Submodule{{Path: "vendor/lib", URL: "../lib.git", Commit: lib}},
	})
	return r
}

func (r *rig) prepare() {
	r.t.Helper()
	repos, err := environment.ParseRepos([]string{"acme/app"}, r.Host)
	must(r.t, err)
	problems, err := r.Prepare(r.t.Context(), repos[0])
	must(r.t, err)
	if len(problems) > 0 {
		r.t.Fatal(problems)
	}
}

func (r *rig) hasSubmodules() {
	r.t.Helper()
	r.isNormal("main")
	equal(r.t, read(r.t, r.app(), "vendor/lib/inner/VERSION"), "inner")
	r.git("submodule", "foreach", "--recursive", "git fsck")
	equal(r.t, r.git("-C", "vendor/lib", "describe"), "v1")
	equal(r.t, r.git("-C", "vendor/lib", "remote", "get-url", "origin"), r.host.CloneURL("acme/lib"))
	equal(r.t, r.git("config", "submodule.vendor/lib.url"), r.host.CloneURL("acme/lib"))
	equal(r.t, len(filesUnder(r.t, r.app(), "alternates")), 0)
}

func TestSubmodulesComeFromTheCache(t *testing.T) {
	t.Parallel()
	r := submoduleRig(t)
	r.prepare()

	r.anew().clone("acme/app", "one")
	r.hasSubmodules()
	equal(t, r.host.Stats("acme/lib").Bytes < 1<<14, true)

	r.Host.Offline, r.Host.Token = true, nil
	r.anew().clone("acme/app", "one", skills.CodeStale)
	equal(t, r.host.Stats("").Requests, 0)
	r.hasSubmodules()
}

func TestSubmoduleFollowsTheRulesForOutagesAndRefusals(t *testing.T) {
	t.Parallel()
	r := submoduleRig(t)
	r.prepare()
	r.host.SetFault(gittest.Status(http.StatusServiceUnavailable).For("acme/inner"))
	equal(t, r.anew().clone("acme/app", "one", skills.CodeStale).Problems[0].Path, "vendor/lib/inner")
	r.hasSubmodules()

	r.host.SetFault(gittest.Status(http.StatusForbidden).For("acme/lib"))
	r.anew().clone("acme/app", "one", skills.CodeSubmodule)
	r.Host.Offline = true
	r.anew().clone("acme/app", "one", skills.CodeStale, skills.CodeSubmodule)
	equal(t, len(filesUnder(t, filepath.Join(r.app(), "vendor"), "")), 0)
}

func TestShallowSubmoduleComesFromTheCache(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.host.Push("acme/lib", version("older"))
	lib := r.host.Push("acme/lib", version("pinned"))
	r.host.Push("acme/lib", version("newer"))
	r.host.Push("acme/app", gittest.Commit{Submodules: []gittest.Submodule{{Path: "lib", URL: "../lib.git", Commit: lib}}})
	r.host.Push("acme/app", gittest.Commit{Files: gittest.Files{
		".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = ../lib.git\nshallow = true\n",
	}})
	r.clone("acme/app", "one")
	history := r.git("-C", "lib", "log", "--oneline", "HEAD", "origin/main")
	r.prepare()
	r.Host.Offline = true
	r.anew().clone("acme/app", "one", skills.CodeStale)
	equal(t, read(t, r.app(), "lib/VERSION"), "pinned")
	equal(t, r.git("-C", "lib", "log", "--oneline", "HEAD", "origin/main"), history)
	equal(t, r.git("-C", "lib", "rev-parse", "--is-shallow-repository"), "true")
}

func TestLFSFilesComeFromTheCache(t *testing.T) {
	t.Parallel()
	gittest.Need(t, "git-lfs")
	config := gittest.WriteFile(t, t.TempDir(), "config", gittest.LFSFilter)
	r := newRig(t, gittest.Options{}, "GIT_CONFIG_GLOBAL="+config)
	r.host.ServeLFS("acme/app", "weights")
	r.prepare()
	hasContent := func(lfsRequests int) {
		t.Helper()
		equal(t, read(t, r.app(), "data/model.bin"), "weights")
		equal(t, r.git("-c", "include.path="+config, "status", "--short"), "")
		equal(t, len(filesUnder(t, filepath.Join(r.app(), ".git/lfs/objects"), "")), 1)
		equal(t, strings.Contains(read(t, r.app(), ".git/hooks/pre-push"), "git lfs"), true)
		for _, request := range r.host.Requests("") {
			if strings.HasSuffix(request.Path, "/batch") {
				lfsRequests--
			}
		}
		equal(t, lfsRequests, 0)
	}
	r.anew().clone("acme/app", "one")
	hasContent(0)
	r.Host.Offline = true
	r.anew().clone("acme/app", "one", skills.CodeStale)
	hasContent(0)

	object := filesUnder(t, r.Cache.Path(), "object")[0]
	must(t, os.Remove(object))
	must(t, os.WriteFile(object, []byte("damaged"), 0o644))
	r.anew().clone("acme/app", "one", skills.CodeStale, skills.CodeLFSPointer)
	r.isNormal("main")
	r.Host.Offline = false
	r.anew().clone("acme/app", "one")
	hasContent(1)
	equal(t, read(t, object), "weights")

	r.Host.Env = append(r.Host.Env, "GIT_LFS_SKIP_SMUDGE=1")
	r.anew().clone("acme/app", "one", skills.CodeLFSPointer)
}

func TestFailedLFSServerLeavesPointers(t *testing.T) {
	t.Parallel()
	gittest.Need(t, "git-lfs")
	r := newRig(t, gittest.Options{}, "GIT_CONFIG_GLOBAL="+gittest.WriteFile(t, t.TempDir(), "config", gittest.LFSFilter))
	r.host.ServeLFS("acme/app", "weights")
	r.host.SetFault(nil)
	r.clone("acme/app", "one", skills.CodeLFSPointer)
	r.isNormal("main")
}
