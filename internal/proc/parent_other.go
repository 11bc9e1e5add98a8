//go:build !linux

package proc

import (
	"os/exec"
)

// EndWithParent does nothing: only Linux can do it.
func EndWithParent(*exec.Cmd) {}

func onlyZombies(int) bool { return false }

// HideEnvironment does nothing: only Linux can do it.
func HideEnvironment() {}
