//go:build linux

package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// patience is how long anything may take before it counts as hanging.
const patience = 2 * time.Minute

// A process is one run of the command.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	// family is a pipe whose other end each descendant inherits. It ends when
	// the last of them has.
	family *os.File
}

// command prepares a command line, in which $FEED is the registry's URL.
func (m machine) command(line string) *process {
	args := append([]string{binary}, strings.Fields(strings.ReplaceAll(line, "$FEED", m.feedURL))...)
	if m.caps != "" {
		args = append([]string{"sh", "-c", m.caps + ` && exec "$@"`, "sh"}, args...)
	}
	return m.program(args...)
}

func (m machine) program(args ...string) *process {
	ctx, cancel := context.WithTimeout(m.t.Context(), time.Duration(rounds(1, 10))*patience+*soak)
	m.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, args[0], args[1:]...)}
	p.Dir, p.Stdout, p.Stderr, p.WaitDelay = m.work, &p.stdout, &p.stderr, patience
	p.Env = gittest.Environ("HOME="+m.home, "TMPDIR="+m.temp, "SKILLDRIVER_CACHE_DIR="+m.cache,
		"SKILLDRIVER_GIT_BASE="+m.gitURL, "SKILLDRIVER_REGISTRY_TOKEN="+m.token, "GORACE=atexit_sleep_ms=0")
	return p
}

func (p *process) start() error {
	family, inherited, err := os.Pipe()
	if err != nil {
		return err
	}
	defer inherited.Close()
	p.family, p.ExtraFiles = family, []*os.File{inherited}
	return p.Start()
}

// wait returns the exit status, or -1 after a signal. It is an error if the
// process crashed, or if something that it started lives on.
func (p *process) wait() (int, error) {
	_ = p.Wait() // the status says it
	defer p.family.Close()
	err := p.family.SetReadDeadline(time.Now().Add(patience / 4))
	if _, lingering := io.Copy(io.Discard, p.family); lingering != nil {
		err = p.failure(errors.New("a child outlived it"))
	}
	if strings.Contains(p.stderr.String(), "\ngoroutine ") {
		err = p.failure(errors.New("it crashed"))
	}
	return p.ProcessState.ExitCode(), err
}

// succeed waits for the exit status 0.
func (p *process) succeed() error {
	status, err := p.wait()
	if err == nil && status != 0 {
		err = p.failure(errors.New("it failed"))
	}
	return err
}

func (p *process) run() error {
	if err := p.start(); err != nil {
		return err
	}
	return p.succeed()
}

func (p *process) failure(err error) error {
	return fmt.Errorf("%.300s: %w (%s)\n%.3000s", strings.Join(p.Args[1:], " "), err, p.ProcessState, &p.stderr)
}

// kill is kill -9. With all it takes the descendants too, as the end of a
// container does.
func (p *process) kill(all bool) {
	victims := []*os.Process{p.Process}
	for i := 0; all && i < len(victims); i++ {
		victims = append(victims, childrenOf(victims[i].Pid)...)
	}
	for _, victim := range victims {
		_ = victim.Kill() // it may have ended
	}
}

func childrenOf(pid int) (children []*os.Process) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		list, _ := os.ReadFile(thread) // the thread may have ended
		for field := range strings.FieldsSeq(string(list)) {
			id, _ := strconv.Atoi(field)
			if child, err := os.FindProcess(id); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

// run runs a command that must succeed, and returns its standard output.
func (m machine) run(line string) []byte {
	m.t.Helper()
	p := m.command(line)
	must(m.t, p.run())
	return p.stdout.Bytes()
}

// try runs a command that may fail, and returns all that it printed.
func (m machine) try(line string) (ok bool, output string) {
	m.t.Helper()
	p := m.command(line)
	must(m.t, p.start())
	status, err := p.wait()
	must(m.t, err)
	if status < 0 {
		m.t.Fatal(p.failure(errors.New("a signal ended it")))
	}
	return status == 0, p.stdout.String() + p.stderr.String()
}

// refuses runs a command that must fail, and say each of the texts.
func (m machine) refuses(line string, texts ...string) {
	m.t.Helper()
	ok, output := m.try(line)
	if ok {
		m.t.Errorf("%.200s succeeded: %.1000s", line, output)
	}
	mentions(m.t, output, texts...)
}

func mentions(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("want %q in: %.3000s", text, output)
		}
	}
}
