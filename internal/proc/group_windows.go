package proc

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

// Shell is a [Command] that runs one line in the system's shell.
func Shell(ctx context.Context, line string) *exec.Cmd {
	cmd := Command(ctx, "cmd.exe")
	// cmd.exe does not undo the quoting that os/exec applies to arguments.
	cmd.SysProcAttr.CmdLine = `cmd.exe /d /s /c "` + line + `"`
	return cmd
}

func detached() *syscall.SysProcAttr {
	const createNoWindow = 0x08000000
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP | createNoWindow}
}

// Lingers is false: Windows forgets the descendants of a process that has ended.
func Lingers(*exec.Cmd) bool { return false }

// End ends a started [Command] and its descendants.
func End(cmd *exec.Cmd) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() // fails if it has ended
}
