// Package testbuild builds the command for the tests that run it as a process.
package testbuild

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	// With this import, a change to the command discards go test's cached result.
	_ "github.com/skilldriver/skilldriver/cmd/skilldriver/internal/cli"
)

// Into builds the command in dir, and returns its path. It has no race
// detector, which would distort its timing and its memory.
func Into(dir string) (binary string, err error) {
	binary = filepath.Join(dir, "skilldriver")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary,
		"github.com/skilldriver/skilldriver/cmd/skilldriver")
	build.Stderr = os.Stderr
	return binary, build.Run()
}

// With gives run the command, built in a temporary directory. It exits if the build fails.
func With(run func(binary string)) {
	dir, err := os.MkdirTemp("", "skilldriver-build-")
	ExitOn(err)
	defer os.RemoveAll(dir)
	binary, err := Into(dir)
	ExitOn(err)
	run(binary)
}

// ExitOn ends a TestMain that has failed.
func ExitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
