//go:build linux

package faults

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// hearingHangups undoes a nohup that the tests themselves may run under.
const hearingHangups = `set -- env --default-signal=HUP "$@"`

func TestServerTidiesUpHoweverItIsStopped(t *testing.T) {
	for name, stop := range map[string]func(*agent) error{
		"SIGTERM": func(a *agent) error { return a.server.Process.Signal(syscall.SIGTERM) },
		"SIGHUP":  func(a *agent) error { return a.server.Process.Signal(syscall.SIGHUP) },
		"closed output": func(a *agent) error {
			a.pipe.Close()
			_, err := fmt.Fprintln(a.in, message(0, "ping", "{}"))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.caps = hearingHangups
			w.publish(fetched)
			w.write(gittest.Files{"daemon.yaml": `setup: ["sleep 600 &"]`})
			a, err := w.connect(fetchFlags + " --config daemon.yaml")
			must(t, err)
			_, err = a.read()
			must(t, err)
			must(t, stop(a))
			must(t, a.server.succeed())
			holdsOnly(t, w.temp)
		})
	}
}

func TestHangupStopsARegistry(t *testing.T) {
	w := newWorld(t)
	w.caps = hearingHangups
	s := w.listening(w.command("registry serve --http 127.0.0.1:0 --db registry.db"))
	must(t, s.Process.Signal(syscall.SIGHUP))
	must(t, s.succeed())
}

func TestNohup(t *testing.T) {
	w := newWorld(t)
	w.caps = "trap '' HUP"
	a, err := w.connect("")
	must(t, err)
	must(t, a.server.Process.Signal(syscall.SIGHUP))
	for range 100 {
		_, err = a.request("ping", "{}")
		must(t, err)
	}
	must(t, a.close())
}

func TestChildrenIgnoreOnlyWhatOurParentIgnores(t *testing.T) {
	const hangup, brokenPipe = 1 << (syscall.SIGHUP - 1), 1 << (syscall.SIGPIPE - 1)
	w := newWorld(t)
	w.write(gittest.Files{"show.yaml": "setup: [grep SigIgn /proc/self/status]"})
	for caps, want := range map[string]uint64{hearingHangups: 0, "trap '' HUP": hangup} {
		w.caps = caps
		_, output := w.try("run --config show.yaml --harness claude -- grep SigIgn /proc/self/status")
		masks := strings.Split(output, "SigIgn:")[1:]
		if len(masks) != 2 {
			t.Fatal(output)
		}
		for _, mask := range masks {
			if got, err := strconv.ParseUint(strings.Fields(mask)[0], 16, 64); err != nil || got&(hangup|brokenPipe) != want {
				t.Errorf("after %s, a child ignores %s", caps, mask)
			}
		}
	}
}

func TestOutputThatNobodyReads(t *testing.T) {
	w := newWorld(t)
	w.publish(fetched)
	w.write(gittest.Files{shelf + "/long/SKILL.md": plain("long") + strings.Repeat("A line.\n", 1e5)})
	w.caps = "unset HOME XDG_CACHE_HOME SKILLDRIVER_CACHE_DIR"

	closed := w.command("list --json" + fetchFlags)
	closed.Stdout = unreadPipe(t, true)
	must(t, closed.start())
	if status, err := closed.wait(); err != nil || status != 1 || strings.Contains(closed.stderr.String(), "pipe") {
		t.Error(closed.failure(fmt.Errorf("want a quiet end with 1: %w", err)))
	}
	holdsOnly(t, w.temp)

	blocked := w.command("prompt long" + fetchFlags)
	blocked.Stdout = nil
	out, err := blocked.StdoutPipe()
	must(t, err)
	must(t, blocked.start())
	_, err = io.ReadFull(out, make([]byte, 1))
	must(t, err)
	must(t, blocked.Process.Signal(syscall.SIGTERM))
	if status, err := blocked.wait(); err != nil || status != 1 {
		t.Error(blocked.failure(fmt.Errorf("want an end with 1: %w", err)))
	}
	holdsOnly(t, w.temp)
}
