package proc

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"strings"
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

// onlyZombies reports whether all of a process group have ended, and only wait
// to be reaped, which the first process of a container often never does.
func onlyZombies(group int) bool {
	processes, err := os.ReadDir("/proc")
	for _, process := range processes {
		stat, _ := os.ReadFile("/proc/" + process.Name() + "/stat")
		// After the name come the state, the parent and the group.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 2 && fields[2] == strconv.Itoa(group) && fields[0] != "Z" {
			return false
		}
	}
	return err == nil && len(processes) > 0
}

// HideEnvironment keeps this user's other processes, children included, from
// reading this one's environment and memory through /proc. Root still can. It
// also turns core dumps off, so it is for a command to call, not a library.
func HideEnvironment() {
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0) // fails only for other arguments
}
