//go:build !linux

package proc

import "os/exec"

func endWithParent(*exec.Cmd) {}
