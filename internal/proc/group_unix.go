//go:build unix

package proc

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

// Shell is a [Command] that runs one line in the system's shell.
func Shell(ctx context.Context, line string) *exec.Cmd {
	return Command(ctx, "/bin/sh", "-c", "--", line)
}

// A new session has no controlling terminal, and is a process group.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Lingers reports whether a [Command] that has ended has descendants left. If a
// process has its id again, the group of that id is someone else's.
func Lingers(cmd *exec.Cmd) bool { return exists(-cmd.Process.Pid) && !exists(cmd.Process.Pid) }

func exists(id int) bool { return syscall.Kill(id, 0) == nil }

// End ends a started [Command] and its descendants. It asks first, so that git
// can remove its lock files, and kills what remains after a second.
func End(cmd *exec.Cmd) {
	group := -cmd.Process.Pid
	if syscall.Kill(group, syscall.SIGTERM) != nil {
		return
	}
	for pause := time.Millisecond; pause < grace; pause *= 2 {
		time.Sleep(pause)
		if !exists(group) {
			return
		}
		if onlyZombies(cmd.Process.Pid) {
			break
		}
	}
	_ = syscall.Kill(group, syscall.SIGKILL) // fails only if they have just ended
}
