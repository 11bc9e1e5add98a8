//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// agentRun is `skilldriver run` around a shell script, with one global skill.
type agentRun struct {
	*exec.Cmd
	t    *testing.T
	host *gittest.Fixture
	out  *bufio.Reader
}

// untilWithdrawn is script text that waits, for 30 s at most, for both copies to go.
const untilWithdrawn = `i=0
while [ -e .claude/skills/deploy -o -e "$SKILLDRIVER_SKILLS_DIR/deploy" ]; do [ $((i+=1)) -lt 600 ] || exit 9; sleep 0.05; done
`

func startAgent(t *testing.T, script string, flags ...string) agentRun {
	t.Parallel()
	host := gittest.Start(t, gittest.Options{})
	host.Push("acme/kit", gittest.Commit{Files: gittest.Files{"deploy/SKILL.md": gittest.Skill("deploy", "Ships.")}})
	args := append([]string{"run", "--harness", "claude", "--git-base", host.URL, "--skill", "acme/kit:deploy"}, flags...)
	cmd := newCommand(t, append(args, "--", "sh", "-c", script)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal of the tests
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	run := agentRun{cmd, t, host, bufio.NewReader(out)}
	run.expect("ready")
	if !run.published() {
		t.Fatal("the skill is not published")
	}
	return run
}

func (r agentRun) expect(want string) {
	r.t.Helper()
	if got, err := r.out.ReadString('\n'); got != want+"\n" {
		r.t.Fatalf("the command said %q (%v), want %q", got, err, want)
	}
}

func (r agentRun) send(sig syscall.Signal) {
	if err := r.Process.Signal(sig); err != nil {
		r.t.Fatal(err)
	}
}

func (r agentRun) published() bool {
	_, err := os.Stat(filepath.Join(r.Dir, ".claude/skills/deploy/SKILL.md"))
	return err == nil
}

func (r agentRun) wantExit(status int) {
	r.t.Helper()
	if err := r.Wait(); r.ProcessState.ExitCode() != status || r.published() {
		r.t.Errorf("it ended with %v, want %d; still published: %v", err, status, r.published())
	}
}

func TestRunPassesSignalsOn(t *testing.T) {
	run := startAgent(t, `for s in INT USR1; do trap "echo $s" $s; done; trap 'exit 42' TERM; echo ready;`+untilWithdrawn)
	for name, sig := range map[string]syscall.Signal{"INT": syscall.SIGINT, "USR1": syscall.SIGUSR1} {
		run.send(sig)
		run.expect(name)
	}
	run.send(syscall.SIGTERM)
	run.wantExit(42)
}

func TestRunWithdrawsWhileTheCommandRuns(t *testing.T) {
	run := startAgent(t, `trap 'echo INT' INT; echo ready;`+untilWithdrawn, "--refresh", "100ms")
	run.send(syscall.SIGINT) // a signal that the command survives must not stop the refreshing
	run.expect("INT")
	run.host.SetFault(gittest.Status(http.StatusForbidden))
	run.wantExit(0)
}

func TestRunAfterAKill(t *testing.T) {
	run := startAgent(t, `trap 'echo TERM; exit' TERM; echo ready;`+untilWithdrawn)
	run.send(syscall.SIGKILL)
	if runtime.GOOS == "linux" {
		run.expect("TERM")
	}
	next := newCommand(t, "run", "--harness", "claude", "--workdir", run.Dir, "--", "ls", "-A")
	if out, err := next.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("the next run saw %q, %v", out, err)
	}
	_ = syscall.Kill(-run.Process.Pid, syscall.SIGKILL)
	_, _ = io.Copy(io.Discard, run.out)
	_ = run.Wait()
}

func TestRunWithdrawsARevokedSubscription(t *testing.T) {
	u := newCatalogUser(t)
	u.Put("team", feedtest.Skill("deploy", "Tag first."))
	cmd := u.command("run --harness claude TEAM -- sh -ec")
	cmd.Args = append(cmd.Args, `grep -q 'Tag first' .claude/skills/deploy/SKILL.md
skilldriver catalog revoke team >/dev/null
`+untilWithdrawn+"test -e .claude/skills/notes/SKILL.md")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
