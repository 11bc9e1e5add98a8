package cli

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func passedSignals() []os.Signal { return []os.Signal{os.Interrupt} }

// fromTerminal is always true, as a console sends Ctrl-C to all its processes.
func fromTerminal(os.Signal) bool { return true }

func isClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

func statusOf(state *os.ProcessState) exitStatus { return exitStatus(state.ExitCode()) }
