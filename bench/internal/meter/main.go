// Meter runs a command, and then writes to a file when it started and ended, in
// Unix nanoseconds, and its peak memory in bytes:
//
//	meter FILE COMMAND [ARG...]
//
// On Linux a child's peak memory begins at its parent's, which would be that of
// the benchmark with all its inputs. This parent stays at about 3 MB.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"time"
)

func main() {
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(file string, args []string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Process.Signal(<-interrupted) }() // fails only if it has ended
	err := cmd.Wait()
	usage := fmt.Appendln(nil, start.UnixNano(), time.Now().UnixNano(), peak(cmd.ProcessState))
	return errors.Join(err, os.WriteFile(file, usage, 0o600))
}
