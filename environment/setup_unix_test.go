//go:build unix

package environment_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/skills"
)

func TestSetupRunsInOrderWithoutOurSecrets(t *testing.T) {
	t.Setenv("SKILLDRIVER_GIT_TOKEN", secret)
	t.Setenv("CI", "")
	dir := t.TempDir()
	var output bytes.Buffer
	stop, err := environment.RunSetup(t.Context(), dir, environment.Config{Output: &output, Setup: []string{
		`echo "$CI $EXTRA [$SKILLDRIVER_GIT_TOKEN]" > seen; cd /`, "cat - seen", "echo warned >&2",
	}}, []string{"EXTRA=more"})
	stop()
	must(t, err)
	equal(t, output.String(), "true more []\nwarned\n")
}

func TestSetupStopsAtAFailureAndNamesIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := environment.RunSetup(t.Context(), dir, environment.Config{Setup: []string{
		"true", "echo no route to https://me:" + secret + "@git.invalid/x; exit 3", "touch later",
	}}, nil)
	equal(t, skills.CodeOf(err), skills.CodeSetupFailed)
	equal(t, err.Error(), `setup_failed: setup command 2 (echo no route to https://git.invalid/x; exit 3) `+
		`failed: exit status 3; its output ends: "no route to https://git.invalid/x"`)
	equal(t, len(filesUnder(t, dir, "")), 0)
}

// lifeline returns the reading end of the named pipe dir/alive, which is at its
// end once no process has the pipe open.
func lifeline(t *testing.T, dir string) *os.File {
	must(t, syscall.Mkfifo(filepath.Join(dir, "alive"), 0o600))
	pipe, err := os.OpenFile(filepath.Join(dir, "alive"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	t.Cleanup(func() { pipe.Close() })
	return pipe
}

func stillOpen(pipe *os.File, patience time.Duration) bool {
	_ = pipe.SetReadDeadline(time.Now().Add(patience))
	_, err := io.ReadAll(pipe)
	return err != nil
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestCancelledSetupEndsItsChildren(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	alive := lifeline(t, dir)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := environment.RunSetup(ctx, dir, environment.Config{
		Setup: []string{"exec 3>alive; trap '' TERM; sleep 600 & echo started; wait"}, Output: writerFunc(cancel),
	}, nil)
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, stillOpen(alive, 10*time.Second), false)
}

func TestSetupTimesOut(t *testing.T) {
	t.Parallel()
	_, err := environment.RunSetup(t.Context(), t.TempDir(), environment.Config{
		Setup: []string{"sleep 600"}, SetupTimeout: 50 * time.Millisecond,
	}, nil)
	if err == nil || !strings.Contains(err.Error(), "timed out after 50ms") {
		t.Fatal(err)
	}
}

func TestBackgroundProcessesRunUntilStop(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	alive := lifeline(t, dir)
	stop, err := environment.RunSetup(t.Context(), dir, environment.Config{
		Setup: []string{"exec 3>alive; sleep 600 &", "true"},
	}, nil)
	must(t, err)
	equal(t, stillOpen(alive, 50*time.Millisecond), true)
	stop()
	equal(t, stillOpen(alive, 10*time.Second), false)
}

func TestMCPFileThatIsAPipeIsNotOpened(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, ".mcp.json"), 0o600))
	_, problems := environment.MCPServers(dir)
	equal(t, problems[0].Message, "it is not a regular file")
}
