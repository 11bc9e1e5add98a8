package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"

	"github.com/skilldriver/skilldriver/internal/proc"
)

// runChild runs cmd on this process's terminal, passes signals on to it, and
// returns the exit status that a shell would give it. ctx only stops it from
// starting, after a signal that came too early to be passed on.
func (a *app) runChild(ctx context.Context, cmd *exec.Cmd) error {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, passedSignals()...)
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	// Linux ends the child with the thread that started it, not with the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	proc.EndWithParent(cmd)
	if err := cmd.Start(); err != nil {
		a.note("skilldriver: %v", err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return exitStatus(127)
		}
		return exitStatus(126)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // the status says it all
	}()
	for {
		select {
		case <-done:
			return statusOf(cmd.ProcessState)
		case sig := <-signals:
			if !fromTerminal(sig) {
				_ = cmd.Process.Signal(sig) // it may just have ended
			}
		}
	}
}
