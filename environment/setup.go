package environment

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/proc"
	"github.com/skilldriver/skilldriver/skills"
)

// DefaultSetupTimeout bounds a setup command unless [Config.SetupTimeout] is set.
const DefaultSetupTimeout = 30 * time.Minute

// A command's last output has drainWait to be passed on, or lingerWait if it is
// known to have left a process that may keep the pipe open.
const (
	drainWait  = time.Second
	lingerWait = 100 * time.Millisecond
)

// RunSetup runs cfg's commands in order in workDir, each in its own shell, and
// stops at the first that fails. They have no terminal and no input. Their
// environment is this process's without skilldriver's secrets, with CI=true and
// extraEnv. The end of ctx, or the timeout, ends a command and its children.
//
// A command may leave processes in the background, such as a database. They run,
// and may write to cfg.Output, until stop is called or this program ends. After an
// error they have ended already. stop is never nil, and can be repeated.
func RunSetup(ctx context.Context, workDir string, cfg Config, extraEnv []string) (stop func(), err error) {
	s := &setup{
		dir: workDir, env: append([]string{"CI=true"}, extraEnv...),
		timeout: cmp.Or(cfg.SetupTimeout, DefaultSetupTimeout), output: cmp.Or(cfg.Output, io.Discard),
	}
	stop = sync.OnceFunc(s.stop)
	for i, line := range cfg.Setup {
		if err := s.run(ctx, line); err != nil {
			stop()
			return stop, skills.Errorf(skills.CodeSetupFailed,
				"setup command %d (%.200s) %w", i+1, gitsyntax.Redact(line), err)
		}
	}
	return stop, nil
}

type setup struct {
	dir     string
	env     []string
	timeout time.Duration

	mu     sync.Mutex
	output io.Writer

	lingering []lingering
	pipes     []*os.File
	copiers   sync.WaitGroup
}

// lingering is a command that has ended, and has left processes behind.
type lingering struct {
	cmd    *exec.Cmd
	tether *proc.Tether
}

func (s *setup) run(ctx context.Context, line string) error {
	timedOut := fmt.Errorf("it timed out after %s: %w", s.timeout, context.DeadlineExceeded)
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, timedOut)
	defer cancel()
	var tail proc.Tail
	pipe, drained, err := s.pipeTo(io.MultiWriter(&tail, s))
	if err != nil {
		return fmt.Errorf("did not start: %w", err)
	}
	cmd := proc.Shell(ctx, line)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, pipe, pipe
	cmd.Env = append(cmd.Env, s.env...)
	tether := proc.NewTether(cmd)
	err = proc.Run(cmd)
	pipe.Close()
	outputWait := drainWait
	if cmd.Process != nil && proc.Lingers(cmd) {
		tether.Linger()
		s.lingering, outputWait = append(s.lingering, lingering{cmd, tether}), lingerWait
	} else {
		tether.Release()
	}
	select {
	case <-drained:
	case <-time.After(outputWait):
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("was stopped: %w%s", context.Cause(ctx), lastLines(tail.String()))
	}
	return fmt.Errorf("failed: %w%s", err, lastLines(tail.String()))
}

// pipeTo returns a pipe that is copied to w, and a channel that closes at its
// end. A pipe of os/exec would be closed under processes in the background.
func (s *setup) pipeTo(w io.Writer) (*os.File, <-chan struct{}, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	s.pipes = append(s.pipes, reader)
	drained := make(chan struct{})
	s.copiers.Go(func() {
		defer close(drained)
		_, _ = io.Copy(w, reader) // fails only when stop closes the pipe
	})
	return writer, drained, nil
}

// Write passes output on, one piece at a time. A writer that fails must not
// stall the command.
func (s *setup) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.output.Write(p)
	return len(p), nil
}

func (s *setup) stop() {
	var ending sync.WaitGroup
	for _, left := range s.lingering {
		ending.Go(func() {
			if proc.Lingers(left.cmd) {
				proc.End(left.cmd)
			}
			left.tether.Release()
		})
	}
	ending.Wait()
	for _, pipe := range s.pipes {
		pipe.Close()
	}
	s.copiers.Wait()
}

func lastLines(output string) string {
	if output == "" {
		return ""
	}
	lines := strings.Split(gitsyntax.Redact(output), "\n")
	return fmt.Sprintf("; its output ends: %q", strings.Join(lines[max(0, len(lines)-5):], "\n"))
}
