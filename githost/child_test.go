package githost_test

import (
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const lfsInstalled = `[filter "lfs"]
clean = git-lfs clean -- %f
smudge = git-lfs smudge -- %f
process = git-lfs filter-process
required
`

// publish makes acme/app, with the submodule lib, which has the submodule inner. Each has two
// versions of a file in Git LFS. acme/secret is no submodule.
const publish = `
make() {
	git init -q -b main $1; cd $1; git remote add origin $OWNER/acme/$1.git
	echo '*.bin filter=lfs -text' > .gitattributes
	[ -z "$2" ] || {
		git config -f .gitmodules submodule.$2.path $2; git config -f .gitmodules submodule.$2.url $3
		mkdir $2; git update-index --add --cacheinfo 160000,$(git -C ../$2 rev-parse HEAD),$2
	}
	for version in one two; do
		echo $1 $version > VERSION; echo $1 weights $version > model.bin; git add .; git commit -qm $version
	done
	git lfs push --all origin main; git push -q origin main; cd ..
}
make secret; make inner; make lib inner http://acme@${HOST#*//}/acme/inner; make app lib ../lib.git`

// checkChild runs what an agent does in a private checkout, with a token that may also write.
func checkChild(t *testing.T, g *gitea) {
	gittest.Need(t, "git-lfs")
	for _, name := range []string{"app", "lib", "inner", "secret"} {
		g.newRepo(name)
	}
	writer := g.call("POST", "/users/acme/tokens", `{"name": "write", "scopes": ["write:repository"]}`)
	env := gittest.Configured(t, lfsInstalled, "HOST="+g.url)
	owner := "OWNER=" + strings.Replace(g.url, "://", "://acme:"+usersPassword+"@", 1)
	if out, err := shell(t, t.TempDir(), append(slices.Clone(env), owner), publish); err != nil {
		t.Fatal(err, out)
	}
	begin := func(change func(*skilldriver.Config)) *checkout {
		cfg := withToken(settings(t, g.url), writer)
		cfg.GitEnv, cfg.WorkDir, cfg.Repos = env, t.TempDir(), []string{"acme/app"}
		change(&cfg)
		agent, err := skilldriver.Start(t.Context(), cfg)
		must(t, err)
		t.Cleanup(func() { must(t, agent.Close()) })
		dir := filepath.Join(cfg.WorkDir, "app")
		return &checkout{t: t, dir: dir, env: slices.Concat(env, agent.GitEnv(t.Context()))}
	}

	overSSH := func(allow, deny []string) *checkout {
		return begin(func(cfg *skilldriver.Config) {
			cfg.GitBase, cfg.GitEnv = g.sshBase, append(slices.Clone(env), "GIT_SSH_COMMAND="+g.sshCommand)
			cfg.AllowSources, cfg.DenySources = [][]string{allow}, deny
		})
	}
	equal(t, read(t, overSSH(nil, nil).dir, "lib", "model.bin"), "lib weights two\n")
	equal(t, read(t, overSSH([]string{"acme/*"}, nil).dir, "lib", "model.bin"), "lib weights two\n")
	contains(t, read(t, overSSH(nil, []string{g.url}).dir, "lib", "model.bin"), "oid sha256:")

	c := begin(func(cfg *skilldriver.Config) {
		cfg.Setup = []string{"GIT_CONFIG_GLOBAL=/dev/null git -C app/lib lfs fetch origin HEAD~1"}
	})
	equal(t, c.run("cat model.bin lib/inner/model.bin"), "app weights two\ninner weights two")
	equal(t, c.run("git checkout -q HEAD~1; cat VERSION model.bin"), "app one\napp weights one")
	traced := c.run(`rm -r model.bin .git/lfs/objects; GIT_LFS_SKIP_SMUDGE=1 git checkout -q -f main
		GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1 git lfs pull; cat model.bin; env; cat .git/config`)
	contains(t, traced, "app weights two")
	contains(t, traced, `"href"`)
	lacks(t, traced, writer)
	lacks(t, traced, base64.StdEncoding.EncodeToString([]byte("x-access-token:"+writer)))
	lacks(t, traced, "Authorization")

	c.run("git submodule -q deinit -f --all; rm -rf .git/modules; git submodule -q update --init --recursive")
	equal(t, c.run("cd lib/inner; git checkout -q HEAD~1; cat model.bin"), "inner weights one")
	equal(t, c.run("git -C lib fetch -q; git -C lib show HEAD~1:VERSION"), "lib one")
	contains(t, c.run("git -C lib remote -v"), g.url+"/acme/lib.git (fetch)")

	t.Log("The token does no more than that.")
	c.run("echo more > new.bin; git add new.bin; git commit -qm more")
	contains(t, c.fails("git lfs push origin main"), "credentials")
	contains(t, c.fails("git -C lib push origin HEAD:refs/heads/new"), "could not read Username")
	contains(t, c.fails("git submodule add ../secret.git"), "could not read Username")
	contains(t, c.fails("git -C lib fetch $HOST/acme/secret"), "could not read Username")
	const relayed = `variable=$(env | grep ^GIT_RELAY_); name=${variable%=*}
		git -c "http.extraHeader=Relay-Key: ${variable#*=}" \
			-c lfs.url=http://127.0.0.1:${name##*_}/${HOST#*//}/acme/app/info/lfs lfs push origin main`
	contains(t, c.fails(relayed), "only downloads of Git LFS are relayed")

	c = begin(func(cfg *skilldriver.Config) { cfg.DenySources = []string{"acme/inner"} })
	equal(t, c.run("cat model.bin lib/model.bin"), "app weights two\nlib weights two")
	equal(t, c.run("git -C lib checkout -q HEAD~1; cat lib/model.bin"), "lib weights one")
	contains(t, c.fails("git submodule update --init --recursive"), `denied by --deny-source "acme/inner"`)
}

func TestOnlyTheHostDecidesWhatIsASubmodule(t *testing.T) {
	c := newCheckout(t, gittest.Options{}, nil)
	other := gittest.MustGit(t, c.host.Dir("acme/other"), "rev-parse", "main")
	c.run(`git switch -qc forged; mkdir lib; git update-index --add --cacheinfo 160000,` + other + `,lib
		printf '[submodule "lib"]\npath = lib\nurl = ../other.git\n' > .gitmodules; git add .; git commit -qm forged`)
	contains(t, c.fails("git submodule update --init"), "could not read Username")

	submodule := gittest.Submodule{Path: "lib", URL: "../other.git", Commit: other}
	c.host.Push("acme/kit", gittest.Commit{Submodules: []gittest.Submodule{submodule}})
	equal(t, c.run("git switch -q main; git pull -q; git submodule -q update --init; cat lib/VERSION"), "other")
}
