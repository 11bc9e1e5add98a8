//go:build linux

package faults

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// A site is `registry serve` with one skill, behind a proxy that keeps its URL
// the same across restarts.
type site struct {
	*world
	db, skill string
	server    *process
	backend   atomic.Pointer[httputil.ReverseProxy]
}

const registryFlags = " --registry $FEED"

func newSite(w *world, db string) *site {
	s := &site{world: w, db: db}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if backend := s.backend.Load(); backend != nil {
			backend.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	w.t.Cleanup(proxy.Close)
	var made struct {
		ID    string
		Token string `json:"agent_token"`
	}
	must(w.t, json.Unmarshal(w.run("registry init --json --db "+db), &made))
	w.feedURL, w.token = proxy.URL, made.Token
	s.start()
	w.t.Cleanup(s.stop)
	must(w.t, json.Unmarshal(w.run("skill create --json --name imported-a --description empty"+registryFlags), &made))
	s.skill = made.ID
	w.run(s.nextImport())
	return s
}

func (s *site) start() {
	s.t.Helper()
	s.server = s.command("registry serve --http 127.0.0.1:0 --db " + s.db)
	s.server.Stderr = nil
	stderr, err := s.server.StderrPipe()
	must(s.t, err)
	must(s.t, s.server.start())
	lines := bufio.NewScanner(stderr)
	for said := ""; ; said += lines.Text() {
		if !lines.Scan() {
			s.t.Fatal("the registry did not start: ", said)
		}
		if host := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(lines.Text()); host != "" {
			backend := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
			backend.ErrorLog = log.New(io.Discard, "", 0)
			s.backend.Store(backend)
			go func() { _, _ = io.Copy(io.Discard, stderr) }() // so that logging never blocks
			return
		}
	}
}

// stop is kill -9. It can be repeated.
func (s *site) stop() {
	if s.backend.Swap(nil) != nil {
		s.server.kill(false)
		_, _ = s.server.wait()
	}
}

// nextImport writes the next edition, and returns the command that imports it.
func (s *site) nextImport() string {
	s.latest++
	s.write(gittest.Files{"skill.zip": zipOf(s.t, s.latest.files("imported-a"))})
	return s.importOf("skill.zip")
}

func (s *site) importOf(file string) string {
	return fmt.Sprintf("skill import %s --file %s%s", s.skill, file, registryFlags)
}

// holds checks the registry's edition of the skill, as a new agent and as one
// that has followed all along sync it.
func (s *site) holds(allowed ...edition) edition {
	s.t.Helper()
	newcomer := s.machine
	newcomer.cache = s.t.TempDir()
	got := newcomer.serves(registryFlags).has(imported, allowed...).editions[imported]
	s.recovers(registryFlags, got, imported)
	return got
}

// survives strikes imports with fail, and calls mend after each.
func (s *site) survives(strikes int, dir string, fail, mend func()) {
	had := s.holds(s.latest)
	for striker := newStriker(s.t, strikes); striker.next(); {
		copied := had
		if striker.during(s.command(s.nextImport()), dir, fail) == 0 {
			had = s.latest
		}
		fail() // what was acknowledged must outlast it too
		s.servesOnce(registryFlags).has(imported, copied)
		mend()
		had = s.holds(had, s.latest)
	}
}

func TestKillDuringImport(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	s := newSite(w, filepath.Join(dir, "registry.db"))
	s.survives(rounds(3, 30), dir, s.stop, s.start)
	// Only a kill between an upload's creation and its unlinking can leave a file, and that is empty.
	left, err := os.ReadDir(w.temp)
	must(t, err)
	for _, entry := range left {
		if info, err := entry.Info(); err == nil && info.Size() > 0 {
			t.Errorf("%s was left behind", entry.Name())
		}
	}
}

// The registry's process lives through the crashes of its database. This test
// has a cluster of its own, since other packages' tests use the shared one.
func TestDatabaseCrash(t *testing.T) {
	if onlyInFull(t); os.Getenv("TEST_POSTGRES") == "" {
		t.Skip("it needs PostgreSQL: source .ci/postgres")
	}
	w := newWorld(t)
	db, ctl := startPostgres(t)
	s := newSite(w, db)
	s.survives(5, "",
		func() { _ = exec.Command(ctl, "stop", "--mode", "immediate").Run() }, // it may be down already
		func() { must(t, exec.Command(ctl, "start").Run()) })
}

func startPostgres(t *testing.T) (db, ctl string) {
	shell := exec.Command("bash", "-c", `source ../../../../.ci/postgres && echo "$TEST_POSTGRES $TEST_POSTGRES_CTL" && read -r`)
	shell.Stderr = os.Stderr
	in, err := shell.StdinPipe()
	must(t, err)
	out, err := shell.StdoutPipe()
	must(t, err)
	must(t, shell.Start())
	t.Cleanup(func() { _, _ = in.Close(), shell.Wait() }) // its end removes the cluster
	_, err = fmt.Fscan(out, &db, &ctl)
	must(t, err)
	return db, ctl
}
