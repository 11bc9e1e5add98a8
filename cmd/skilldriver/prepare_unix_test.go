//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// image is a directory that every user can enter, and the hosts from which its cache is prepared.
type image struct {
	*catalogUser
	git   *gittest.Fixture
	dir   string
	flags string
}

func newImage(t *testing.T) *image {
	im := &image{catalogUser: newCatalogUser(t), git: gittest.Start(t, gittest.Options{Token: "git-secret"})}
	var err error
	if im.dir, err = os.MkdirTemp("", "image-"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		im.shell("chmod -R u+w .")
		_ = os.RemoveAll(im.dir)
	})
	im.cache = filepath.Join(im.dir, "cache")
	program, _ := exec.LookPath("skilldriver")
	im.shell("chmod 755 . && cp " + program + " . && chmod 755 skilldriver && mkdir -m 777 home work")

	many := gittest.Files{}
	for i := range 60 {
		name := fmt.Sprint("many-", i)
		many[name+"/SKILL.md"], many[name+"/notes.txt"] = gittest.Skill(name, "One of many"), "Notes of "+name+"."
	}
	im.git.Push("acme/many", gittest.Commit{Files: many})
	im.git.Push("acme/kit", gittest.Commit{
		Files:       gittest.Files{"deploy/SKILL.md": gittest.Skill("deploy", "Deploys")},
		Executables: gittest.Files{"deploy/go.sh": "#!/bin/sh\necho Deployed.\n"},
	})
	im.git.Push("acme/app", gittest.Commit{Files: gittest.Files{"main.go": "package main\n"}})
	im.flags = " --skill acme/kit:deploy --skill acme/many:* --repo acme/app --git-base " + im.git.URL +
		" --registry " + im.URL + " --subscription team"
	return im
}

func (im *image) shell(script string) {
	im.t.Helper()
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = im.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		im.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// bake runs a command with the tokens, under the strictest umask.
func (im *image) bake(line string) *exec.Cmd {
	cmd := im.command(line + im.flags)
	cmd.Env = append(cmd.Env, "SKILLDRIVER_GIT_TOKEN=git-secret")
	cmd.Args = append([]string{"sh", "-c", `umask 077 && exec "$0" "$@"`}, cmd.Args...)
	cmd.Path = "/bin/sh"
	return cmd
}

// start runs a command offline and without a token. Under root it does so as another user.
func (im *image) start(line string, more ...string) (string, error) {
	const nobody = 65534
	args := slices.Concat(strings.Fields(line+im.flags), []string{"--offline", "--cache-dir", im.cache}, more)
	cmd := exec.CommandContext(im.t.Context(), filepath.Join(im.dir, "skilldriver"), args...)
	home := filepath.Join(im.dir, "home")
	cmd.Dir, cmd.Env = filepath.Join(im.dir, "work"), gittest.Environ("HOME="+home, "TMPDIR="+home, noRacePause)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestAnotherUserStartsFromAPreparedCache(t *testing.T) {
	im := newImage(t)
	prepare := im.bake("prepare --setup false")
	out, err := prepare.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "61 fetched skills, 1 repo and 2 subscriptions") {
		t.Fatalf("%v\n%s", err, out)
	}
	if written, _ := os.ReadDir(prepare.Dir); len(written) > 0 {
		t.Errorf("the working directory has %v", written)
	}
	im.shell("chmod -R a-w cache && ! grep -r -e git-secret -e " + im.token + " cache")
	im.git.Reset()

	const agent = "cd .claude/skills && deploy/go.sh && cat many-59/notes.txt refund/SKILL.md && git log --oneline -- ../../main.go"
	for _, check := range []struct {
		line  string
		more  []string
		wants []string
	}{
		{"list --strict", nil, []string{"deploy", "many-7", "refund", "notes"}},
		{"show many-7 --strict", nil, []string{"notes.txt"}},
		{"run --harness claude --strict", []string{"--", "sh", "-c", agent}, []string{"Deployed.", "Notes of many-59.", "Ask first."}},
	} {
		out, err := im.start(check.line, check.more...)
		if err != nil {
			t.Fatalf("%s: %v\n%s", check.line, err, out)
		}
		for _, want := range check.wants {
			if !strings.Contains(out, want) {
				t.Errorf("%s: want %q in:\n%s", check.line, want, out)
			}
		}
	}
	if requests := im.git.Stats("").Requests; requests > 0 {
		t.Errorf("the offline starts made %d requests", requests)
	}
}

func TestOtherCachesStayClosed(t *testing.T) {
	im := newImage(t)
	ordinary, own, failed := im.bake("list"), im.bake("prepare"), im.bake("prepare --skill acme/kit:absent")
	own.Env = append(own.Env, "SKILLDRIVER_CACHE_DIR=", "XDG_CACHE_HOME="+im.dir)
	failed.Env = append(failed.Env, "SKILLDRIVER_CACHE_DIR="+filepath.Join(im.dir, "failed"))
	im.shell("rm skilldriver") // the default cache has that name
	for dir, cmd := range map[string]*exec.Cmd{"cache": ordinary, "skilldriver": own, "failed": failed} {
		cmd.Args[2] = `umask 022 && exec "$0" "$@"`
		if out, err := cmd.CombinedOutput(); (err != nil) != (cmd == failed) {
			t.Fatalf("%s: %v\n%s", dir, err, out)
		}
		for _, part := range []string{"store-v1", "catalog"} {
			info, err := os.Stat(filepath.Join(im.dir, dir, part))
			if err != nil || info.Mode().Perm() != fs.FileMode(0o700) {
				t.Errorf("%s/%s: %v, %v", dir, part, info, err)
			}
		}
	}
}
