package cli

import "os"

func passedSignals() []os.Signal { return []os.Signal{os.Interrupt} }

// fromTerminal is always true, as a console sends Ctrl-C to all its processes.
func fromTerminal(os.Signal) bool { return true }

func statusOf(state *os.ProcessState) exitStatus { return exitStatus(state.ExitCode()) }
