//go:build linux

package faults

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

const (
	largeFileSize = 15 << 20
	unreadCalls   = 40
	readLargeFile = `{"uri":"skill://local/large.txt"}`
)

func worldWithLargeFile(t *testing.T) *world {
	w := newWorld(t)
	w.write(gittest.Files{
		shelf + "/local/SKILL.md": plain("local"), shelf + "/local/large.txt": strings.Repeat("x", largeFileSize),
	})
	return w
}

// staysSmall checks the most memory that a running process has had. The unread answers alone have 600 MiB.
func (p *process) staysSmall(t *testing.T) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	must(t, err)
	kilobytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	must(t, err)
	t.Logf("the peak was %d MiB", kilobytes>>10)
	if kilobytes > 500<<10 {
		t.Error("that is too much")
	}
}

func TestUnreadAnswersOnStdio(t *testing.T) {
	a, err := worldWithLargeFile(t).connect("")
	must(t, err)
	for id := range unreadCalls {
		fmt.Fprintln(a.in, message(1000+id, "resources/read", readLargeFile))
	}
	lines := bufio.NewScanner(a.pipe)
	lines.Buffer(make([]byte, 2*largeFileSize), 0)
	for answers := 0; answers < unreadCalls; {
		if !lines.Scan() {
			t.Fatalf("%d answers came: %v", answers, lines.Err())
		}
		if len(lines.Bytes()) > largeFileSize {
			answers++
		}
	}
	a.server.staysSmall(t)
	must(t, a.close())
}

func TestUnreadAnswersOnHTTP(t *testing.T) {
	w := worldWithLargeFile(t)
	s := w.serveHTTP("")
	session := s.newSession()
	var unread []io.Reader
	for id := range unreadCalls {
		response, err := http.DefaultClient.Do(s.newRequest(http.MethodPost, "/mcp", session, message(1000+id, "resources/read", readLargeFile)))
		must(t, err)
		defer response.Body.Close()
		unread = append(unread, response.Body)
	}
	if size, err := io.Copy(io.Discard, unread[unreadCalls-1]); err != nil || size < largeFileSize {
		t.Errorf("beside unread answers, a client got %d bytes: %v", size, err)
	}
	s.staysSmall(t)
	s.stop()
	holdsOnly(t, w.temp)
}

// The full campaign opens six times as many sessions as the server keeps. Each takes about 20 KB.
func TestAbandonedSessionsLevelOff(t *testing.T) {
	s := newWorld(t).serveHTTP("")
	for range rounds(100, 60_000) {
		s.newSession()
	}
	s.staysSmall(t)
	if goroutines := s.metrics()["go_goroutines"]; goroutines == 0 || goroutines > 100 {
		t.Errorf("%v goroutines are left", goroutines)
	}
	s.stop()
}

// unreadPipe returns the end of a pipe that nobody reads, or whose reader has gone.
func unreadPipe(t *testing.T, isClosed bool) *os.File {
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	if isClosed {
		reader.Close()
	}
	return writer
}

// fillLog leaves no room in the pipe of the server's standard error.
func (s *httpServer) fillLog() {
	pipe, err := syscall.Open(fmt.Sprintf("/proc/%d/fd/2", s.Process.Pid), syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(s.t, err)
	defer syscall.Close(pipe)
	for err == nil {
		_, err = syscall.Write(pipe, []byte("\n"))
	}
}

func TestLostLogStopsNothing(t *testing.T) {
	for name, isClosed := range map[string]bool{"unread": false, "closed": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write(gittest.Files{shelf + "/local/SKILL.md": plain("local"), "loud.yaml": "setup: [seq 600000]"})
			server := w.command("serve --config loud.yaml")
			server.Stderr = unreadPipe(t, isClosed)
			a, err := connectTo(server)
			must(t, err)
			_, _, _ = a.list() // it waits for the start
			for range 1500 {
				text, err := a.call("get_skill", `"skill_id":"local"`)
				must(t, err)
				mentions(t, text, "local")
			}
			must(t, a.close())

			run := w.command("run -v --config loud.yaml --harness claude -- echo finished")
			run.Stderr = unreadPipe(t, isClosed)
			must(t, run.run())
			mentions(t, run.stdout.String(), "finished")

			var made struct {
				Token string `json:"agent_token"`
			}
			must(t, json.Unmarshal(w.run("registry init --json --db registry.db"), &made))
			registry := w.listening(w.command("registry serve --http 127.0.0.1:0 --db registry.db"))
			if registry.fillLog(); isClosed {
				registry.log.Close()
			}
			w.feedURL, w.token = "http://"+registry.address, made.Token
			w.run("skill create --name audited --description logged" + registryFlags)
			registry.stop()
			holdsOnly(t, w.temp)
		})
	}
}

func (m machine) awaitFile(name string) {
	m.t.Helper()
	eventually(m.t, name+" exists", func() bool {
		_, err := os.Stat(filepath.Join(m.work, name))
		return err == nil
	})
}

// The first command leaves a process behind, and the second never ends. Neither heeds SIGTERM.
const endlessSetup = `setup: ["trap '' TERM; sleep 600 &", "trap '' TERM; touch begun; sleep 600; true"]`

func TestClientLeavesDuringTheStart(t *testing.T) {
	for name, leave := range map[string]func(*agent){
		"by closing": func(a *agent) { a.in.Close() },
		"by a kill":  func(a *agent) { a.server.kill(false) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.write(gittest.Files{"endless.yaml": endlessSetup})
			asked := w.stallGit()
			const setupFlags = " --config endless.yaml"
			for flags, await := range map[string]func(){
				setupFlags: func() { w.awaitFile("begun") },
				cloneFlags: func() { <-asked },
			} {
				a, err := w.connect(flags)
				must(t, err)
				await()
				fmt.Fprint(a.in, `{"jsonrpc":"2.0","id":7,"meth`)
				leave(a)
				_, err = a.server.wait()
				must(t, err)
			}
		})
	}
}

func TestNextStartSweepsAfterKills(t *testing.T) {
	w := newWorld(t)
	w.publish(fetched, cloned, synced)
	w.caps = "unset HOME XDG_CACHE_HOME SKILLDRIVER_CACHE_DIR"
	for range 2 {
		a, err := w.connect(allFlags + " --setup true")
		must(t, err)
		_, err = a.read()
		must(t, err)
		a.server.kill(false)
		_, err = a.server.wait()
		must(t, err)
	}
	if diskUseOf(w.temp).megabytes < 0.3 {
		t.Fatal("the killed server left too little for this test to mean anything")
	}
	w.run("list")
	holdsOnly(t, w.temp)
	if _, err := os.Stat(filepath.Join(w.work, ".skilldriver-kept")); err == nil {
		t.Error("files that nobody edited were kept")
	}
}
