//go:build linux

package faults

import (
	"flag"
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	// With this import, a change to the command discards go test's cached result.
	_ "github.com/skilldriver/skilldriver/cmd/skilldriver/internal/cli"
)

var (
	full = flag.Bool("full", false, "run the whole campaign, not only its quick part")
	seed = flag.Uint64("seed", 1, "the seed of the campaign's random choices")

	binary string
)

func TestMain(m *testing.M) {
	if os.Getenv(embedderVariable) != "" {
		exitOn(embed(os.Args[1], os.Args[2], os.Args[3]))
		return
	}
	dir, err := os.MkdirTemp("", "skilldriver-faults-")
	exitOn(err)
	defer os.RemoveAll(dir)
	// It has no race detector, which would distort its timing and its memory.
	binary = filepath.Join(dir, "skilldriver")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../..")
	build.Stderr = os.Stderr
	exitOn(build.Run())
	m.Run()
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// rounds chooses between the size of the quick part and that of the whole.
func rounds(quick, whole int) int {
	if *full {
		return whole
	}
	return quick
}

func onlyInFull(t *testing.T) {
	if t.Helper(); !*full {
		t.Skip("it runs with -full")
	}
}

// dice draws the same for a test whichever others run.
func dice(t *testing.T) *rand.Rand {
	return rand.New(rand.NewPCG(*seed, crc64.Checksum([]byte(t.Name()), crc64.MakeTable(crc64.ISO))))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
