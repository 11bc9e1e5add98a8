package proc

import (
	"os/exec"
	"syscall"
)

// EndWithParent has the kernel tell the process to end when the thread that
// started it dies. Keep that thread locked until the process has ended.
func EndWithParent(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
}
