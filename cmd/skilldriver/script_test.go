package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// TestMain puts this package's program on the PATH of the tests.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"skilldriver": main}) }

// noRacePause stops each process of a race build from sleeping as it exits.
const noRacePause = "GORACE=atexit_sleep_ms=0"

// newCommand returns the program, to run in an empty directory with an empty
// home. Append to its Env to set variables.
func newCommand(t *testing.T, args ...string) *exec.Cmd {
	home := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "skilldriver", args...)
	cmd.Dir = t.TempDir()
	cmd.Env = gittest.Environ("HOME="+home, "XDG_CACHE_HOME="+filepath.Join(home, ".cache"), noRacePause)
	cmd.Env = append(cmd.Env, "GOCOVERDIR="+os.Getenv("GOCOVERDIR")) // or under -cover it prints a warning
	return cmd
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:   filepath.Join("testdata", "script"),
		Setup: setupScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"push": scriptPush, "githost": scriptGitHost, "status": scriptStatus,
			"serve": scriptServe, "call": scriptCall, "await": scriptAwait, "skill": scriptSkill,
		},
	})
}

type gitHostKey struct{}

// setupScript gives each script a home and a git host, which is the --git-base.
func setupScript(env *testscript.Env) error {
	host, err := gittest.NewServer(filepath.Join(env.WorkDir, ".host"), gittest.Options{})
	if err != nil {
		return err
	}
	env.Defer(host.Close)
	env.Values[gitHostKey{}] = host
	home := filepath.Join(env.WorkDir, "home")
	env.Vars = append(env.Vars, "HOME="+home, "SKILLDRIVER_GIT_BASE="+host.URL, "GIT_CONFIG_NOSYSTEM=1", noRacePause,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	env.Values[serverKey{}] = &scriptServer{env: env.Vars}
	return os.MkdirAll(home, 0o755)
}

// scriptPush is "push OWNER/REPO DIR [BRANCH]": it commits the files of DIR on
// the host, and sets $COMMIT.
func scriptPush(ts *testscript.TestScript, _ bool, args []string) {
	commit := gittest.Commit{Files: gittest.Files{}}
	if len(args) > 2 {
		commit.Branch = args[2]
	}
	ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(args[1])), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			commit.Files[name] = ts.ReadFile(filepath.Join(args[1], name))
		}
		return err
	}))
	hash, err := ts.Value(gitHostKey{}).(*gittest.Server).Commit(args[0], commit)
	ts.Check(err)
	ts.Setenv("COMMIT", hash)
}

// scriptSkill is "skill DIR WORDS…": it writes a skill that is named after DIR.
func scriptSkill(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.MkAbs(args[0])
	content := gittest.Skill(filepath.Base(dir), strings.Join(args[1:], " "))
	ts.Check(os.MkdirAll(dir, 0o755))
	ts.Check(os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(content), 0o644))
}

// scriptGitHost is "githost down", "githost status CODE" (0 heals it), or
// "githost requests N", which checks the count since the last check.
func scriptGitHost(ts *testscript.TestScript, _ bool, args []string) {
	host := ts.Value(gitHostKey{}).(*gittest.Server)
	number, _ := strconv.Atoi(args[len(args)-1])
	switch {
	case args[0] == "down":
		host.Close()
	case args[0] == "status" && number == 0:
		host.SetFault(nil)
	case args[0] == "status":
		host.SetFault(gittest.Status(number))
	case host.Stats("").Requests != number:
		ts.Fatalf("the host got %d requests, want %d", host.Stats("").Requests, number)
	default:
		host.Reset()
	}
}

// scriptStatus is "status N PROGRAM ARGS…": exec, with the exit status checked.
func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	switch err := ts.Exec(args[1], args[2:]...).(type) { //nolint:errorlint // Exec returns it unwrapped
	case *exec.ExitError:
		got = err.ExitCode()
	default:
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
