//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peak is the resident size of the largest of the process and its descendants.
func peak(state *os.ProcessState) int64 {
	unit := int64(1024)
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	return int64(state.SysUsage().(*syscall.Rusage).Maxrss) * unit //nolint:unconvert // 32 bits on some platforms
}
