package githost_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// sshHost serves the repos acme/kit0, acme/kit1 and so on, each with a skill of its name.
func sshHost(t *testing.T, repos int) (host *gittest.SSH, cfg skilldriver.Config) {
	t.Parallel()
	host, root := gittest.StartSSH(t), t.TempDir()
	cfg = settings(t, "ssh://"+host.Alias+root, "GIT_SSH_COMMAND="+host.Command)
	for i := range repos {
		name := fmt.Sprint("kit", i)
		files := gittest.Files{"skills/" + name + "/SKILL.md": gittest.Skill(name, "Works.")}
		_, err := gittest.Write(filepath.Join(root, "acme", name+".git"), gittest.Commit{Files: files})
		must(t, err)
		cfg.Skills = append(cfg.Skills, "acme/"+name+":"+name)
	}
	return host, cfg
}

func TestTheReposOfAHostShareOneSSHConnection(t *testing.T) {
	host, cfg := sshHost(t, 5)
	cfg.Skills, cfg.Repos = append(cfg.Skills[1:], "acme/gone:any"), []string{"acme/kit0"}
	got := start(t, cfg)
	equal(t, strings.Count(got.skills, "Works."), 5)
	equal(t, got.codes, "repo_denied")
	contains(t, got.messages, "does not appear to be a git repository")
	equal(t, host.Accepted.Load(), 1)
	for host.Open.Load() > 0 { // the test's own limit ends this
		time.Sleep(10 * time.Millisecond)
	}
}

func TestMoreReposThanSSHDHasSessions(t *testing.T) {
	host, cfg := sshHost(t, 12)
	got := start(t, cfg)
	equal(t, got.messages, "")
	equal(t, strings.Count(got.skills, "Works."), 12)
	if connections := host.Accepted.Load(); connections > 2 {
		t.Errorf("%d connections, want at most 2", connections)
	}
}

func TestAUsersOwnSSHSharingIsLeftAlone(t *testing.T) {
	host, cfg := sshHost(t, 2)
	included := gittest.WriteFile(t, t.TempDir(), "more.conf", "  ControlMaster=no\n")
	must(t, os.WriteFile(host.ClientConfig, []byte("Include "+included+"\n"+read(t, host.ClientConfig)), 0o600))
	equal(t, strings.Count(start(t, cfg).skills, "Works."), 2)
	equal(t, host.Accepted.Load(), 2)
}

func TestASubmoduleOnAnotherSSHHostHasItsOwnConnection(t *testing.T) {
	host, cfg := sshHost(t, 1)
	other, lib := gittest.StartSSH(t), filepath.Join(t.TempDir(), "lib.git")
	commit, err := gittest.Write(lib, kit("one"))
	must(t, err)
	must(t, os.WriteFile(other.AuthorizedKeys, []byte(read(t, host.AuthorizedKeys)), 0o600))
	must(t, os.WriteFile(host.KnownHosts, []byte(read(t, host.KnownHosts)+read(t, other.KnownHosts)), 0o600))
	url := fmt.Sprintf("ssh://%s:%d%s", host.Alias, other.Port, lib)
	app := strings.TrimPrefix(cfg.GitBase, "ssh://"+host.Alias) + "/acme/kit0.git"
	submodule := gittest.Submodule{Path: "lib", URL: url, Commit: commit}
	_, err = gittest.Write(app, gittest.Commit{Submodules: []gittest.Submodule{submodule}})
	must(t, err)
	cfg.Skills = nil
	equal(t, clone(t, cfg, "acme/kit0").messages, "")
	equal(t, host.Accepted.Load(), 1)
	equal(t, other.Accepted.Load() > 0, true)
}
