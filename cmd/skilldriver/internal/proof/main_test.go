//go:build unix

package proof

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/cmd/skilldriver/internal/testbuild"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// defaultChecks is few, as each case starts git hosts and processes. -rapid.checks raises it.
const defaultChecks = 25

var binary string

func TestMain(m *testing.M) {
	testbuild.ExitOn(flag.Set("rapid.checks", strconv.Itoa(defaultChecks)))
	testbuild.With(func(built string) {
		binary = built
		m.Run()
	})
}

func must(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A machine is the directories and variables of one drawn case.
type machine struct {
	t                       *rapid.T
	root, home, work, cache string
	registryToken           string
}

func newMachine(t *rapid.T) *machine {
	root, err := os.MkdirTemp("", "skilldriver-case-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	m := &machine{t: t, root: root}
	m.home, m.work, m.cache = m.mkdir("home"), m.mkdir("work"), m.mkdir("cache")
	return m
}

func (m *machine) mkdir(name string) string {
	dir := filepath.Join(m.root, name)
	must(m.t, os.MkdirAll(dir, 0o755))
	return dir
}

func (m *machine) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Stderr = m.work, &bytes.Buffer{}
	cmd.Env = gittest.Environ("HOME="+m.home, "SKILLDRIVER_CACHE_DIR="+m.cache,
		"SKILLDRIVER_REGISTRY_TOKEN="+m.registryToken)
	return cmd
}

// succeed runs the command, and returns its output.
func (m *machine) succeed(args ...string) []byte {
	m.t.Helper()
	cmd := m.command(args...)
	out, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("skilldriver %q: %v\n%s", args, err, cmd.Stderr)
	}
	return out
}

func (m *machine) git(dir string, args ...string) {
	m.t.Helper()
	_, err := gittest.Git(dir, args...)
	must(m.t, err)
}
