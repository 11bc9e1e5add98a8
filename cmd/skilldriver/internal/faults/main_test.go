//go:build linux

package faults

import (
	"flag"
	"hash/crc64"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/skilldriver/skilldriver/cmd/skilldriver/internal/testbuild"
)

var (
	full = flag.Bool("full", false, "run the whole campaign, not only its quick part")
	seed = flag.Uint64("seed", 1, "the seed of the campaign's random choices")

	binary string
)

func TestMain(m *testing.M) {
	if os.Getenv(embedderVariable) != "" {
		testbuild.ExitOn(embed(os.Args[1], os.Args[2], os.Args[3]))
		return
	}
	testbuild.With(func(built string) {
		binary = built
		m.Run()
	})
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
